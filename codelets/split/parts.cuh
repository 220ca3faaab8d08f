// The split operands of a product, as the splitting pass leaves them for the tensor cores.
//
// A line is a row of op(A) or a column of op(B). A complex product is a real one in which A has two lines for each row,
// and in which every line holds real and imaginary parts in turn.
#pragma once

#include "codelets/base/launch.cuh"

namespace starla::core::split {

/// How the entries are split. The splitting pass chooses that on the GPU, so that the host does not wait for it.
enum class Format : int {
  two_fp16,
  three_bf16,
  unsplit,  ///< neither is safe, so the splitting pass has formed the product itself
};

template <Format format> constexpr int part_count = format == Format::two_fp16 ? 2 : 3;

/// A panel has so many lines, and the product of two panels is one tile of C.
constexpr int panel_lines = 128;
/// A packet holds one part of so many successive entries of a line.
constexpr int packet_entries = 8;
using Packet = uint4;
/// Lines are padded with zeros to whole stages of the product's kernels, and to at least two of them.
constexpr Index padded_length(Index length) { return std::max<Index>(round_up(length, 64), 128); }

/// The packets are ordered by panel, by their place along the lines, by part, and last by line. So any stretch of a
/// panel is contiguous, and already has the layout that the tensor cores read.
struct Parts {
  Packet* packets;
  float* units;  ///< for each line, the power of two that takes its parts back to its entries
  int panels, packets_per_line;

  template <Format format> __device__ Packet* at(int panel, int place) const {
    return packets + (Index{panel} * packets_per_line + place) * (part_count<format> * panel_lines);
  }
};

/// An operand as it is given. The steps count floats.
struct Lines {
  enum class Kind { real, complex_rows, complex_columns };

  const float* data;
  Index line_step, entry_step;
  int count, length;
  Kind kind;
  bool is_conjugated;

  /// Of a real operand.
  __device__ float operator()(Index line, Index k) const { return data[line * line_step + k * entry_step]; }
};

/// C := β·C + α·(the product of the parts), where C is real.
struct Job {
  Parts a, b;
  Format* format;
  View<float> c;
  float alpha, beta;
  int triangle;         ///< 1 for the lower one, −1 for the upper one, and 0 for all of C
  int tiles_per_block;  ///< which lie side by side

  /// The column in which a row of a Hermitian C meets the diagonal. A complex C has two rows for each column.
  __device__ int diagonal_of(int row) const { return c.rows == c.cols ? row : row / 2; }
  /// A row is updated from the first of these columns up to the second.
  __device__ int2 columns_of(int row) const {
    if (row >= c.rows) return {0, 0};
    return {triangle < 0 ? diagonal_of(row) : 0, triangle > 0 ? diagonal_of(row) + 1 : static_cast<int>(c.cols)};
  }
};

/// The workspace that split_operands takes for one operand.
Index bytes_of_parts(Index lines, Index length);

/// Fills in the job's parts and its format. With `are_same`, both operands are A.
void split_operands(Gpu& gpu, Gpu::Workspace& workspace, const Lines& a, const Lines& b, bool are_same, Job& job);

/// A product whose B has few lines, for Hopper alone. Entry (i, j) of `c` belongs to line i of A and line j of B.
struct NarrowJob {
  Lines a, b;
  Strided<float> c;
  float alpha, beta;
};

/// It is infinite if the operands or the workspace do not allow that kernel.
double narrow_seconds(const Gpu& gpu, const NarrowJob& job);
void multiply_narrow(Gpu& gpu, const NarrowJob& job);

void multiply_on_hopper(Gpu& gpu, const Job& job);
void multiply_portably(Gpu& gpu, const Job& job);

}  // namespace starla::core::split

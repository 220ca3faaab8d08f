// Predicts where splitting pays, and cuts a product into pieces whose parts fit the workspace.
#include "codelets/split/parts.cuh"
#include "codelets/split/split_gemm.hpp"

namespace starla::core {
namespace {

using split::Lines;
using split::panel_lines;

template <class T> constexpr Index floats_in = sizeof(T) / sizeof(float);

/// The rows of op(A), or the columns of op(B).
template <class T> Lines lines_of(Side side, Op op, In<T> x) {
  const bool are_rows = (side == Side::left) == (op == Op::none);
  const Shape shape = x.shape().under(are_rows ? Op::none : Op::adjoint);
  const Lines::Kind if_complex = side == Side::left ? Lines::Kind::complex_rows : Lines::Kind::complex_columns;
  return {reinterpret_cast<const float*>(x.data),
          floats_in<T> * (are_rows ? 1 : x.ld),
          floats_in<T> * (are_rows ? x.ld : 1),
          static_cast<int>(shape.rows * (side == Side::left ? floats_in<T> : 1)),
          static_cast<int>(shape.cols * floats_in<T>),
          is_complex<T> ? if_complex : Lines::Kind::real,
          op == Op::adjoint};
}

/// A run of tiles hides the moves of C behind the products. It must be brief, since urgent kernels wait for its end,
/// and the last wave of blocks should fill the GPU.
int tiles_per_block(const Gpu& gpu, const split::Job& job) {
  constexpr Index longest_run = 8192, start_and_end = 256;  // as inner lengths
  const Index length = Index{job.a.packets_per_line} * split::packet_entries;
  const auto time = [&](Index tiles) {
    const Index blocks = job.a.panels * ceil_div(job.b.panels, tiles);
    const Index busy = job.triangle == 0 ? blocks : (blocks + job.a.panels) / 2;
    return ceil_div(busy, gpu.properties().multiprocessors) * (tiles * length + start_and_end);
  };
  Index best = 1;
  for (Index tiles = 2; tiles * length <= longest_run && tiles <= job.b.panels; ++tiles) {
    if (time(tiles) < time(best)) best = tiles;
  }
  return static_cast<int>(best);
}

struct RealDiagonal {
  __device__ void operator()(Index i, Index, View<Complex<float>> c) const { c(i, i).im = 0; }
};

template <class T> class Pieces {
 public:
  Pieces(Gpu& gpu, const SplitProduct& product, In<T> a, In<T> b, View<T> c)
      : gpu_(gpu), p_(product), a_(a), b_(b), c_(c), inner_(a.shape().under(product.op_a).cols) {}

  /// A shorter inner length costs another pass over C, and a smaller C splits one operand again.
  void multiply() const {
    const Lines left = lines_of(Side::left, p_.op_a, a_), right = lines_of(Side::right, p_.op_b, b_);
    const bool are_same = !is_complex<T> && left.data == right.data && left.count == right.count &&
                          left.line_step == right.line_step && left.entry_step == right.entry_step;
    const Index bytes = split::bytes_of_parts(left.count, left.length) +
                        (are_same ? 0 : split::bytes_of_parts(right.count, right.length));
    const Index side = std::max(left.count, right.count);
    if (bytes <= gpu_.free_workspace() && left.length <= longest_inner) return launch(left, right, are_same);
    if (left.length > std::min<Index>(longest_inner / 4, 2 * side)) return halve_inner();
    const Index rows = half_of(c_.rows), cols = half_of(c_.cols);
    if (p_.triangle) {
      const bool is_lower = p_.triangle == Uplo::lower;
      block({0, 0}, {rows, cols}).multiply();
      block({rows, cols}, {c_.rows - rows, c_.cols - cols}).multiply();
      (is_lower ? block({rows, 0}, {c_.rows - rows, cols}) : block({0, cols}, {rows, c_.cols - cols})).multiply();
    } else if (left.count >= right.count) {
      block({0, 0}, {rows, c_.cols}).multiply();
      block({rows, 0}, {c_.rows - rows, c_.cols}).multiply();
    } else {
      block({0, 0}, {c_.rows, cols}).multiply();
      block({0, cols}, {c_.rows, c_.cols - cols}).multiply();
    }
  }

 private:
  static constexpr Index longest_inner = 8192;  ///< for which a tile is still brief

  static Index half_of(Index count) { return round_up(ceil_div(count, 2), count > panel_lines ? panel_lines : 1); }

  Pieces block(Position corner, Shape shape) const {
    SplitProduct product = p_;
    if (corner.row != corner.col) product.triangle.reset();
    return {gpu_, product, a_.block_under(p_.op_a, {corner.row, 0}, {shape.rows, inner_}),
            b_.block_under(p_.op_b, {0, corner.col}, {inner_, shape.cols}), c_.block(corner, shape)};
  }

  void halve_inner() const {
    SplitProduct product = p_;
    for (Index first = 0, length = half_of(inner_); first < inner_; first += length, length = inner_ - first) {
      Pieces(gpu_, product, a_.block_under(p_.op_a, {0, first}, {c_.rows, length}),
             b_.block_under(p_.op_b, {first, 0}, {length, c_.cols}), c_)
          .multiply();
      product.beta = 1;
    }
  }

  void launch(const Lines& left, const Lines& right, bool are_same) const {
    Gpu::Workspace workspace(gpu_);
    split::Job job{.c = {reinterpret_cast<float*>(c_.data), floats_in<T> * c_.rows, c_.cols, floats_in<T> * c_.ld},
                   .alpha = p_.alpha,
                   .beta = p_.beta,
                   .triangle = p_.triangle ? (p_.triangle == Uplo::lower ? 1 : -1) : 0};
    split::split_operands(gpu_, workspace, left, right, are_same, job);
    job.tiles_per_block = tiles_per_block(gpu_, job);
    gpu_.properties().has_wgmma ? split::multiply_on_hopper(gpu_, job) : split::multiply_portably(gpu_, job);
  }

  Gpu& gpu_;
  SplitProduct p_;
  In<T> a_, b_;
  View<T> c_;
  Index inner_;
};

bool may_split(const Gpu& gpu) {
  return (gpu.math() == Math::automatic || gpu.math() == Math::fast) && gpu.properties().split_speedup > 0 &&
         gpu.free_workspace() >= 2 * split::bytes_of_parts(panel_lines, 2 * panel_lines);
}

/// The predicted time of the splitting pass and the product, as a share of cuBLAS's.
template <class T> double share_of_time(const Gpu& gpu, bool is_triangle, Shape c, Index inner) {
  const GpuProperties& card = gpu.properties();
  const auto length = static_cast<double>(floats_in<T> * inner);
  // A small workspace makes the pieces small.
  const double longest_side = static_cast<double>(gpu.free_workspace()) / (12 * std::min(length, 2048.));
  const double rows = std::min<double>(floats_in<T> * c.rows, longest_side);
  const double cols = std::min<double>(c.cols, longest_side);
  const double entries = rows * cols / (is_triangle ? 2 : 1);
  constexpr double launches = 10e-6, bytes_per_entry = 12, moves_of_c = 128;
  const auto padded = [](double lines) { return std::ceil(lines / panel_lines) * panel_lines; };
  const double busy_entries = std::max<double>(padded(rows) * padded(cols) / (is_triangle ? 2 : 1),
                                               card.multiprocessors * panel_lines * panel_lines / 2);
  const double seconds = launches + (rows + cols) * length * bytes_per_entry / card.bandwidth +
                         2 * busy_entries * (length + moves_of_c) / (card.split_speedup * card.flops32);
  return seconds / (2 * entries * length / card.flops32);
}

/// A smaller gain would be within the error of the predictions.
constexpr double paying_share = 0.8;
/// With fewer terms in a sum, SGEMM's error is as small as that of the splitting.
constexpr Index least_length = 128;

/// Forms the product by the kernel for a narrow operand, if that takes less than this share of cuBLAS's time.
bool try_narrow(Gpu& gpu, const SplitProduct& p, In<float> a, In<float> b, View<float> c, double share) {
  split::NarrowJob job{lines_of(Side::left, p.op_a, a), lines_of(Side::right, p.op_b, b), strided(c), p.alpha, p.beta};
  if (c.rows < c.cols) job = {job.b, job.a, job.c.transposed(), p.alpha, p.beta};
  const double vendor_seconds = 2. * c.rows * c.cols * job.a.length / gpu.properties().flops32;
  constexpr double shortest = 20e-6;  // which spares most products the making of a plan
  if (vendor_seconds < shortest || !(split::narrow_seconds(gpu, job) < share * vendor_seconds)) return false;
  split::multiply_narrow(gpu, job);
  return true;
}

}  // namespace

template <class T> bool splits(const Gpu& gpu, Shape c, Index inner, bool is_triangle) {
  if (!may_split(gpu) || floats_in<T> * inner < least_length || c.size() == 0) return false;
  const bool is_demanded = gpu.math() == Math::fast && std::min({c.rows, c.cols, inner}) >= 512;
  return is_demanded || share_of_time<T>(gpu, is_triangle, c, inner) < paying_share;
}

template <class T> bool try_split_gemm(Gpu& gpu, const SplitProduct& product, In<T> a, In<T> b, View<T> c) {
  const Index inner = a.shape().under(product.op_a).cols;
  if constexpr (!is_complex<T>) {
    if (may_split(gpu) && inner >= least_length && c.shape().size() > 0 && !product.triangle &&
        try_narrow(gpu, product, a, b, c, std::min(share_of_time<T>(gpu, false, c.shape(), inner), paying_share))) {
      gpu.note_math(Math::fast);
      return true;
    }
  }
  if (!splits<T>(gpu, c.shape(), inner, product.triangle.has_value())) return false;
  gpu.note_math(Math::fast);
  Pieces<T>(gpu, product, a, b, c).multiply();
  if constexpr (is_complex<T>) {
    if (product.triangle) for_each_entry(gpu, {c.rows, 1}, RealDiagonal{}, c);
  }
  return true;
}

#define INSTANTIATE(T)                                     \
  template bool splits<T>(const Gpu&, Shape, Index, bool); \
  template bool try_split_gemm<T>(Gpu&, const SplitProduct&, In<T>, In<T>, View<T>);
INSTANTIATE(float)
INSTANTIATE(Complex<float>)

}  // namespace starla::core

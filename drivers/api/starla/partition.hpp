#pragma once

#include "starla/eig.hpp"

namespace starla {

/// An undirected graph with weights on its edges and vertices. It never changes, and copies share it.
class Graph {
 public:
  /// From a METIS file, with its weights, or from a square matrix as Matrix::load takes it. Of that it takes the
  /// entries off the diagonal that are not zero, made symmetric, and with `weighted` their magnitudes.
  static Graph load(const Runtime& runtime, const std::string& input, bool weighted = false);
  /// From compressed rows, counted from 0, likewise. Without weights, all are 1. `vertex_weights` has the
  /// `weights_per_vertex` weights of the first vertex, then those of the second, and so on.
  static Graph of(const Runtime& runtime, std::int64_t vertices, const std::int64_t* row_starts,
                  const std::int64_t* neighbours, const double* edge_weights = nullptr,
                  const std::int64_t* vertex_weights = nullptr, std::int64_t weights_per_vertex = 1);
  static Graph of(const Runtime& runtime, std::int64_t vertices, const std::int32_t* row_starts,
                  const std::int32_t* neighbours, const double* edge_weights = nullptr,
                  const std::int64_t* vertex_weights = nullptr, std::int64_t weights_per_vertex = 1);

  /// From rows that are spread over the ranks, as for ParMETIS. Rank r has the vertices from `vertex_starts[r]` up to
  /// `vertex_starts[r + 1]`, and gives only their rows and weights. The neighbours have their numbers in the whole
  /// graph. A partition of this graph has the labels of the rank's own vertices alone.
  static Graph distributed(const Runtime& runtime, const std::int64_t* vertex_starts, const std::int64_t* row_starts,
                           const std::int64_t* neighbours, const double* edge_weights = nullptr,
                           const std::int64_t* vertex_weights = nullptr, std::int64_t weights_per_vertex = 1);
  static Graph distributed(const Runtime& runtime, const std::int32_t* vertex_starts, const std::int32_t* row_starts,
                           const std::int32_t* neighbours, const double* edge_weights = nullptr,
                           const std::int64_t* vertex_weights = nullptr, std::int64_t weights_per_vertex = 1);

  /// From a square matrix, likewise, or from the METIS file that a MatrixSource has opened.
  static Graph of(const Matrix& matrix, bool weighted = false);

  std::int64_t vertices() const;
  std::int64_t edges() const;
  std::int64_t weights_per_vertex() const;

 private:
  friend detail::Internals;
  struct Data;

  explicit Graph(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  std::shared_ptr<const Data> data_;
};

/// Compressed rows in the memory of one GPU, as for Graph::of. They are read after the work on `stream`.
struct GraphOnGpu {
  std::int64_t vertices = 0, entries = 0;  ///< the lengths of `row_starts`, less one, and of `neighbours`
  const std::int32_t *row_starts = nullptr, *neighbours = nullptr;
  const double* edge_weights = nullptr;
  int device = 0;                                ///< CUDA's number for the GPU
  void* stream = nullptr;                        ///< a cudaStream_t
  const std::int64_t* vertex_weights = nullptr;  ///< on the host
  std::int64_t weights_per_vertex = 1;
};

/// With D the degrees: D − A, D^(−1/2)·(D − A)·D^(−1/2), or the pencil of D − A and D. `automatic` takes the first, or
/// the last where a degree is over ten times the mean.
enum class Laplacian { automatic, combinatorial, normalized, generalized };

struct PartitionOptions {
  std::int64_t parts = 2;
  double imbalance = 0.03;  ///< by which a part may exceed its share; it may always reach the next whole number
  bool refine = true;
  Laplacian laplacian = Laplacian::automatic;
  Preconditioner preconditioner = Preconditioner::automatic;
  bool embedding = false;
  /// Each part's share of the weight, or part by part its share of each weight of the vertices. The shares of a weight
  /// add up to 1. Without any, the parts are equal.
  std::vector<double> targets = {};
};

struct Partition {
  std::vector<std::int32_t> labels;  ///< each vertex's part, from 0; no part is empty
  double cut = 0;                    ///< the weight of the edges between parts
  double imbalance = 1;              ///< the largest ratio of a part's weight to its share
  bool balanced = true;              ///< false when the bound was not reached
  std::vector<std::int64_t> part_sizes;
  std::vector<std::int64_t> part_weights;  ///< part by part, with an entry for each weight of the vertices
  std::int64_t components = 0;
  Laplacian laplacian = Laplacian::combinatorial;
  std::optional<Matrix> embedding;  ///< on request: rough eigenvectors, with a row for each vertex
  Report report;
  std::string why_unbalanced = {};  ///< the cause, unless the parts are balanced
};

/// By the multilevel method on the CPUs, or by multi-jagged cuts of a spectral embedding: that serves a large graph on
/// a GPU, and options that name a Laplacian or a preconditioner or turn refinement off. A seed gives the same labels
/// each time on the same machine and the same number of ranks, with any number of CPU workers.
Partition partition(const Graph& graph, const PartitionOptions& partition = {}, const Options& options = {});
/// The same for a graph on a GPU, on a single rank. It stays there if it takes the spectral method and is connected,
/// and its rows are sorted and symmetric, with whole weights and no loops or repeats. Otherwise the host gets a copy.
Partition partition(const Runtime& runtime, const GraphOnGpu& graph, const PartitionOptions& partition = {},
                    const Options& options = {});

/// An SVG picture of the vertices on the embedding, coloured by part. A large graph is drawn by a sample.
std::string partition_svg(const Graph& graph, const Partition& partition);

}  // namespace starla

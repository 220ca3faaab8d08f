#include <numeric>

#include "drivers/api/agreement.hpp"
#include "drivers/api/graph_internals.hpp"
#include "drivers/api/validation.hpp"
#include "drivers/io/compressed_rows.hpp"
#include "graphs/partition/symmetrise.hpp"

namespace starla {
namespace {

using core::Index;
using namespace detail;
using Magnitudes = core::Csr<double>;

Magnitudes magnitudes_of(const Internals::Owner& runtime, const io::Source& source) {
  const bool is_complex = has_imaginary_parts(source.precision);
  const double entries = source.sparse_entries.value_or(core::volume(source.shape.rows, source.shape.cols));
  core::job().guard([&] {
    core::job().host_memory().require_ram(48 * (entries + static_cast<double>(source.shape.rows)), source.name);
  });
  core::job().wait();
  std::vector<std::complex<double>> dense;
  if (!source.sparse_entries) dense = Internals::load(runtime, source, {}).entries<std::complex<double>>();
  return {source.shape, [&](const Magnitudes::Visitor& visit) {
            const auto take = [&](const io::Triplet& entry) {
              visit(entry.row, entry.col, is_complex ? std::hypot(entry.value.re, entry.value.im) : entry.value.re);
            };
            if (source.sparse_entries) source.visit_entries(take);
            for (Index k = 0; k < std::ssize(dense); ++k) {
              if (dense[k] != 0.0)
                take({k % source.shape.rows, k / source.shape.rows, {dense[k].real(), dense[k].imag()}});
            }
          }};
}

std::vector<double> vertex_weights_of(const io::Source& source) {
  const Index order = source.shape.rows;
  if (source.vertex_weights.empty()) return std::vector<double>(order, 1);
  require(std::ssize(source.vertex_weights) <= order,
          "{} has {} weights for each vertex, and multi-constraint partitioning is not supported", source.name,
          std::ssize(source.vertex_weights) / order);
  const double total = std::accumulate(source.vertex_weights.begin(), source.vertex_weights.end(), 0.0);
  require(total != 0 && total <= 0x1p50, "{}: the vertices' weights add up to {}, not to between 1 and 2^50",
          source.name, total);
  return source.vertex_weights;
}

}  // namespace

const Graph::Data& Internals::of(const Graph& graph) {
  require(graph.data_ != nullptr, "this graph has been moved from");
  return *graph.data_;
}

Graph Internals::load_graph(const Owner& runtime, const io::Source& source, bool weighted) {
  return call(runtime, [&] {
    const auto [rows, cols] = source.shape;
    require(rows == cols, "{} is {}x{}, and a graph's matrix is square", source.name, rows, cols);
    if (rows >= std::numeric_limits<int>::max())
      throw core::ResourceError(fmt::format("{} has {} vertices, and the most is 2^31 - 2", source.name, rows));
    const Magnitudes entries = magnitudes_of(runtime, source);
    require_finite(entries.norms(), source.name, Precision::f64);
    const auto data =
        std::make_shared<Graph::Data>(Graph::Data{runtime, source.name, {}, vertex_weights_of(source), source.notes});
    data->edges = core::symmetrised(entries, weighted || source.is_graph, data->notes);
    return Graph(data);
  });
}

Graph Graph::load(const Runtime& runtime, const std::string& input, bool weighted) {
  return Internals::load_graph(Internals::of(runtime), *open(runtime, input, {}), weighted);
}

Graph Graph::of(const Runtime& runtime, std::int64_t vertices, const std::int64_t* row_starts,
                const std::int64_t* neighbours, const double* edge_weights, const std::int64_t* vertex_weights) {
  return call(Internals::of(runtime), [&] {
    if (vertices < 0) throw std::invalid_argument(fmt::format("a graph cannot have {} vertices", vertices));
    io::CompressedRows<double> source({vertices, vertices}, row_starts, neighbours, edge_weights);
    require_same_entries(Internals::of(runtime), source);
    source.name = "the graph";
    const auto require_positive = [](const char* name, const auto* weights, Index count) {
      for (Index k = 0; weights != nullptr && k < count; ++k) {
        if (weights[k] < 0) throw std::invalid_argument(fmt::format("{}[{}] is negative: {}", name, k, weights[k]));
      }
    };
    require_positive("edge_weights", edge_weights, row_starts[vertices]);
    require_positive("vertex_weights", vertex_weights, vertices);
    if (vertex_weights != nullptr) source.vertex_weights.assign(vertex_weights, vertex_weights + vertices);
    return Internals::load_graph(Internals::of(runtime), source, edge_weights != nullptr);
  });
}

Graph Graph::of(const Matrix& matrix, bool weighted) {
  const auto& data = Internals::of(matrix);
  if (data.unread) return Internals::load_graph(data.runtime, *data.unread, weighted);
  const std::vector<std::complex<double>> entries = matrix.entries<std::complex<double>>();
  const auto source = io::open_memory(io::by_columns(entries.data(), Precision::c128, {matrix.rows(), matrix.cols()}));
  return Internals::load_graph(data.runtime, *source, weighted);
}

std::int64_t Graph::vertices() const { return Internals::of(*this).edges.order(); }
std::int64_t Graph::edges() const { return Internals::of(*this).edges.starts.back() / 2; }

}  // namespace starla

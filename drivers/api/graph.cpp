#include "drivers/api/agreement.hpp"
#include "drivers/api/graph_internals.hpp"
#include "graphs/operators/csr.hpp"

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

int order_of(Index vertices, const std::string& name) {
  require(vertices >= 0, "a graph cannot have {} vertices", vertices);
  if (vertices >= std::numeric_limits<int>::max())
    throw core::ResourceError(fmt::format("{} has {} vertices, and the most is 2^31 - 2", name, vertices));
  return static_cast<int>(vertices);
}

template <class I>
core::InputGraph graph_of(const Internals::Owner& runtime, Index vertices, const I* starts, const I* neighbours,
                          const double* edge_weights, const Index* vertex_weights, Index each) {
  const std::string name = "the graph";
  return call(runtime, [&] {
    require(each >= 1 && each <= 1000, "a vertex may have from 1 to 1000 weights, not {}", each);
    const core::GivenRows<I, I> rows{order_of(vertices, name), starts, neighbours, edge_weights,
                                     edge_weights != nullptr,  false};
    rows.require_starts();
    const auto agreed = [&](const auto* array, Index count) {
      const std::span entries(array, array != nullptr ? count : 0);
      require_same_bytes(runtime, std::as_bytes(entries), name);
      return entries;
    };
    agreed(starts, vertices + 1);
    agreed(neighbours, starts[vertices]);
    agreed(edge_weights, starts[vertices]);
    const std::span weights = agreed(vertex_weights, vertices * each);
    return core::InputGraph(name, rows, {weights.begin(), weights.end()}, each);
  });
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
    const int order = order_of(rows, source.name);
    const Magnitudes a = magnitudes_of(runtime, source);
    const core::GivenRows<Index, int> given{
        order, a.starts.data(), a.columns.data(), a.values.data(), weighted || source.is_graph, true};
    core::InputGraph graph(source.name, given, source.vertex_weights,
                           std::ssize(source.vertex_weights) / std::max(order, 1));
    graph.notes.insert(graph.notes.begin(), source.notes.begin(), source.notes.end());
    return Graph(std::make_shared<Graph::Data>(Graph::Data{runtime, std::move(graph)}));
  });
}

Graph Graph::load(const Runtime& runtime, const std::string& input, bool weighted) {
  return Internals::load_graph(Internals::of(runtime), *open(runtime, input, {}), weighted);
}

Graph Graph::of(const Runtime& runtime, std::int64_t vertices, const std::int64_t* row_starts,
                const std::int64_t* neighbours, const double* edge_weights, const std::int64_t* vertex_weights,
                std::int64_t weights_per_vertex) {
  const Internals::Owner& owner = Internals::of(runtime);
  return Graph(std::make_shared<Data>(Data{
      owner, graph_of(owner, vertices, row_starts, neighbours, edge_weights, vertex_weights, weights_per_vertex)}));
}

Graph Graph::of(const Runtime& runtime, std::int64_t vertices, const std::int32_t* row_starts,
                const std::int32_t* neighbours, const double* edge_weights, const std::int64_t* vertex_weights,
                std::int64_t weights_per_vertex) {
  const Internals::Owner& owner = Internals::of(runtime);
  return Graph(std::make_shared<Data>(Data{
      owner, graph_of(owner, vertices, row_starts, neighbours, edge_weights, vertex_weights, weights_per_vertex)}));
}

Graph Graph::of(const Matrix& matrix, bool weighted) {
  const auto& data = Internals::of(matrix);
  if (data.unread) return Internals::load_graph(data.runtime, *data.unread, weighted);
  const std::vector<std::complex<double>> entries = matrix.entries<std::complex<double>>();
  const auto source = io::open_memory(io::by_columns(entries.data(), Precision::c128, {matrix.rows(), matrix.cols()}));
  return Internals::load_graph(data.runtime, *source, weighted);
}

std::int64_t Graph::vertices() const { return Internals::of(*this).graph.edges.order(); }
std::int64_t Graph::edges() const { return Internals::of(*this).graph.edges.starts.back() / 2; }
std::int64_t Graph::weights_per_vertex() const { return Internals::of(*this).graph.constraints; }

}  // namespace starla

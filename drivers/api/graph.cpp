#include "drivers/api/agreement.hpp"
#include "drivers/api/graph_internals.hpp"
#include "drivers/io/graph_input.hpp"

namespace starla {
namespace {

using core::Index;
using namespace detail;

int order_of(Index vertices, const std::string& name) {
  require(vertices >= 0, "a graph cannot have {} vertices", vertices);
  if (vertices >= std::numeric_limits<int>::max())
    throw core::ResourceError(fmt::format("{} has {} vertices, and the most is 2^31 - 2", name, vertices));
  return static_cast<int>(vertices);
}

void require_few_weights(Index each) {
  require(each >= 1 && each <= 1000, "a vertex may have from 1 to 1000 weights, not {}", each);
}

template <class I> Graph graph_of(const Runtime& runtime, Index vertices, const io::GraphArrays<I>& arrays) {
  const std::string name = "the graph";
  return Internals::make_graph(Internals::of(runtime), [&] {
    const Index each = arrays.weights_each;
    require_few_weights(each);
    const int order = order_of(vertices, name);
    core::GivenRows<I, I>{core::RowRanges(order), arrays.starts, arrays.neighbours, nullptr, false, false}
        .require_starts();
    const auto require_agreed = [&](const auto* array, Index count) {
      require_same(Internals::of(runtime), std::as_bytes(std::span(array, array != nullptr ? count : 0)), name);
    };
    require_agreed(arrays.starts, vertices + 1);
    require_agreed(arrays.neighbours, arrays.starts[vertices]);
    require_agreed(arrays.edge_weights, arrays.starts[vertices]);
    require_agreed(arrays.vertex_weights, vertices * each);
    return io::read_graph(order, arrays);
  });
}

template <class I> Graph graph_of(const Runtime& runtime, const I* vertex_starts, const io::GraphArrays<I>& arrays) {
  return Internals::make_graph(Internals::of(runtime),
                               [&] { return io::read_distributed_graph(vertex_starts, arrays); });
}

}  // namespace

template <class F> Graph Internals::make_graph(const Owner& runtime, const F& read) {
  return Graph(std::make_shared<Graph::Data>(Graph::Data{runtime, call(runtime, read)}));
}

const Graph::Data& Internals::of(const Graph& graph) {
  require(graph.data_ != nullptr, "this graph has been moved from");
  return *graph.data_;
}

Graph Internals::load_graph(const Owner& runtime, const io::Source& source, bool weighted) {
  return make_graph(runtime, [&] {
    const auto [rows, cols] = source.shape;
    require(rows == cols, "{} is {}x{}, and a graph's matrix is square", source.name, rows, cols);
    order_of(rows, source.name);
    core::InputGraph graph =
        io::read_graph(source, weighted, [&] { return load(runtime, source, {}).entries<std::complex<double>>(); });
    graph.notes.insert(graph.notes.begin(), source.notes.begin(), source.notes.end());
    return graph;
  });
}

Graph Graph::load(const Runtime& runtime, const std::string& input, bool weighted) {
  return Internals::load_graph(Internals::of(runtime), *open(runtime, input, {}), weighted);
}

Graph Graph::of(const Runtime& runtime, std::int64_t vertices, const std::int64_t* row_starts,
                const std::int64_t* neighbours, const double* edge_weights, const std::int64_t* vertex_weights,
                std::int64_t weights_per_vertex) {
  return graph_of<std::int64_t>(runtime, vertices,
                                {row_starts, neighbours, edge_weights, vertex_weights, weights_per_vertex});
}

Graph Graph::of(const Runtime& runtime, std::int64_t vertices, const std::int32_t* row_starts,
                const std::int32_t* neighbours, const double* edge_weights, const std::int64_t* vertex_weights,
                std::int64_t weights_per_vertex) {
  return graph_of<std::int32_t>(runtime, vertices,
                                {row_starts, neighbours, edge_weights, vertex_weights, weights_per_vertex});
}

Graph Graph::distributed(const Runtime& runtime, const std::int64_t* vertex_starts, const std::int64_t* row_starts,
                         const std::int64_t* neighbours, const double* edge_weights, const std::int64_t* vertex_weights,
                         std::int64_t weights_per_vertex) {
  return graph_of(runtime, vertex_starts, {row_starts, neighbours, edge_weights, vertex_weights, weights_per_vertex});
}

Graph Graph::distributed(const Runtime& runtime, const std::int32_t* vertex_starts, const std::int32_t* row_starts,
                         const std::int32_t* neighbours, const double* edge_weights, const std::int64_t* vertex_weights,
                         std::int64_t weights_per_vertex) {
  return graph_of(runtime, vertex_starts, {row_starts, neighbours, edge_weights, vertex_weights, weights_per_vertex});
}

Graph Graph::of(const Matrix& matrix, bool weighted) {
  const auto& data = Internals::of(matrix);
  if (data.unread) return Internals::load_graph(data.runtime, *data.unread, weighted);
  const std::vector<std::complex<double>> entries = matrix.entries<std::complex<double>>();
  const auto source = io::open_memory(io::by_columns(entries.data(), Precision::c128, {matrix.rows(), matrix.cols()}));
  return Internals::load_graph(data.runtime, *source, weighted);
}

// The tiles of this graph end with the job that has made them.
Partition partition(const Runtime& runtime, const GraphOnGpu& graph, const PartitionOptions& how,
                    const Options& options) {
  const auto work = [&] {
    require_few_weights(graph.weights_per_vertex);
    const auto read = [&] { return io::read_graph(order_of(graph.vertices, "the graph"), graph); };
    return partition(Internals::make_graph(Internals::of(runtime), read), how, options);
  };
  return call(Internals::of(runtime), work, {.devices = {graph.device}});
}

std::int64_t Graph::vertices() const { return Internals::of(*this).graph.order(); }
std::int64_t Graph::edges() const { return Internals::of(*this).graph.ends / 2; }
std::int64_t Graph::weights_per_vertex() const { return Internals::of(*this).graph.constraints; }

}  // namespace starla

#include "drivers/io/graph_input.hpp"

#include <fmt/format.h>

#include "graphs/operators/csr.hpp"

namespace starla::io {
namespace {

constexpr auto name_of_arrays = "the graph";

/// Ranks may leave out the weights that they have no use for, but must otherwise give the same kinds.
void require_same_kinds(const core::RowRanges& ranges, bool has_use, bool is_given, const char* what) {
  const std::vector<int> all = ranges.gather(std::vector{has_use ? static_cast<int>(is_given) : -1});
  const auto with = std::ranges::find(all, 1);
  const auto without = std::ranges::find(all, 0);
  if (with == all.end() || without == all.end()) return;
  throw std::invalid_argument(
      fmt::format("rank {} has given {}, and rank {} has not", with - all.begin(), what, without - all.begin()));
}

}  // namespace

template <class I> core::InputGraph read_graph(int order, const GraphArrays<I>& arrays) {
  const I* const starts = arrays.starts;
  const auto measure = [&](const core::RowRanges::Tally& tally) {
    for (int v = 0; v < order; ++v) tally(v, Index{1} + starts[v + 1] - starts[v]);
  };
  const auto ranges =
      core::RowRanges::balanced(order, static_cast<double>(Index{order} + starts[order] - starts[0]), measure);
  const core::GivenRows<I, I> rows{
      ranges, starts + ranges.first(), arrays.neighbours, arrays.edge_weights, arrays.edge_weights != nullptr, false};
  const Index each = arrays.vertex_weights != nullptr ? arrays.weights_each : 0;
  return {name_of_arrays, rows, std::span(arrays.vertex_weights + ranges.first() * each, ranges.own() * each), each};
}

core::InputGraph read_graph(int order, const GraphOnGpu& given) {
  if (core::job().ranks().count() > 1) throw std::invalid_argument("a graph on a GPU needs a single rank");
  if (given.row_starts == nullptr || (given.entries > 0 && given.neighbours == nullptr))
    throw std::invalid_argument("an array of the graph is a null pointer");
  constexpr Index most = std::numeric_limits<int>::max() - 1;
  if (order < 1 || given.entries < 0 || given.entries > most - order) {
    throw std::invalid_argument(
        fmt::format("a graph on a GPU needs a vertex, and at most {} vertices and entries; this "
                    "one has {} and {}",
                    most, order, given.entries));
  }
  const int gpu = core::job().gpu_with(given.device, name_of_arrays);
  core::job().follow(gpu, static_cast<CUstream_st*>(given.stream));
  core::RowsOnGpu rows(
      {order, static_cast<int>(given.entries), given.row_starts, given.neighbours, given.edge_weights, gpu});
  const Index each = given.vertex_weights != nullptr ? given.weights_per_vertex : 0;
  const std::span vertex_weights(given.vertex_weights, order * each);
  if (rows.is_ready()) return {name_of_arrays, std::move(rows), vertex_weights, each};

  const core::HostGraph copy = rows.download();
  const bool is_weighted = given.edge_weights != nullptr;
  const core::GivenRows<Index, int> on_host{core::RowRanges(order),
                                            copy.starts.data(),
                                            copy.neighbours.data(),
                                            is_weighted ? copy.weights.data() : nullptr,
                                            is_weighted,
                                            false};
  on_host.require_starts();
  if (copy.starts.back() > given.entries)
    throw std::invalid_argument(
        fmt::format("row_starts ends at {}, and the graph has {} entries", copy.starts.back(), given.entries));
  return {name_of_arrays, on_host, vertex_weights, each};
}

template <class I> core::InputGraph read_distributed_graph(const I* vertex_starts, const GraphArrays<I>& arrays) {
  const int entries = vertex_starts != nullptr ? core::job().ranks().count() + 1 : 0;
  const auto ranges = core::RowRanges::given({vertex_starts, vertex_starts + entries});
  constexpr static I no_rows = 0;
  core::GivenRows<I, I> rows{
      ranges, ranges.own() > 0 ? arrays.starts : &no_rows, arrays.neighbours, arrays.edge_weights, false, false};
  ranges.validate([&] {
    if (arrays.weights_each < 1 || arrays.weights_each > 1000)
      throw std::invalid_argument(fmt::format("a vertex may have from 1 to 1000 weights, not {}", arrays.weights_each));
    rows.require_starts();
  });
  const std::vector<Index> widths = ranges.gather(std::vector{arrays.weights_each});
  if (const auto other = std::ranges::adjacent_find(widths, std::not_equal_to()); other != widths.end()) {
    throw std::invalid_argument(fmt::format("weights_per_vertex is {} on rank 0, and {} on rank {}", other[0], other[1],
                                            other - widths.begin() + 1));
  }
  const bool has_edges = rows.starts[ranges.own()] > rows.starts[0];
  require_same_kinds(ranges, has_edges, arrays.edge_weights != nullptr, "edge_weights");
  require_same_kinds(ranges, ranges.own() > 0, arrays.vertex_weights != nullptr, "vertex_weights");
  rows.is_weighted = ranges.sum(has_edges && arrays.edge_weights != nullptr ? 1 : 0) > 0;
  const Index count = arrays.vertex_weights != nullptr ? ranges.own() * arrays.weights_each : 0;
  return {name_of_arrays, rows, std::span(arrays.vertex_weights, count), arrays.weights_each};
}

#define INSTANTIATE(I)                                              \
  template core::InputGraph read_graph(int, const GraphArrays<I>&); \
  template core::InputGraph read_distributed_graph(const I*, const GraphArrays<I>&);
INSTANTIATE(int)
INSTANTIATE(Index)

core::InputGraph read_graph(const Source& source, bool weighted,
                            const std::function<std::vector<std::complex<double>>()>& dense_entries) {
  if (std::optional<core::InputGraph> graph = read_metis_graph(source)) return std::move(*graph);
  const auto order = static_cast<int>(source.shape.rows);
  const double size = order + source.sparse_entries.value_or(core::volume(order, order));
  const double sharers = source.sparse_entries ? core::job().ranks().count() : 1;
  core::job().on_every_rank([&] { core::job().host_memory().require_ram(48 * size / sharers, source.name); });
  const auto dense = source.sparse_entries ? std::vector<std::complex<double>>() : dense_entries();
  const auto visit_entries = [&](const EntryVisitor& visit) {
    if (source.sparse_entries) source.visit_entries(visit);
    for (Index k = 0; k < std::ssize(dense); ++k) {
      if (dense[k] != 0.0) visit({k % order, k / order, {dense[k].real(), dense[k].imag()}});
    }
  };
  const auto ranges = core::RowRanges::balanced(order, size, [&](const core::RowRanges::Tally& tally) {
    for (int v = 0; v < order; ++v) tally(v, 1);
    visit_entries([&](const Triplet& entry) { tally(entry.row, 1); });
  });

  const bool is_complex = has_imaginary_parts(source.precision);
  const core::Csr<double> a({ranges.own(), order}, [&](const core::Csr<double>::Visitor& visit) {
    visit_entries([&](const Triplet& entry) {
      if (!ranges.holds(entry.row)) return;
      visit(entry.row - ranges.first(), entry.col,
            is_complex ? std::hypot(entry.value.re, entry.value.im) : entry.value.re);
    });
  });
  const core::GivenRows<Index, int> rows{
      ranges, a.starts.data(), a.columns.data(), a.values.data(), weighted || source.is_graph, true};
  const Index each = std::ssize(source.vertex_weights) / std::max(order, 1);
  return {source.name, rows, std::span(source.vertex_weights).subspan(ranges.first() * each, ranges.own() * each),
          each};
}

}  // namespace starla::io

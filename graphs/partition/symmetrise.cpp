#include "graphs/partition/symmetrise.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <numeric>

#include "tasks/all_to_all.hpp"

namespace starla::core {

std::uint64_t edge_fingerprint(int v, int u, double weight) {
  const auto mix = [](std::uint64_t x) {
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93U;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93U;
    return x ^ x >> 32;
  };
  const std::uint64_t ends = static_cast<std::uint64_t>(std::min(v, u)) << 32 | static_cast<unsigned>(std::max(v, u));
  const std::uint64_t print = mix(ends + (weight == 1 ? 0 : mix(std::bit_cast<std::uint64_t>(weight))));
  return v < u ? print : -print;
}

namespace {

/// The rows of a matrix, sorted and without repeats, zeros and loops. Each block's rows lie where they lay in the
/// input, so a gap may follow them.
struct CleanRows {
  struct Block {
    Index end = 0, loops = 0;
    std::uint64_t fingerprints = 0;
    std::string fault;
    /// 0 for NaN or 1 for an infinity, then its column and row. As for any matrix, the least is reported.
    std::array<int, 3> not_finite{2};
  };

  Index end_of(int v) const {
    return v + 1 == cuts.end(v / cuts.length) ? blocks[v / cuts.length].end : rows.starts[v + 1];
  }
  double weight(Index k) const { return rows.weights.empty() ? 1 : rows.weights[k]; }

  VertexBlocks cuts;
  std::vector<Block> blocks;
  HostGraph rows;
  bool is_weighted;
};

template <class Start, class Column> class RowCleaner {
 public:
  RowCleaner(const GivenRows<Start, Column>& given, HostGraph& rows)
      : given_(given), first_(given.ranges.first()), order_(given.ranges.order()), rows_(rows) {}

  CleanRows::Block run(int begin, int end) {
    block_.end = given_.starts[begin] - given_.starts[0];
    for (int v = begin; v < end && block_.fault.empty(); ++v) {
      rows_.starts[v] = block_.end;
      if (!is_clean(v)) {
        clean(v);
        continue;
      }
      for (Index k = given_.starts[v]; k < given_.starts[v + 1]; ++k)
        append(v, static_cast<int>(given_.columns[k]), value(k));
    }
    return block_;
  }

 private:
  double value(Index k) const { return given_.values != nullptr ? given_.values[k] : 1; }

  bool is_clean(int v) const {
    Column last = -1;
    for (Index k = given_.starts[v]; k < given_.starts[v + 1]; last = given_.columns[k++]) {
      if (given_.columns[k] <= last || given_.columns[k] == first_ + v || !(value(k) > 0 && value(k) < INFINITY))
        return false;
    }
    return last < order_;
  }

  void clean(int v) {
    entries_.clear();
    for (Index k = given_.starts[v]; k < given_.starts[v + 1]; ++k) {
      const Index u = given_.columns[k];
      if (u < 0 || u >= order_)
        block_.fault = fmt::format("columns[{}] is {}, and the matrix has {} columns", k, u, order_);
      else if (value(k) < 0 && !given_.may_be_negative)
        block_.fault = fmt::format("edge_weights[{}] is negative: {}", k, value(k));
      if (!block_.fault.empty()) return;
      entries_.emplace_back(static_cast<int>(u), k);
    }
    std::ranges::sort(entries_);
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      const int u = entry->first;
      double sum = 0;
      for (; entry != entries_.end() && entry->first == u; ++entry) sum += value(entry->second);
      if (!std::isfinite(sum))
        block_.not_finite = std::min(block_.not_finite, {std::isnan(sum) ? 0 : 1, u, first_ + v});
      if (sum != 0 && u == first_ + v) ++block_.loops;
      if (sum != 0 && u != first_ + v) append(v, u, std::abs(sum));
    }
  }

  void append(int v, int u, double weight) {
    if (given_.is_weighted) rows_.weights[block_.end] = weight;
    rows_.neighbours[block_.end++] = u;
    block_.fingerprints += edge_fingerprint(first_ + v, u, given_.is_weighted ? weight : 1);
  }

  const GivenRows<Start, Column> given_;
  int first_, order_;
  HostGraph& rows_;
  CleanRows::Block block_;
  std::vector<std::pair<int, Index>> entries_;  ///< of one row: the columns, and their places in the input
};

/// An entry that a row lacks, or has with a smaller weight than its mirror.
struct MirrorEntry {
  int row, column;
  bool is_new;
  double weight;

  bool operator<(const MirrorEntry& other) const { return std::tie(row, column) < std::tie(other.row, other.column); }
};

/// The mirror images of the entries that other ranks have in this rank's columns.
Buffer<MirrorEntry> mirrors_from_other_ranks(const CleanRows& clean, const RowRanges& ranges, Team& team) {
  if (!ranges.is_split()) return {};
  std::vector<Index> counts(ranges.ranks());
  Buffer<MirrorEntry> outgoing;
  team.once(GraphStage::symmetrise, [&] {
    const auto for_each_foreign = [&](const auto& visit) {
      for (int v = 0; v < ranges.own(); ++v) {
        for (Index k = clean.rows.starts[v], stop = clean.end_of(v); k < stop; ++k) {
          const int u = clean.rows.neighbours[k];
          if (!ranges.holds(u)) visit(ranges.owner(u), MirrorEntry{u, ranges.first() + v, true, clean.weight(k)});
        }
      }
    };
    for_each_foreign([&](int rank, const MirrorEntry&) { ++counts[rank]; });
    std::vector<Index> places(counts.size() + 1);
    std::partial_sum(counts.begin(), counts.end(), places.begin() + 1);
    outgoing.resize(places.back());
    for_each_foreign([&](int rank, const MirrorEntry& entry) { outgoing[places[rank]++] = entry; });
  });
  const AllToAll plan(counts);
  Buffer<MirrorEntry> incoming(plan.received());
  plan.run(outgoing.data(), incoming.data());
  return incoming;
}

/// For each block, what its rows need for symmetry, in order. Those rows count from the rank's first.
std::vector<std::vector<MirrorEntry>> missing_mirrors(const CleanRows& clean, const RowRanges& ranges, Team& team) {
  const HostGraph& rows = clean.rows;
  const auto note_if_missing = [&](int global_row, int column, double weight, std::vector<MirrorEntry>& missing) {
    const int row = global_row - ranges.first();
    const int* const last = rows.neighbours.data() + clean.end_of(row);
    const int* const mirror = std::lower_bound(rows.neighbours.data() + rows.starts[row], last, column);
    const bool is_new = mirror == last || *mirror != column;
    if (is_new || clean.weight(mirror - rows.neighbours.data()) < weight)
      missing.push_back({row, column, is_new, weight});
  };
  const Buffer<MirrorEntry> foreign = mirrors_from_other_ranks(clean, ranges, team);
  const Index blocks = clean.cuts.count();
  std::vector<std::vector<MirrorEntry>> sent(blocks);
  team.for_each(GraphStage::symmetrise, clean.cuts, [&](int block, int begin, int end) {
    for (int v = begin; v < end; ++v) {
      for (Index k = rows.starts[v], stop = clean.end_of(v); k < stop; ++k) {
        const int u = rows.neighbours[k];
        if (ranges.holds(u)) note_if_missing(u, ranges.first() + v, clean.weight(k), sent[block]);
      }
    }
    for (Index k = std::ssize(foreign) * block / blocks; k < std::ssize(foreign) * (block + 1) / blocks; ++k)
      note_if_missing(foreign[k].row, foreign[k].column, foreign[k].weight, sent[block]);
    std::sort(sent[block].begin(), sent[block].end());
  });
  std::vector<std::vector<MirrorEntry>> received(clean.blocks.size());
  team.for_each(GraphStage::symmetrise, clean.cuts, [&](int block, int begin, int end) {
    for (const std::vector<MirrorEntry>& entries : sent) {
      received[block].insert(received[block].end(), std::ranges::lower_bound(entries, begin, {}, &MirrorEntry::row),
                             std::ranges::lower_bound(entries, end, {}, &MirrorEntry::row));
    }
    std::sort(received[block].begin(), received[block].end());
  });
  return received;
}

/// Closes the gaps between the blocks, and merges the mirrors into their rows.
HostGraph merged_rows(const CleanRows& clean, const std::vector<std::vector<MirrorEntry>>& mirrors, Team& team) {
  const HostGraph& rows = clean.rows;
  std::vector<Index> places(clean.blocks.size() + 1);
  team.for_each(GraphStage::symmetrise, clean.cuts, [&](int block, int begin, int) {
    places[block + 1] =
        clean.blocks[block].end - rows.starts[begin] + std::ranges::count_if(mirrors[block], &MirrorEntry::is_new);
  });
  std::partial_sum(places.begin(), places.end(), places.begin());
  HostGraph graph{Buffer<Index>(rows.starts.size()), Buffer<int>(places.back()),
                  Buffer<double>(clean.is_weighted ? places.back() : 0)};
  graph.starts.back() = places.back();
  team.for_each(GraphStage::symmetrise, clean.cuts, [&](int block, int begin, int end) {
    Index place = places[block];
    const auto put = [&](int u, double weight) {
      if (!graph.weights.empty()) graph.weights[place] = weight;
      graph.neighbours[place++] = u;
    };
    auto mirror = mirrors[block].begin();
    for (int v = begin; v < end; ++v) {
      graph.starts[v] = place;
      Index k = rows.starts[v];
      const Index stop = clean.end_of(v);
      for (; mirror != mirrors[block].end() && mirror->row == v; ++mirror) {
        for (; k < stop && rows.neighbours[k] < mirror->column; ++k) put(rows.neighbours[k], clean.weight(k));
        put(mirror->column, mirror->weight);
        if (!mirror->is_new) ++k;
      }
      for (; k < stop; ++k) put(rows.neighbours[k], clean.weight(k));
    }
  });
  return graph;
}

HostGraph graph_of_rows(CleanRows clean, const RowRanges& ranges, const std::string& name,
                        std::vector<std::string>& notes, Team& team) {
  ranges.validate([&] {
    for (const CleanRows::Block& own : clean.blocks) {
      if (!own.fault.empty()) throw std::invalid_argument(own.fault);
    }
  });
  Index loops = 0;
  Index entries = 0;
  std::array<int, 3> not_finite{2};
  std::uint64_t fingerprints = 0;
  for (int block = 0; block < clean.cuts.count(); ++block) {
    const CleanRows::Block& own = clean.blocks[block];
    not_finite = std::min(not_finite, own.not_finite);
    loops += own.loops;
    entries += own.end - clean.rows.starts[clean.cuts.begin(block)];
    fingerprints += own.fingerprints;
  }
  not_finite = std::ranges::min(ranges.gather(std::vector<std::array<int, 3>>{not_finite}));
  loops = ranges.sum(loops);
  fingerprints = ranges.sum(fingerprints);
  if (const auto [kind, column, row] = not_finite; kind < 2) {
    throw std::invalid_argument(fmt::format("{}: the entry in row {}, column {} is {}", name, row + 1, column + 1,
                                            kind == 0 ? "NaN" : "infinite in f64"));
  }
  if (loops > 0) notes.push_back(fmt::format("{} entries on the diagonal were dropped", loops));
  if (fingerprints == 0 && entries == clean.rows.starts.back()) return std::move(clean.rows);
  std::vector<std::vector<MirrorEntry>> mirrors(clean.blocks.size());
  if (fingerprints != 0) {
    mirrors = missing_mirrors(clean, ranges, team);
    std::size_t uneven = 0;
    for (const std::vector<MirrorEntry>& own : mirrors) uneven += own.size();
    notes.push_back(
        fmt::format("the matrix was symmetrised: {} edges took the larger of their two entries", ranges.sum(uneven)));
  }
  return merged_rows(clean, mirrors, team);
}

}  // namespace

template <class Start, class Column> void GivenRows<Start, Column>::require_starts() const {
  const int order = ranges.own();
  if (starts == nullptr || (starts[order] > 0 && columns == nullptr))
    throw std::invalid_argument("an array of the sparse matrix is a null pointer");
  const Start* const wrong = starts[0] < 0 ? starts : std::is_sorted_until(starts, starts + order + 1);
  if (wrong <= starts + order) {
    throw std::invalid_argument(
        fmt::format("row_starts[{}] is {}, but the starts must rise from 0", wrong - starts, *wrong));
  }
}

template <class Start, class Column>
HostGraph symmetrised(const GivenRows<Start, Column>& rows, const std::string& name, std::vector<std::string>& notes,
                      Team& team) {
  const Index entries = rows.starts[rows.ranges.own()] - rows.starts[0];
  const VertexBlocks cuts = team.blocks(rows.ranges.own(), entries);
  CleanRows clean{
      cuts,
      std::vector<CleanRows::Block>(cuts.count()),
      {Buffer<Index>(rows.ranges.own() + 1), Buffer<int>(entries), Buffer<double>(rows.is_weighted ? entries : 0)},
      rows.is_weighted};
  clean.rows.starts.back() = entries;
  team.for_each(GraphStage::symmetrise, cuts, [&](int block, int begin, int end) {
    clean.blocks[block] = RowCleaner(rows, clean.rows).run(begin, end);
  });
  return graph_of_rows(std::move(clean), rows.ranges, name, notes, team);
}

#define INSTANTIATE(Start, Column)          \
  template struct GivenRows<Start, Column>; \
  template HostGraph symmetrised(const GivenRows<Start, Column>&, const std::string&, std::vector<std::string>&, Team&);
INSTANTIATE(Index, Index)
INSTANTIATE(Index, int)
INSTANTIATE(int, int)

}  // namespace starla::core

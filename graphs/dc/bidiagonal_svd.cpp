#include "graphs/dc/bidiagonal_svd.hpp"

#include <numeric>

#include "codelets/blas/gemm.hpp"
#include "codelets/elementwise/copy.hpp"
#include "codelets/spectral/bidiagonal_leaf.hpp"
#include "codelets/spectral/secular.hpp"
#include "graphs/base/vectors.hpp"
#include "graphs/dc/deflation.hpp"
#include "tasks/job.hpp"
#include "tasks/room.hpp"
#include "tasks/submit.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

Tile<double> tile_of(const HostMatrix<double>& entries) { return upload(entries, entries.rows())[0]; }

void solve_arrows(const Tile<double>& table, Index poles) {
  const Index rows = table.shape().rows;
  const Index workers = parallel_tasks(4);
  const Index share = std::max(ceil_div(rows, workers), tuning().secular_roots_per_task);
  for (const auto stage : {Secular::Stage::roots, Secular::Stage::weights, Secular::Stage::vectors}) {
    std::vector<std::pair<Tile<double>, Tile<double>>> parts;
    for (const Range run : cuts(rows, share, share)) {
      const Secular task{stage, run.begin, poles};
      const Tile<double> part({run.size(), task.results()}, owner_of_block(std::ssize(parts)));
      submit({}, task, table, part);
      parts.emplace_back(part, table.block({run.begin, task.first_result()}, part.shape()));
    }
    for (const auto& [part, place] : parts) submit({}, Copy<double>{}, part, place);
  }
}

}  // namespace

template <class R>
BidiagonalSvd<R>::BidiagonalSvd(const HostMatrix<double>& entries, Index leaf_size)
    : bidiagonal_(entries.block(0, 0, entries.rows() + 1, 2)), summary_({entries.rows() + 1, 3}) {
  const Index n = entries.rows();
  bidiagonal_(n - 1, 1) = 0;
  double largest = 0;
  for_each_entry(Cpu{}, {n, 2}, [&](Index i, Index j) { largest = std::max(largest, std::abs(bidiagonal_(i, j))); });
  const int exponent = largest > 0 ? std::ilogb(largest) : 0;
  for_each_entry(Cpu{}, {n, 2}, [&](Index i, Index j) {
    const double scaled = std::ldexp(bidiagonal_(i, j), -exponent);
    bidiagonal_(i, j) = std::abs(scaled) > 1e-50 ? scaled : 0;
  });

  Index count = 1;
  while (n + 1 > count * std::max<Index>(leaf_size, 3)) count *= 2;
  solve_leaves(count);
  while ((count /= 2) > 0) merge(count);

  std::vector<Index> ranked(n);
  std::iota(ranked.begin(), ranked.end(), 0);
  std::ranges::stable_sort(ranked, std::greater(), [&](Index k) { return summary_(k); });
  for (const Index k : ranked) values_.push_back(largest > 0 ? std::ldexp(summary_(k), exponent) : 0);
  if (levels_.empty()) return;
  levels_.back().table.write([&](View<double> table) { std::ranges::copy(ranked, &table(0, MergeTable::ranked)); });
}

template <class R> Range BidiagonalSvd<R>::columns_of(Index k, Index count) const {
  return {summary_.rows() * k / count, summary_.rows() * (k + 1) / count};
}

template <class R> void BidiagonalSvd<R>::solve_leaves(Index count) {
  const StageScope stage(AlgorithmStage::divide_and_conquer);
  const Tile<double> entries = tile_of(bidiagonal_);
  std::vector<Tile<double>> summaries;
  for (Index k = 0; k < count; ++k) {
    const Range columns = columns_of(k, count);
    const Shape square{columns.size(), columns.size()};
    const int owner = owner_of_block(k);
    const Leaf& leaf = leaves_.emplace_back(Leaf{columns, {square, owner}, {square, owner}});
    submit({}, BidiagonalLeaf<R>{}, entries.row_range(columns.begin, columns.size()), leaf.u, leaf.v,
           summaries.emplace_back(Shape{columns.size(), 3}, owner));
  }
  for (Index k = 0; k < count; ++k)
    summaries[k].read([&](In<double> part) { summary_.paste(leaves_[k].columns.begin, 0, part); });
  job().wait();
}

template <class R> void BidiagonalSvd<R>::merge(Index count) {
  const StageScope stage(AlgorithmStage::divide_and_conquer);
  HostMatrix<double> table({summary_.rows(), MergeTable::columns});
  const auto nodes = std::make_shared<std::vector<typename MergeBackTransform<R>::Node>>();
  Index poles = 0;
  for (Index k = 0; k < count; ++k) {
    const Range columns = columns_of(k, count);
    deflate(bidiagonal_.view(), summary_.view(), columns, columns_of(2 * k, 2 * count).end - 1, 2 * epsilon<R>,
            table.view());
    table(k + 1, MergeTable::listed_begin) = static_cast<double>(columns.end);
    nodes->push_back({columns.begin, static_cast<Index>(table(columns.begin, MergeTable::node_poles))});
    poles += nodes->back().poles;
  }
  levels_.push_back({tile_of(table), nodes});
  solve_arrows(levels_.back().table, poles / count);
  table = download(levels_.back().table);
  for (Index k = 0; k < table.rows(); ++k) {
    const double origin = table(k, MergeTable::origin);
    const double shift = table(k, MergeTable::shift);
    summary_(k, 0) = shift == 0 ? origin : std::sqrt(origin * origin + shift);
    summary_(k, 1) = table(k, MergeTable::first);
    summary_(k, 2) = table(k, MergeTable::last);
  }
}

template <class R>
void BidiagonalSvd<R>::write_vectors(Side side, Index first, const Tile<R>& panel, const Tile<R>& scratch) const {
  const Shape shape{summary_.rows(), panel.shape().cols};
  const Tile<R> target = panel.row_range(0, shape.rows);
  const auto vectors_of = [&](const Leaf& leaf) { return side == Side::left ? leaf.u : leaf.v; };
  if (levels_.empty()) return submit({}, Copy<R>{}, vectors_of(leaves_[0]).block({0, first}, shape), target);
  const Tile<R> x = scratch.block({}, shape);
  for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
    submit({},
           MergeBackTransform<R>{side, level->nodes, level == levels_.rbegin() ? std::optional(first) : std::nullopt},
           level->table, x, target);
  }
  for (const Leaf& leaf : leaves_) {
    const auto rows = [&](const Tile<R>& tile) { return tile.row_range(leaf.columns.begin, leaf.columns.size()); };
    submit({}, Gemm<R>{{.beta = 0}}, vectors_of(leaf), rows(x), rows(target));
  }
}

template class BidiagonalSvd<float>;
template class BidiagonalSvd<double>;

}  // namespace starla::core

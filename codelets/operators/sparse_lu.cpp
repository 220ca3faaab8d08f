#include "codelets/operators/sparse_lu.hpp"

#include <utility>

namespace starla::core {
namespace {

template <class F> void for_each_place(const SparsePattern& a, F visit) {
  for (int j = 0; j < a.order(); ++j) {
    for (int k = a.starts[j]; k < a.starts[j + 1]; ++k) visit(a.rows[k], j, k);
  }
}

/// Of a breadth-first search. It is near the size of the largest separator, and far cheaper than an ordering.
double widest_level(const SparsePattern& a) {
  std::vector<bool> is_seen(a.order());
  std::vector<int> level;
  std::size_t widest = 0;
  for (int root = 0; root < a.order(); ++root) {
    if (!is_seen[root]) level = {root};
    for (is_seen[root] = true; !level.empty(); widest = std::max(widest, level.size())) {
      for (const int j : std::exchange(level, {})) {
        for (int k = a.starts[j]; k < a.starts[j + 1]; ++k) {
          if (!is_seen[a.rows[k]]) level.push_back(a.rows[k]);
          is_seen[a.rows[k]] = true;
        }
      }
    }
  }
  return static_cast<double>(widest);
}

/// The entries of L and U with pivots on the diagonal, from the elimination tree of A + Aᵀ. Nothing beyond the limits.
std::optional<double> predicted_fill(const SparsePattern& a, const std::vector<int>& places, double most_flops,
                                     double most_entries) {
  std::vector<std::vector<int>> earlier(a.order());
  for_each_place(
      a, [&](int i, int j, int) { earlier[std::max(places[i], places[j])].push_back(std::min(places[i], places[j])); });
  std::vector<int> parent(a.order(), -1);
  std::vector<int> last_row(a.order(), -1);
  std::vector<double> counts(a.order());
  double flops = 0;
  double entries = a.order();
  for (int row = 0; row < a.order(); ++row) {
    last_row[row] = row;
    for (int j : earlier[row]) {
      for (; std::exchange(last_row[j], row) != row; j = parent[j]) {
        if (parent[j] < 0) parent[j] = row;
        flops += 4 * counts[j]++ + 2;
        entries += 2;
      }
    }
    if (flops > most_flops || entries > most_entries) return std::nullopt;
  }
  return entries;
}

template <class W> void equilibrate_sparse(SparseSystem<W>& a, bool is_hermitian) {
  const auto scales_of = [&](bool rows) {
    std::vector<double> sizes(a.pattern.order());
    for_each_place(a.pattern, [&](int i, int j, int k) {
      double& size = sizes[rows ? i : j];
      size = std::max(size, abs1(a.values[k]) * (rows ? 1 : a.row_scales[i]));
    });
    for (double& size : sizes)
      size = std::isnormal(size) ? std::ldexp(1.0, -std::ilogb(size) / (is_hermitian ? 2 : 1)) : 1;
    return sizes;
  };
  a.row_scales = scales_of(true);
  a.column_scales = is_hermitian ? a.row_scales : scales_of(false);
  for_each_place(a.pattern,
                 [&](int i, int j, int k) { a.values[k] = a.values[k] * a.row_scales[i] * a.column_scales[j]; });
}

}  // namespace

template <class W> void SparseGetrf<W>::cpu(Out<SparseLuOutcome> outcome) const {
  SparseLuOutcome& found = outcome(0) = {};
  SparseSystem<W>& a = *system;
  if (2 * std::pow(widest_level(a.pattern), 3) > most_flops) return;
  std::vector<int> places = minimum_degree(a.pattern);
  const std::optional<double> entries = predicted_fill(a.pattern, places, most_flops, most_entries);
  if (!entries) return;
  equilibrate_sparse(a, is_hermitian);
  const SuperLu<W>& lu = a.lu.emplace(std::move(a.pattern), std::move(a.values), std::move(places), threshold);
  found = {true, !lu.has_swapped_rows(), *entries, lu.rcond()};
  if (lu.pivots().empty()) return;
  Number sign = lu.sign();
  long double logarithm = 0;
  for (std::size_t k = 0; k < lu.pivots().size(); ++k) {
    const Number pivot = lu.pivots()[k];
    found.has_positive_pivots = found.has_positive_pivots && pivot.real() > 0;
    logarithm += std::log(std::abs(pivot)) - std::log(a.row_scales[k]) - std::log(a.column_scales[k]);
    sign *= pivot / std::abs(pivot);
  }
  found.log_determinant = static_cast<double>(logarithm);
  found.sign = from_number(sign / std::abs(sign));
}

template struct SparseGetrf<double>;
template struct SparseGetrf<Complex<double>>;

}  // namespace starla::core

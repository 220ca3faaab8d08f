#include "graphs/solvers/sparse_lu.hpp"

#include "graphs/operators/rules.hpp"
#include "tasks/job.hpp"
#include "tasks/submit.hpp"

namespace starla::core {
namespace {

template <class W> std::shared_ptr<const SparseColumns<W>> nonzero_columns(Csr<W> adjoint) {
  SparseColumns<W> a{{.rows = std::move(adjoint.columns)}, std::move(adjoint.values)};
  int count = 0;
  for (Index j = 0; j < adjoint.shape.rows; ++j) {
    for (Index k = adjoint.starts[j]; k < adjoint.starts[j + 1]; ++k) {
      if (!is_finite(a.values[k])) throw NumericalError("an entry of the sum of sparse operators overflows");
      if (a.values[k] == W(0)) continue;
      a.pattern.rows[count] = a.pattern.rows[k];
      a.values[count++] = conj(a.values[k]);
    }
    a.pattern.starts.push_back(count);
  }
  a.pattern.rows.resize(count);
  a.values.resize(count);
  return std::make_shared<const SparseColumns<W>>(std::move(a));
}

template <class Summary> Summary awaited(const Tile<Summary>& tile) {
  Summary summary;
  tile.read([&](In<Summary> value) { summary = value(0); });
  job().wait();
  return summary;
}

/// Returns the tally of the root.
template <class W> Tile<FrontTally> factor_subtrees(const std::shared_ptr<SparseLu<W>>& lu, const SparsePlan& plan) {
  std::vector<Tile<FrontTally>> tallies;
  for (int k = 0; k < plan.subtrees; ++k)
    tallies.emplace_back(Shape{1, 1}, 0).write([](View<FrontTally> tally) { tally(0) = {}; });
  for (int k = 0; k < plan.subtrees; ++k) {
    submit({.value = k}, FactorSubtree<W>{lu, k, plan.work.multiply_adds / plan.subtrees}, tallies[k]);
    if (k + 1 < plan.subtrees) submit({.value = plan.subtrees}, JoinSubtree{}, tallies[k], tallies[plan.parents[k]]);
  }
  return tallies.back();
}

/// With neither of the two, the attempt has declined.
template <class W> struct SparseAttempt {
  std::optional<FactoredSparse<W>> factored = {};
  std::optional<Singular> evidence = {};
  bool is_in_doubt = false;  ///< other scales might give another verdict
};

template <class W>
SparseAttempt<W> attempt_sparse_lu(const std::shared_ptr<const SparseColumns<W>>& a, const SparseMethod& method) {
  const auto lu = std::make_shared<SparseLu<W>>(SparseLu<W>{a, method});
  const Tile<SparsePlan> planned({1, 1}, 0);
  submit({}, SparseAnalysis<W>{lu}, planned);
  const SparsePlan plan = awaited(planned);
  if (plan.outcome == SparsePlan::Outcome::declined) return {};
  if (plan.outcome == SparsePlan::Outcome::structurally_singular)
    return {.evidence = Singular("every order of its rows leaves a zero on the diagonal")};

  const Tile<SparseQuality> judged({1, 1}, 0);
  const Tile<double> shares({a->pattern.order(), 1}, 0);
  submit({}, SparseCondition<W>{lu, plan.work.entries}, factor_subtrees(lu, plan), judged, shares);
  const SparseQuality quality = awaited(judged);
  if (quality.tally.has_failed && method.pivoting == Pivoting::positive_diagonal)
    throw Indefinite("a pivot of its sparse factors is not positive");
  if (quality.tally.has_failed)
    return {.evidence = Singular("a pivot of its sparse factors is zero"), .is_in_doubt = true};
  // Beyond this growth, refinement could not make up for the digits that are lost.
  constexpr double largest_growth = 1e10;
  if (quality.tally.has_given_up || !(quality.growth < largest_growth)) return {.is_in_doubt = true};
  if (!quality.may_be_singular) return {FactoredSparse<W>{lu, quality}};
  const HostMatrix<double> found = download(shares);
  if (!lost_pivot<W>({found.view().data, found.view().data + found.rows()}))
    return {.factored = FactoredSparse<W>{lu, quality}, .is_in_doubt = true};
  return {.evidence = Singular("a pivot of its sparse factors is zero to working precision", false),
          .is_in_doubt = true};
}

}  // namespace

template <class W>
std::optional<FactoredSparse<W>> sparse_lu(Csr<W> adjoint, bool is_hermitian, Pivoting pivoting, double most_flops) {
  const std::shared_ptr<const SparseColumns<W>> a = nonzero_columns(std::move(adjoint));
  const SparseWork limit{most_flops / arithmetic_cost<W>(1).flops,
                         static_cast<double>(job().capacity().host_memory) / 2 / sizeof(W)};
  SparseAttempt<W> attempt = attempt_sparse_lu(a, {is_hermitian, pivoting, false, limit});
  if (attempt.is_in_doubt) {
    SparseAttempt<W> second = attempt_sparse_lu(a, {is_hermitian, pivoting, true, limit});
    if (second.factored || second.evidence) attempt = std::move(second);
  }
  if (attempt.evidence) throw Singular(*attempt.evidence);
  return attempt.factored;
}

template <class W>
std::optional<FactoredSparse<W>> with_strict_pivots(const std::shared_ptr<const SparseColumns<W>>& a,
                                                    const FactoredSparse<W>& factored) {
  SparseMethod method = factored.lu->method;
  method.pivoting = Pivoting::strict;
  constexpr double brief = 1e9;
  method.limit.multiply_adds = 2 * factored.quality.tally.work.multiply_adds + brief;
  return attempt_sparse_lu(a, method).factored;
}

#define INSTANTIATE(W)                                                                                         \
  template std::optional<FactoredSparse<W>> with_strict_pivots(const std::shared_ptr<const SparseColumns<W>>&, \
                                                               const FactoredSparse<W>&);                      \
  template std::optional<FactoredSparse<W>> sparse_lu(Csr<W>, bool, Pivoting, double);
INSTANTIATE(double)
INSTANTIATE(Complex<double>)

}  // namespace starla::core

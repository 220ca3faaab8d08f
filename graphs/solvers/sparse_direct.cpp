#include "graphs/solvers/sparse_direct.hpp"

#include "graphs/operators/direct.hpp"
#include "graphs/solvers/kept_factors.hpp"
#include "graphs/solvers/sparse_lu.hpp"
#include "tasks/job.hpp"
#include "tasks/submit.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

/// The block of the factored matrix's inverse that starts at `corner`.
template <class T> class SparseInverse final : public Operator<T> {
 public:
  SparseInverse(const Operator<T>& a, const FactoredSparse<Wide<T>>& factored, Position corner)
      : Operator<T>({"sparse-lu", a.shape().under(Op::adjoint), a.rows(), a.kind()}),
        solve_{factored.lu, factored.quality.tally.work.entries, corner, Op::none, {}},
        factored_(factored),
        matrix_(has_grown(factored) ? factored.lu->matrix : nullptr) {}

  std::optional<Numbers> diagonal(Index offset) const override {
    if (offset != 0 || solve_.corner.row != 0) return std::nullopt;
    if (diagonal_.empty()) {
      const Tile<Wide<T>> entries({this->rows(), 1}, 0);
      const auto [lu, quality] = matrix_ ? with_strict_pivots(matrix_, factored_).value_or(factored_) : factored_;
      submit({}, SparseInverseDiagonal<Wide<T>>{lu, quality.tally.work.multiply_adds}, entries);
      diagonal_ = download(entries).numbers();
      for (Number& entry : diagonal_) entry = this->is_hermitian() ? entry.real() : entry;
    }
    const bool is_known = std::ranges::all_of(diagonal_, [](Number entry) { return is_finite(from_number(entry)); });
    return is_known ? std::optional(diagonal_) : std::nullopt;
  }

  double product_cost() const override {
    // The solves stay on the host, where a GPU would have run the GEMM that they are compared with.
    return (has_full_gpus() ? tuning().dense_speedup : 6) * solve_.entries +
           8 * entry_cost * static_cast<double>(this->cols());
  }

 private:
  /// Refinement makes up for large entries in the factors, but the diagonal of the inverse gets none.
  static bool has_grown(const FactoredSparse<Wide<T>>& factored) {
    constexpr double harmless_growth = 8;
    return factored.lu->method.pivoting == Pivoting::threshold && factored.quality.growth > harmless_growth;
  }
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    SparseGetrs<T> solve = solve_;
    solve.op = action.op;
    constexpr Index width = 32;
    if (x.cols() <= width) {
      solve.blend = action.blend();
      return submit({}, solve, x[0], y[0]);
    }
    // Each strip of columns gets a tile of its own, so that the workers can solve side by side.
    for (const Range run : cuts(x.cols(), width, width)) {
      const Vectors<T> strip = y.another(run.size());
      submit({}, solve, x.columns(run.begin, run.size())[0], strip[0]);
      add(action.blend(), strip, y.columns(run.begin, run.size()));
    }
  }

  SparseGetrs<T> solve_;
  FactoredSparse<Wide<T>> factored_;
  std::shared_ptr<const SparseColumns<Wide<T>>> matrix_;  ///< kept only if the factors have grown
  mutable Numbers diagonal_;
};

template <class T>
OperatorPtr<T> kept_inverse(const Operator<T>& a, const FactoredSparse<Wide<T>>& factored, Position corner,
                            const Request& request) {
  request.note("sparse-lu");
  make_room_for_factor(factored.quality.tally.work.entries * sizeof(Wide<T>));
  return std::make_shared<SparseInverse<T>>(a, factored, corner);
}

/// The least-squares solution is the lower part of [I, A; Aᴴ, 0]⁻¹·(b, 0) (Björck, 1967). This system keeps a large or
/// dense row apart, which Aᴴ·A would spread over the others. Its condition number can be the square of A's, so its
/// solves are refined, and it serves only while that converges quickly.
template <class T>
std::optional<Factor<T>> by_augmented_system(const Operator<T>& a, const Csr<Wide<T>>& a_adjoint,
                                             const Request& request, double most_flops) try {
  const Index m = a.rows();
  // The identity is scaled like A, which leaves the solution as it is.
  const auto largest = std::ranges::max(a_adjoint.values, {}, abs1<Wide<T>>);
  Csr<Wide<T>> augmented({m + a.cols(), m + a.cols()}, [&](const auto& visit) {
    for (Index i = 0; i < m; ++i) visit(i, i, abs1(largest));
    a_adjoint.for_each_entry([&](Index j, Index i, Wide<T> value) {
      visit(m + j, i, value);
      visit(i, m + j, conj(value));
    });
  });
  const auto factored = sparse_lu(std::move(augmented), true, Pivoting::threshold, most_flops);
  constexpr double least_rcond = 1e-13;
  if (!factored || factored->quality.rcond < least_rcond) return std::nullopt;
  return Factor<T>{kept_inverse(a, *factored, {m, 0}, request), nullptr};
} catch (const Singular&) {
  return std::nullopt;
}

template <class T>
std::optional<Factor<T>> by_sparse_lu(const Operator<T>& a, Csr<Wide<T>> a_adjoint, const Request& request,
                                      double most_flops) {
  if (a.rows() < a.cols()) return std::nullopt;
  if (!a.is_square()) return by_augmented_system(a, a_adjoint, request, most_flops);
  const Pivoting pivoting = request.solver == Solver::cholesky ? Pivoting::positive_diagonal : Pivoting::threshold;
  const auto factored = sparse_lu(std::move(a_adjoint), a.is_hermitian(), pivoting, most_flops);
  if (!factored) return std::nullopt;
  const OperatorPtr<T> inverse = kept_inverse(a, *factored, {}, request);
  factored->lu->matrix.reset();  // the caller refines
  const SparseQuality& quality = factored->quality;
  if (is_nearly_singular<T>(quality.rcond)) request.warn(nearly_singular_warning(quality.rcond));
  return Factor<T>{inverse, [determinant = quality.determinant] {
                     return LogDeterminant{determinant.logarithm, as_number(determinant.sign)};
                   }};
}

/// The least share of a row's sum that lies on the diagonal. Above a half, the matrix is diagonally dominant. It takes
/// the best of the rows, the columns and the symmetrically scaled rows, since an iteration undoes such scales.
template <class W> double least_diagonal_share(const Csr<W>& a) {
  std::vector<double> roots(a.shape.rows);
  for (Index k = 0; k < a.shape.rows; ++k) roots[k] = std::sqrt(abs1(a(k, k)));
  if (std::ranges::count(roots, 0) > 0) return 0;
  std::vector<double> rows(roots.size());
  std::vector<double> columns(roots.size());
  std::vector<double> scaled(roots.size());
  a.for_each_entry([&](Index i, Index j, W value) {
    rows[i] += abs1(value) / roots[i] / roots[i];
    columns[j] += abs1(value) / roots[j] / roots[j];
    scaled[i] += abs1(value) / roots[i] / roots[j];
  });
  return 1 / std::min({std::ranges::max(rows), std::ranges::max(columns), std::ranges::max(scaled)});
}

/// One core does these in a fifth of a second.
constexpr double brief_flops = 5e9;
/// As many as a few dense factorisations of order 10,000.
constexpr double generous_flops = 3e12;

/// The flops that take as long as a thousand steps of an iteration on the CPUs.
template <class W> double flops_of_thousand_steps(const Csr<W>& a) {
  constexpr double for_an_entry = is_complex<W> ? 6e4 : 3e4;
  return std::max(brief_flops, for_an_entry * static_cast<double>(a.values.size()));
}

/// The same on this machine. A GPU takes those steps in a brief time.
template <class W> double flops_of_iterating(const Csr<W>& a) {
  return has_full_gpus() ? brief_flops : flops_of_thousand_steps(a);
}

/// What a solve may spend on factors, by how likely an iteration is to converge, and how soon.
template <class W> double flops_for_a_solve(const Csr<W>& a) {
  if (a.shape.rows != a.shape.cols) return flops_of_iterating(a);
  const double share = least_diagonal_share(a);
  constexpr double weak = 0.05;
  constexpr double weakly_dominant = 0.4999;
  if (share < weak) return generous_flops;
  if (share < weakly_dominant) return 2 * flops_of_thousand_steps(a);
  // Beyond this share, an iteration ends before the analysis would.
  const double strongly_dominant = has_full_gpus() ? 0.5001 : 0.55;
  constexpr Index quickly_analysed = 200'000;
  return share > strongly_dominant && std::ssize(a.values) > quickly_analysed ? 0 : flops_of_iterating(a);
}

template <class T> bool goes_to_dense_form(const Operator<T>& a) {
  return a.rows() <= tuning().sparse_order && is_quick_to_factor(a);
}

/// The flops that take as long as the dense form, which runs on all workers and at a higher rate.
template <class T> double flops_of_dense_form(const Operator<T>& a) {
  if (!is_quick_to_factor(a)) return INFINITY;
  const double dense = arithmetic_cost<T>(volume(a.rows(), a.cols(), a.cols()) / 3).flops;
  return std::max<double>(dense / tuning().dense_speedup, tuning().sparse_flops);
}

}  // namespace

template <class T>
std::optional<Factor<T>> sparse_factor(const OperatorPtr<T>& a, const Request& request, double most_flops) {
  std::optional<Csr<Wide<T>>> a_adjoint = sparse_form(a, Op::adjoint);
  // A limit may count on the speed of a GPU, which these factors do not use.
  const double flops = std::isinf(most_flops) ? most_flops : std::min(most_flops, generous_flops);
  return a_adjoint ? by_sparse_lu(*a, std::move(*a_adjoint), request, flops) : std::nullopt;
}

template <class T>
std::optional<Factor<T>> sparse_factor(const OperatorPtr<T>& a, const Request& request, SparseBudget budget) {
  std::optional<Csr<Wide<T>>> a_adjoint = sparse_form(a, Op::adjoint);
  if (!a_adjoint) return std::nullopt;
  const double flops = budget == SparseBudget::quick ? flops_of_iterating(*a_adjoint) : generous_flops;
  return by_sparse_lu(*a, std::move(*a_adjoint), request, std::min(flops, flops_of_dense_form(*a)));
}

template <class T> std::optional<Factor<T>> sparse_factor_if_quicker(const OperatorPtr<T>& a, const Request& request) {
  // The caller grants an exact determinant more than an iteration would take.
  const bool must_be_exact = request.wants_determinant && request.tolerance == 0 && !is_quick_to_factor(*a);
  if (request.max_iterations || goes_to_dense_form(*a) || must_be_exact) return std::nullopt;
  std::optional<Csr<Wide<T>>> a_adjoint = sparse_form(a, Op::adjoint);
  if (!a_adjoint) return std::nullopt;
  double flops = flops_of_dense_form(*a);
  if (std::isinf(flops))
    flops = request.wants_determinant ? flops_of_iterating(*a_adjoint) : flops_for_a_solve(*a_adjoint);
  return flops > 0 ? by_sparse_lu(*a, std::move(*a_adjoint), request, flops) : std::nullopt;
}

template <class T> std::optional<Factor<T>> regularised_sparse_factor(const OperatorPtr<T>& a, const Request& request) {
  if (request.solver != Solver::automatic || !a->is_square() || goes_to_dense_form(*a)) return std::nullopt;
  const std::optional<Csr<Wide<T>>> a_adjoint = sparse_form(a, Op::adjoint);
  if (!a_adjoint) return std::nullopt;
  // The shift must outweigh the rounding errors of b, and stay far below the least eigenvalue that is not zero.
  constexpr double shift = sizeof(Real<T>) == 8 ? 1e-12 : 1e-8;
  std::vector<double> sums(a->rows());
  a_adjoint->for_each_entry([&](Index j, Index, Wide<T> value) { sums[j] += abs1(value); });
  Csr<Wide<T>> shifted(a->shape(), [&](const auto& visit) {
    a_adjoint->for_each_entry(visit);
    for (Index j = 0; j < a->rows(); ++j) visit(j, j, sums[j] > 0 ? shift * sums[j] : 1);
  });
  Request quiet = request;
  quiet.log = std::make_shared<SolveLog>();
  request.note("sparse-lu");
  return by_sparse_lu(*a, std::move(shifted), quiet, INFINITY);
}

#define INSTANTIATE(T)                                                                                  \
  template std::optional<Factor<T>> sparse_factor(const OperatorPtr<T>&, const Request&, double);       \
  template std::optional<Factor<T>> sparse_factor(const OperatorPtr<T>&, const Request&, SparseBudget); \
  template std::optional<Factor<T>> regularised_sparse_factor(const OperatorPtr<T>&, const Request&);   \
  template std::optional<Factor<T>> sparse_factor_if_quicker(const OperatorPtr<T>&, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

#include "graphs/solvers/sparse_direct.hpp"

#include "codelets/operators/sparse_lu.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/direct.hpp"
#include "graphs/operators/sparse.hpp"
#include "graphs/solvers/kept_factors.hpp"
#include "tasks/runtime.hpp"
#include "tasks/submit.hpp"

namespace starla::core {
namespace {

/// A sum of sparse and diagonal operators.
template <class T> class SparseTerms {
 public:
  explicit SparseTerms(const OperatorPtr<T>& a) : order_(a->rows()), is_valid_(a->is_square() && add(a, 1, Op::none)) {}

  /// SuperLU counts them in 32 bits.
  bool exists() const { return is_valid_ && stored_ > 0 && stored_ < Index{1} << 28; }
  double stored() const { return static_cast<double>(stored_); }

  /// The rows of its transpose.
  Csr<Wide<T>> columns() const {
    return {{order_, order_}, [&](const auto& visit) {
              for (const Term& term : terms_) {
                const auto emit = [&](Index i, Index j, Number value) {
                  if (term.op == Op::adjoint) std::swap(i, j);
                  visit(j, i, from_number<Wide<T>>(term.weight * (term.op == Op::none ? value : std::conj(value))));
                };
                const Csr<T>* const entries = sparse_entries(*term.plain);
                if (entries) entries->for_each_entry([&](Index i, Index j, T value) { emit(i, j, as_number(value)); });
                const Numbers diagonal = entries ? Numbers() : term.plain->diagonal(0).value_or(Numbers());
                for (Index k = 0; k < std::ssize(diagonal); ++k) emit(k, k, diagonal[k]);
              }
            }};
  }

 private:
  struct Term {
    Number weight;
    Op op;
    OperatorPtr<T> plain;
  };

  bool add(const OperatorPtr<T>& term, Number weight, Op op) {
    const auto [own, a] = without_weight(term);
    weight *= op == Op::none ? own : std::conj(own);
    const std::string_view name = a->traits().name;
    if (name == "adjoint") return add(a->parts().front(), weight, opposite(op));
    if (name == "sum")
      return std::ranges::all_of(a->parts(), [&](const OperatorPtr<T>& part) { return add(part, weight, op); });
    if (const Csr<T>* const entries = sparse_entries(*a)) stored_ += std::ssize(entries->values);
    terms_.push_back({weight, op, a});
    return name == "sparse" || name == "scalar" || name == "diagonal";
  }

  std::vector<Term> terms_;
  Index order_, stored_ = 0;
  bool is_valid_;
};

/// The least by which a diagonal entry exceeds the rest of its column, over the largest sum. Nothing without a full
/// diagonal, since the fill could not be predicted.
template <class W> std::optional<double> diagonal_dominance(const Csr<W>& columns) {
  double least = INFINITY;
  double most = 0;
  for (Index j = 0; j < columns.shape.rows; ++j) {
    const double own = abs1(columns(j, j));
    if (own == 0) return std::nullopt;
    double all = 0;
    for (Index k = columns.starts[j]; k < columns.starts[j + 1]; ++k) all += abs1(columns.values[k]);
    least = std::min(least, 2 * own - all);
    most = std::max(most, all);
  }
  return std::isfinite(most) ? std::optional(least / most) : std::nullopt;
}

template <class T> class SparseInverse final : public Operator<T> {
 public:
  SparseInverse(const Operator<T>& a, std::shared_ptr<const SparseSystem<Wide<T>>> system, double entries)
      : Operator<T>({"sparse-lu", a.shape(), a.rows(), a.kind()}), system_(std::move(system)), entries_(entries) {}

 private:
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    submit({}, SparseGetrs<T>{system_, entries_, action.op, action.blend()}, x[0], y[0]);
  }

  std::shared_ptr<const SparseSystem<Wide<T>>> system_;
  double entries_;
};

/// SuperLU does about 2 GFLOP/s on one core.
double quick_flops(Index order, double stored) {
  const double dense = volume(order, order, order) / 3;
  return std::min({1e4 * stored, has_full_gpus() ? 1e9 : 2e10, dense / 10});
}

template <class T>
std::optional<Factor<T>> factor_terms(const Operator<T>& a, Csr<Wide<T>> columns, const Request& request,
                                      double most_flops) {
  using W = Wide<T>;
  const bool must_be_definite = request.solver == Solver::cholesky;
  const auto system = std::make_shared<SparseSystem<W>>(SparseSystem<W>{
      {{columns.starts.begin(), columns.starts.end()}, std::move(columns.columns)}, std::move(columns.values)});
  constexpr double entry_bytes = 2 * (sizeof(W) + sizeof(int));  // SuperLU grows its arrays by copying
  const double most_entries = std::min(static_cast<double>(runtime().capacity().host_memory) / 3 / entry_bytes, 1e9);
  const Tile<SparseLuOutcome> outcome({1, 1}, 0);
  submit({}, SparseGetrf<W>{system, a.is_hermitian(), must_be_definite ? 0 : 0.01, most_flops, most_entries}, outcome);
  SparseLuOutcome found;
  outcome.read([&](In<SparseLuOutcome> value) { found = value(0); });
  runtime().wait();
  if (!found.is_factored) return std::nullopt;
  if (!(found.rcond > 0)) throw Singular("a pivot of its sparse factors is zero");
  if (found.rcond < epsilon<double>)
    throw Singular(fmt::format("its reciprocal condition number is about {:.1e}", found.rcond), false);
  if (must_be_definite && !found.has_positive_pivots) throw Indefinite("a pivot of its sparse factors is not positive");
  if (is_nearly_singular<T>(found.rcond)) request.warn(nearly_singular_warning(found.rcond));
  request.note("sparse-lu");
  make_room_for_factor(found.entries * entry_bytes);
  return Factor<T>{std::make_shared<SparseInverse<T>>(a, system, found.entries), [found] {
                     return LogDeterminant{found.log_determinant, as_number(found.sign)};
                   }};
}

}  // namespace

template <class T>
std::optional<Factor<T>> sparse_factor(const OperatorPtr<T>& a, const Request& request, SparseBudget budget) {
  const SparseTerms<T> terms(a);
  if (!terms.exists()) return std::nullopt;
  Csr<Wide<T>> columns = terms.columns();
  if (!diagonal_dominance(columns)) return std::nullopt;
  const double quick = quick_flops(a->rows(), terms.stored());
  return factor_terms(*a, std::move(columns), request,
                      budget == SparseBudget::quick || is_quick_to_factor(*a) ? quick : 1e12);
}

template <class T> std::optional<Factor<T>> sparse_factor_if_quicker(const OperatorPtr<T>& a, const Request& request) {
  const bool has_dense_form = is_quick_to_factor(*a);
  if (request.max_iterations || (has_dense_form && a->rows() <= (has_full_gpus() ? 8192 : 1000))) return std::nullopt;
  const SparseTerms<T> terms(a);
  if (!terms.exists()) return std::nullopt;
  Csr<Wide<T>> columns = terms.columns();
  const std::optional<double> dominance = diagonal_dominance(columns);
  constexpr double soon_converged = 1e-4;
  if (!dominance || (*dominance > soon_converged && !has_dense_form && !request.wants_determinant)) return std::nullopt;
  try {
    return factor_terms(*a, std::move(columns), request, quick_flops(a->rows(), terms.stored()));
  } catch (const Singular&) {
    // The dense form tells an ill-conditioned matrix from a singular one, and an iteration solves a consistent system.
    if (request.wants_determinant && !has_dense_form) throw;
    return std::nullopt;
  }
}

#define INSTANTIATE(T)                                                                                  \
  template std::optional<Factor<T>> sparse_factor(const OperatorPtr<T>&, const Request&, SparseBudget); \
  template std::optional<Factor<T>> sparse_factor_if_quicker(const OperatorPtr<T>&, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

#include "graphs/solvers/factorise.hpp"

#include <fmt/format.h>

#include "graphs/factors/choice.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/direct.hpp"
#include "graphs/operators/shortcuts.hpp"
#include "graphs/solvers/iterative.hpp"
#include "graphs/solvers/kept_factors.hpp"
#include "graphs/solvers/sparse_direct.hpp"
#include "tasks/scopes.hpp"

namespace starla::core {
namespace {

template <class T> Factor<T> reused(const KeptFactor<T>& kept, const Request& request) {
  for (const std::string& method : kept.methods) request.note(method);
  for (const std::string& warning : kept.warnings) request.warn(warning);
  return kept.factor;
}

template <class T> Factor<T> new_factor(const OperatorPtr<T>& a, const Request& request) {
  if (request.solver == Solver::automatic) {
    if (a->traits().is_diagonal && !a->scalar()) return by_diagonal(*a, request);
    if (std::optional<Factor<T>> factor = a->factor(request, factorise<T>)) return *factor;
    const std::optional<KeptFactor<T>> kept = kept_factor(*a);
    if (kept && kept->solver == Solver::cholesky && kept->math == ArithmeticScope::current() && kept->warnings.empty())
      return reused(*kept, request);
    if (std::optional<Factor<T>> factor = sparse_factor_if_quicker(a, request)) return *factor;
  }
  // A determinant has no accurate iteration, so it is worth more time than a solve.
  const bool must_be_exact = request.solver == Solver::automatic && request.wants_determinant && request.tolerance == 0;
  if (must_be_exact && !is_quick_to_factor(*a)) {
    if (std::optional<Factor<T>> factor = sparse_factor(a, request, exact_budget())) return *factor;
  }
  const bool is_direct =
      request.solver == Solver::automatic
          ? is_quick_to_factor(*a) || (must_be_exact && is_affordable_to_factor(*a))
          : request.solver == Solver::cholesky || request.solver == Solver::lu || request.solver == Solver::qr;
  if (!is_direct) return iterative_factor(a, request);
  make_room_for_factor(volume(a->rows(), a->cols(), sizeof(T)));
  return direct_factor(*a, request);
}

/// While it lives, the log holds only what is new.
class FreshLog {
 public:
  explicit FreshLog(SolveLog& log)
      : log_(log), methods_(std::exchange(log.methods, {})), warnings_(std::exchange(log.warnings, {})) {}
  FreshLog(const FreshLog&) = delete;
  FreshLog& operator=(const FreshLog&) = delete;
  ~FreshLog() {
    for (const std::string& method : std::exchange(log_.methods, methods_)) SolveLog::note(log_.methods, method);
    for (const std::string& warning : std::exchange(log_.warnings, warnings_)) SolveLog::note(log_.warnings, warning);
  }

 private:
  SolveLog& log_;
  std::vector<std::string> methods_, warnings_;
};

}  // namespace

template <class T> Factor<T> factorise(const OperatorPtr<T>& a, const Request& request) {
  if (a->rows() < a->cols()) throw Singular(fmt::format("a {}x{} part has dependent columns", a->rows(), a->cols()));
  if (a->cols() == 0) return {adjoint(a), [] { return LogDeterminant{}; }};
  const std::optional<KeptFactor<T>> kept = kept_factor(*a);
  if (kept && kept->solver == request.solver && kept->math == ArithmeticScope::current()) return reused(*kept, request);
  SolveLog& log = *request.log;
  const FreshLog fresh(log);
  const Index deferred = log.deferred;
  Factor<T> factor = new_factor(a, request);
  const std::optional<KeptFactor<T>> older = kept_factor(*a);
  if (log.deferred == deferred && (!older || older->factor.inverse != factor.inverse))
    a->factor_slot() =
        new_factor_slot(KeptFactor<T>{factor, request.solver, ArithmeticScope::current(), log.methods, log.warnings});
  return factor;
}

#define INSTANTIATE(T) template Factor<T> factorise(const OperatorPtr<T>&, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

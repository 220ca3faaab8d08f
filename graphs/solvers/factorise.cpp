#include "graphs/solvers/factorise.hpp"

#include <fmt/format.h>

#include "graphs/operators/algebra.hpp"
#include "graphs/operators/direct.hpp"
#include "graphs/operators/shortcuts.hpp"
#include "graphs/solvers/iterative.hpp"
#include "tasks/runtime.hpp"

namespace starla::core {
namespace {

/// Whether the dense form takes little time, or is there anyway.
template <class T> bool is_small_or_dense(const Operator<T>& a) {
  const double order = runtime().capacity().gpus > 0 ? 32768 : 8192;
  if (volume(a.rows(), a.cols(), a.cols()) <= order * order * order) return true;
  std::vector<Handle*> tiles;
  a.list_tiles(tiles);
  double bytes = 0;
  for (const Handle* tile : tiles) bytes += static_cast<double>(tile->layout().bytes());
  return 4 * bytes >= volume(a.rows(), a.cols(), sizeof(T));
}

}  // namespace

template <class T> Factor<T> factorise(const OperatorPtr<T>& a, const Request& request) {
  if (a->rows() < a->cols()) throw Singular(fmt::format("a {}x{} part has dependent columns", a->rows(), a->cols()));
  if (a->cols() == 0) return {adjoint(a), [] { return LogDeterminant{}; }};
  if (request.solver == Solver::automatic) {
    if (a->traits().is_diagonal && !a->scalar()) return by_diagonal(*a, request);
    if (std::optional<Factor<T>> factor = a->factor(request, factorise<T>)) return *factor;
  }
  const bool is_direct =
      request.solver == Solver::automatic
          ? has_room_for_direct(*a) && is_small_or_dense(*a)
          : request.solver == Solver::cholesky || request.solver == Solver::lu || request.solver == Solver::qr;
  return is_direct ? direct_factor(*a, request) : iterative_factor(a, request);
}

#define INSTANTIATE(T) template Factor<T> factorise(const OperatorPtr<T>&, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

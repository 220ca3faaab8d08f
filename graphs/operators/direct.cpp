#include "graphs/operators/direct.hpp"

#include "graphs/operators/cholesky.hpp"
#include "graphs/operators/lu.hpp"
#include "graphs/operators/qr.hpp"
#include "tasks/runtime.hpp"

namespace starla::core {

template <class T> bool has_room_for_direct(const Operator<T>& a) {
  return volume(a.rows(), a.cols(), sizeof(T)) <=
         volume(runtime().capacity().host_memory / 3, runtime().ranks().count());
}

template <class T> bool is_quick_to_factor(const Operator<T>& a) {
  if (!has_room_for_direct(a)) return false;
  const double order = has_full_gpus() ? 32768 : 8192;
  if (volume(a.rows(), a.cols(), a.cols()) <= order * order * order) return true;
  std::vector<Handle*> tiles;
  a.list_tiles(tiles);
  double bytes = 0;
  for (const Handle* tile : tiles) bytes += static_cast<double>(tile->layout().bytes());
  return 4 * bytes >= volume(a.rows(), a.cols(), sizeof(T));
}

template <class T> Factor<T> direct_factor(const Operator<T>& a, const Request& request) {
  if (request.solver == Solver::cholesky || (request.solver == Solver::automatic && acts_hermitian(a, request.seed))) {
    if (std::optional<Factor<T>> factor = by_cholesky(a, request)) return *factor;
  }
  if (request.solver != Solver::qr && a.is_square()) {
    if (std::optional<Factor<T>> factor = by_lu(a, request)) return *factor;
  }
  return by_qr(a, request);
}

#define INSTANTIATE(T)                                   \
  template bool is_quick_to_factor(const Operator<T>&);  \
  template bool has_room_for_direct(const Operator<T>&); \
  template Factor<T> direct_factor(const Operator<T>&, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

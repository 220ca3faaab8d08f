#include "graphs/operators/direct.hpp"

#include "graphs/factors/general_factor.hpp"
#include "graphs/operators/cholesky.hpp"
#include "graphs/operators/exact.hpp"
#include "tasks/job.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

template <class T> class GeneralInverse final : public Operator<T> {
 public:
  GeneralInverse(const Matrix<T>& a, GeneralFactor<T> factor)
      : Operator<T>({factor.method(), a.shape().under(Op::adjoint), a.tile_size()}), factor_(std::move(factor)) {}

  LogDeterminant logdet() const {
    const auto [value, sign] = factor_.determinant();
    return {value, sign};
  }

 private:
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    const Vectors<T> work = y.another();
    factor_.substitute(action.op, as_matrix(x), as_matrix(work));
    add(action.blend(), work, y);
  }

  GeneralFactor<T> factor_;
};

template <class T> Factor<T> by_general_factor(const Operator<T>& a, DenseMethod method, const Request& request) {
  const Matrix<T> entries = dense_form(a, a.is_square() && method != DenseMethod::qr ? lu_tiling : qr_tiling);
  require_finite_product(norms_of(entries));
  GeneralFactor<T> factor(entries, {.method = method, .seed = request.seed, .may_wait = true});
  factor.start();
  factor.settle();
  request.note(factor.method());
  factor.require_nonsingular();
  for (const std::string& warning : factor.warnings()) request.warn(warning);
  factor.release_matrix();
  const auto inverse = std::make_shared<GeneralInverse<T>>(entries, std::move(factor));
  if (!a.is_square()) return {inverse, nullptr};
  return {inverse, [inverse] { return inverse->logdet(); }};
}

DenseMethod dense_method(Solver solver) {
  if (solver == Solver::cholesky) return DenseMethod::cholesky;
  if (solver == Solver::lu) return DenseMethod::lu;
  return solver == Solver::qr ? DenseMethod::qr : DenseMethod::automatic;
}

}  // namespace

template <class T> bool has_room_for_direct(const Operator<T>& a) {
  return volume(a.rows(), a.cols(), sizeof(T)) <= volume(job().capacity().host_memory / 3, job().ranks().count());
}

template <class T> bool is_quick_to_factor(const Operator<T>& a) {
  if (!has_room_for_direct(a)) return false;
  const double order = static_cast<double>(tuning().direct_order);
  if (volume(a.rows(), a.cols(), a.cols()) <= order * order * order) return true;
  std::vector<Handle*> tiles;
  a.list_tiles(tiles);
  double bytes = 0;
  for (const Handle* tile : tiles) bytes += static_cast<double>(tile->layout().bytes());
  return 4 * bytes >= volume(a.rows(), a.cols(), sizeof(T));
}

template <class T> bool is_affordable_to_factor(const Operator<T>& a) {
  return has_room_for_direct(a) && 2 * volume(a.rows(), a.cols(), a.cols()) / 3 <= exact_budget();
}

template <class T> Factor<T> direct_factor(const Operator<T>& a, const Request& request) {
  const DenseMethod method = dense_method(request.solver);
  return choose_factor(
      method, a.shape(),
      [&] {
        return method == DenseMethod::cholesky || acts_hermitian(a, request.seed) ? by_cholesky(a, request)
                                                                                  : std::nullopt;
      },
      [&] { return by_general_factor(a, method, request); });
}

#define INSTANTIATE(T)                                       \
  template bool is_quick_to_factor(const Operator<T>&);      \
  template bool is_affordable_to_factor(const Operator<T>&); \
  template bool has_room_for_direct(const Operator<T>&);     \
  template Factor<T> direct_factor(const Operator<T>&, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

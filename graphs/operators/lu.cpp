#include "graphs/operators/lu.hpp"

#include "graphs/lu/lu.hpp"
#include "graphs/operators/exact.hpp"

namespace starla::core {
namespace {

template <class T> class LuInverse final : public Operator<T> {
 public:
  LuInverse(const Matrix<T>& a, LuFactor<T> lu) : Operator<T>({"lu", a.shape(), a.tile_size()}), lu_(std::move(lu)) {}

 private:
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    const Vectors<T> work = y.another();
    lu_.solve(action.op, as_matrix(x), as_matrix(work));
    add(action.blend(), work, y);
  }

  LuFactor<T> lu_;
};

}  // namespace

template <class T> std::optional<Factor<T>> by_lu(const Operator<T>& a, const Request& request) {
  const Matrix<T> m = dense_form(a, lu_tiling);
  require_finite_product(norms_of(m));
  // Where the scales of the columns made the rows look uneven, A itself is the better one to factor.
  const Scales d = row_equilibration(m);
  LuFactor<T> lu(m, d.empty() ? m : Matrix<T>(m.shape(), m.tile_size()), request.math, request.seed, d);
  if (!d.empty() && lu.quality().rcond < least_trusted_rcond<T>())
    try_other_rows(lu, m, request.math, request.seed, {});

  const LuQuality quality = lu.quality();
  if (quality.has_grown && request.solver == Solver::automatic) return std::nullopt;
  request.note("lu");
  lu.require_nonsingular();
  if (quality.has_grown) request.warn(growth_warning);
  if (is_nearly_singular<T>(quality.rcond)) request.warn(nearly_singular_warning(quality.rcond));
  return Factor<T>{std::make_shared<LuInverse<T>>(m, std::move(lu)), [quality] {
                     return LogDeterminant{quality.log_determinant, quality.sign};
                   }};
}

#define INSTANTIATE(T) template std::optional<Factor<T>> by_lu(const Operator<T>&, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

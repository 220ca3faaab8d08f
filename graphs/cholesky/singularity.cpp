#include "graphs/cholesky/singularity.hpp"

#include "codelets/blas/gemm.hpp"
#include "codelets/cholesky/inverse_iteration.hpp"
#include "tasks/submit.hpp"
#include "tasks/sum.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {
namespace {

/// The highest priority, since the factorisation waits for the first of these tasks, and the call for the last.
constexpr Index at_once = Index{1} << 28;

}  // namespace

template <class T> SingularityTest<T>::SingularityTest(const Matrix<T>& a, std::uint64_t seed) {
  for (Index k = 0; k < a.tile_rows(); ++k) {
    submit({at_once, k == 0 ? Lane::any : Lane::bulk}, StartIteration<T>{~seed, k * a.tile_size()}, a(k, k),
           iterate_.emplace_back(Shape{a(k, k).shape().rows, 2}, a(k, k).owner()));
  }
}

template <class T> void SingularityTest<T>::start(const Matrix<T>& l) {
  const TileCache cache(l.bytes() / 2, l.tile_bytes());
  const Index n = l.tile_rows();
  const auto vector = [&](Index k) { return iterate_[k].block({}, {iterate_[k].shape().rows, 1}); };
  for (const Op op : {Op::none, Op::adjoint}) {
    const Lane lane = op == Op::none ? Lane::bulk : Lane::critical;  // the first solve runs beside the factorisation
    const auto row = [&](Index step) { return op == Op::none ? step : n - 1 - step; };
    for (Index step = 0; step < n; ++step) {
      const Index k = row(step);
      submit({at_once, lane}, IterationSolve<T>{op}, l(k, k), iterate_[k],
             (op == Op::none ? halfway_ : at_end_).emplace_back(Tile<SquareSum>::summary(iterate_[k].owner())));
      for (Index later = step + 1; later < n; ++later) {
        const Index i = row(later);
        const Tile<T>& tile = l(std::max(i, k), std::min(i, k));
        submit({at_once - later, later == step + 1 ? lane : Lane::bulk}, Gemm<T>{{.op_a = op, .alpha = -1}}, tile,
               vector(k), vector(i));
        tile.retire();
      }
    }
  }
}

// The estimate is 0 after an overflow.
template <class T> double SingularityTest<T>::smallest_eigenvalue() const {
  if (halfway_.empty()) return 1;
  const long double root = peek_sum(halfway_).root() / peek_sum(at_end_).root();
  return std::isfinite(root) ? static_cast<double>(root * root) : 0;
}

template <class T> Numbers SingularityTest<T>::diagonal() const {
  Numbers entries;
  for (const Tile<T>& block : iterate_) {
    block.read([&](In<T> iterate) {
      for (Index i = 0; i < iterate.rows; ++i) entries.emplace_back(abs_squared(widen(iterate(i, 1))));
    });
  }
  job().wait();
  return entries;
}

#define INSTANTIATE(T) template class SingularityTest<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

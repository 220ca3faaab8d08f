#include "graphs/dc/bisection.hpp"

#include "codelets/spectral/bisect.hpp"
#include "codelets/spectral/to_squares.hpp"
#include "graphs/base/vectors.hpp"
#include "tasks/runtime.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

// On few cores, all values at once by dqds are faster than shares by bisection.
BisectionPlan::BisectionPlan(Index order) : values_per_task(std::max<Index>(order, 1)) {
  if (all_gpus() > 0)
    values_per_task = 16384;
  else if (parallel_tasks() >= 8 && order > 256)
    values_per_task = round_up(ceil_div(order, parallel_tasks(2)), 32);
}

template <class T> std::vector<double> bisect(const Bidiagonal<T>& b, double bound, const BisectionPlan& plan) {
  const Tile<double> squares({b.order, 2}, b.chunks[0].owner());
  for (const Range run : cuts(b.order, b.chunk_columns, b.chunk_columns))
    submit({}, ToSquares<T>{1 / bound}, b.chunks[run.begin / b.chunk_columns],
           squares.row_range(run.begin, run.size()));
  const Vectors<double> shares({b.order, 1}, plan.values_per_task);
  const int bits = std::min(std::numeric_limits<Real<T>>::digits + 2, std::numeric_limits<double>::digits);
  for (Index k = 0; k < shares.blocks(); ++k) submit({}, Bisect{shares.rows_of(k).begin, bits}, squares, shares[k]);
  const HostMatrix<double> found = download(shares);
  std::vector<double> values(&found(0), &found(0) + b.order);
  std::ranges::sort(values, std::greater());  // equal values may differ in the last bit
  return values;
}

#define INSTANTIATE(T) template std::vector<double> bisect(const Bidiagonal<T>&, double, const BisectionPlan&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

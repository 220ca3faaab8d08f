#include "graphs/dc/bisection.hpp"

#include "codelets/spectral/bisect.hpp"
#include "codelets/spectral/to_squares.hpp"
#include "graphs/base/vectors.hpp"
#include "tasks/job.hpp"
#include "tasks/submit.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {

BisectionPlan::BisectionPlan(Index order) : values_per_task(std::max<Index>(order, 1)) {
  const Tuning& tuned = tuning();
  if (has_full_gpus())
    values_per_task =
        std::min(std::max(ceil_div(order, all_gpus()), tuned.least_bisection_values), tuned.most_bisection_values);
  else if (parallel_tasks() >= tuned.bisection_cores && order > tuned.dqds_order)
    values_per_task = round_up(ceil_div(order, parallel_tasks(2)), 32);
}

template <class Count>
static Vectors<double> start_bisection(const Tile<double>& entries, int digits, const BisectionPlan& plan) {
  const StageScope stage(AlgorithmStage::bisection);
  Vectors<double> shares({entries.shape().rows, 1}, plan.values_per_task);
  const int bits = std::min(digits + 2, std::numeric_limits<double>::digits);
  for (Index k = 0; k < shares.blocks(); ++k) {
    const Index gpu = job().gpus() > 1 ? k / job().ranks().count() % job().gpus() : -1;
    submit({.gpu = static_cast<int>(gpu)}, Bisect<Count>{shares.rows_of(k).begin, bits}, entries, shares[k]);
  }
  return shares;
}

template <class T> std::vector<double> bisect(const CompactBand<T>& b, double bound, const BisectionPlan& plan) {
  const Tile<double> squares({b.order, 2}, b.chunks[0].owner());
  for (const Range run : cuts(b.order, b.chunk_columns, b.chunk_columns))
    submit({}, ToSquares<T>{1 / bound}, b.chunks[run.begin / b.chunk_columns],
           squares.row_range(run.begin, run.size()));
  const HostMatrix<double> found =
      download(start_bisection<SingularValueCount>(squares, std::numeric_limits<Real<T>>::digits, plan));
  std::vector<double> values(&found(0), &found(0) + b.order);
  std::ranges::sort(values, std::greater());  // equal values may differ in the last bit
  return values;
}

PendingEigenvalues::PendingEigenvalues(const HostMatrix<double>& entries, int digits, const BisectionPlan& plan) {
  double largest = 0;
  for_each_entry(Cpu{}, entries.shape(),
                 [&](Index i, Index j) { largest = std::max(largest, std::abs(entries(i, j))); });
  exponent_ = largest > 0 ? std::ilogb(largest) + 3 : 0;  // a row has three entries
  HostMatrix<double> scaled(entries.shape());
  for (Index k = 0; k < entries.rows(); ++k) {
    scaled(k, 0) = std::ldexp(entries(k, 0), -exponent_);
    if (k > 0) scaled(k, 1) = abs_squared(std::ldexp(entries(k - 1, 1), -exponent_));
  }
  shares_ = start_bisection<EigenvalueCount>(upload(scaled, scaled.rows())[0], digits, plan);
}

std::vector<double> PendingEigenvalues::get() const {
  const HostMatrix<double> found = download(shares_);
  std::vector<double> values(found.rows());
  for (Index k = 0; k < found.rows(); ++k) values[k] = std::ldexp(found(k), exponent_);
  std::ranges::sort(values);
  return values;
}

#define INSTANTIATE(T) template std::vector<double> bisect(const CompactBand<T>&, double, const BisectionPlan&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

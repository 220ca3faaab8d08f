#include "graphs/krylov/power_start.hpp"

#include "codelets/blas/tall_product.hpp"
#include "codelets/blas/trsm.hpp"
#include "codelets/cholesky/potrf.hpp"
#include "codelets/elementwise/copy.hpp"
#include "codelets/elementwise/hadamard.hpp"
#include "tasks/submit.hpp"
#include "tasks/sum.hpp"

namespace starla::core {

template <class T> PowerStart<T>::PowerStart(const Operator<T>& a, const TripletGoal& goal) : a_(a) {
  constexpr double most_passes = 32;
  const Index width = triplet_block(a.shape(), goal.count);
  // A larger diagonal lets the Cholesky factor of the Gram matrix exist despite its rounding errors.
  HostMatrix<Wide<T>> factors({width, width});
  for_each_entry(Cpu{}, factors.shape(), [&](Index i, Index j) {
    factors(i, j) = 1 + (i == j ? 8 * static_cast<double>(width) * epsilon<T> : 0);
  });
  shift_ = rounded_tile<Wide<T>>(factors);
  start_.block = {{std::min(a.rows(), a.cols()), width}, block_rows_for(a, width)};
  fill_random(start_.block, ~goal.seed);
  take_pass();

  // The diagonal approaches the singular values, and each pass gains the ratio of the block's last to the last wanted.
  const HostMatrix<T> triangle = download(take_pass());
  const auto size_before = [&](Index end) {
    double sum = 0;
    for (Index k = end - ceil_div(goal.count, 4); k < end; ++k) sum += real(triangle(k, k));
    return sum;
  };
  const double gain = std::log(size_before(goal.count) / size_before(width));
  const double passes = 2 + std::log(8 / goal.tolerance) / gain;
  if (gain > 0 && passes <= std::min(most_passes, static_cast<double>(goal.most_passes) - 4))
    wanted_passes_ = 2 * std::lround(std::max(passes, 2.0) / 2);
}

template <class T> Tile<T> PowerStart<T>::take_pass() {
  using W = Wide<T>;
  const bool is_plain = (start_.passes++ % 2 == 0) == (a_.rows() >= a_.cols());
  const Vectors<T>& x = start_.block = times(a_, start_.block, {.op = is_plain ? Op::none : Op::adjoint});
  const Shape square{x.cols(), x.cols()};
  std::vector<Tile<W>> parts;
  for (Index k = 0; k < x.blocks(); ++k)
    submit({}, TallProduct<T>{}, x[k], x[k], parts.emplace_back(square, x[k].owner()));
  add_up(parts);
  submit({}, Hadamard<W>{}, shift_, parts.front());
  submit({}, Potrf<W>{0}, parts.front(), Tile<DiagonalStatistics>::summary(0));
  Tile<T> triangle(square, 0);
  submit({}, Copy<W, T>{}, parts.front(), triangle);
  for (Index k = 0; k < x.blocks(); ++k) submit({}, Trsm<T>{Side::right, {.op = Op::adjoint}}, triangle, x[k]);
  return triangle;
}

template <class T> TripletStart<T> PowerStart<T>::finish() {
  while (start_.passes < wanted_passes_) take_pass();
  start_.is_converged = has_falling_spectrum();
  return norms_of(start_.block).largest < 2 ? start_ : TripletStart<T>{.passes = start_.passes};
}

#define INSTANTIATE(T) template class PowerStart<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

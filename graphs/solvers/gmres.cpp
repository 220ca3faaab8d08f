#include "graphs/krylov/arnoldi.hpp"
#include "graphs/solvers/iterations.hpp"
#include "tasks/job.hpp"

namespace starla::core {
namespace {

/// min ‖length·e₁ − H·y‖ for a Hessenberg H that grows by columns, by Givens rotations.
class LeastSquares {
 public:
  explicit LeastSquares(double length) : right_{length} {}

  Index size() const { return std::ssize(columns_); }
  double residual() const { return std::abs(right_.back()); }

  /// It refuses a column that adds nothing above `noise`.
  bool add(Numbers column, double noise) {
    const auto rotate = [](const std::pair<Number, Number>& by, Number& upper, Number& lower) {
      const Number old = std::exchange(upper, std::conj(by.first) * upper + std::conj(by.second) * lower);
      lower = by.first * lower - by.second * old;
    };
    const Index j = size();
    for (Index i = 0; i < j; ++i) rotate(rotations_[i], column[i], column[i + 1]);
    const double length = std::hypot(std::abs(column[j]), std::abs(column[j + 1]));
    if (length <= noise) return false;
    rotate(rotations_.emplace_back(column[j] / length, column[j + 1] / length), column[j], column[j + 1]);
    right_.emplace_back();
    rotate(rotations_.back(), right_[j], right_[j + 1]);
    columns_.push_back(std::move(column));
    return true;
  }

  Numbers solution() const {
    Numbers y(right_.begin(), right_.end() - 1);
    for (Index j = size() - 1; j >= 0; --j) {
      y[j] /= columns_[j][j];
      for (Index i = 0; i < j; ++i) y[i] -= columns_[j][i] * y[j];
    }
    return y;
  }

 private:
  std::vector<Numbers> columns_;
  std::vector<std::pair<Number, Number>> rotations_;
  Numbers right_;
};

}  // namespace

template <class T>
Outcome gmres(const Operator<T>& a, const Operator<T>& preconditioner, const Vectors<T>& b, const Vectors<T>& x,
              Limits limits) {
  constexpr Index between_looks = 8;
  const Index n = a.rows();
  const Index most_entries = std::min(Index{1} << 24, job().capacity().host_memory / 64);
  const Index steps = std::min({n, limits.iterations, std::clamp<Index>(most_entries / n, 40, 2000)});
  Arnoldi<T> process(n, block_rows_for(a, steps + 1), steps, 0);
  const Apply<T> apply = [&](const Vectors<T>& from, const Vectors<T>& to) {
    a.apply({}, times(preconditioner, from), to);
  };
  const Vectors<T> r = process.basis().another(1);
  copy(b, r);
  clear(x);
  const auto size = static_cast<double>(norms_of(b).squares.root());
  Outcome outcome{0, size > 0 ? 1. : 0.};
  for (double before = INFINITY; outcome.residual > limits.tolerance && outcome.residual < 0.99 * before &&
                                 outcome.iterations < limits.iterations;) {
    add({.alpha = 1 / (outcome.residual * size)}, r, r);
    process.start(0, r);
    HostMatrix<Wide<T>> h({steps + 1, steps});
    LeastSquares problem(outcome.residual * size);
    const double enough = limits.tolerance * size;
    for (Index j = 0; j < steps && problem.residual() > enough && outcome.iterations < limits.iterations; ++j) {
      if (j % between_looks == 0) process.extend(apply, j, std::min(j + between_looks, steps), h);
      ++outcome.iterations;
      if (!problem.add(h.block(0, j, j + 2, 1).numbers(), epsilon<T> * epsilon<T>)) break;
    }
    if (problem.size() == 0) break;
    multiply({}, process.basis().columns(0, problem.size()), HostMatrix<Wide<T>>::column_of(problem.solution()), r);
    preconditioner.apply({.beta = 1}, r, x);
    if (problem.residual() <= enough) return {outcome.iterations, problem.residual() / size};
    copy(b, r);
    a.apply({.alpha = -1, .beta = 1}, x, r);
    before = std::exchange(outcome.residual, static_cast<double>(norms_of(r).squares.root()) / size);
  }
  return outcome;
}

#define INSTANTIATE(T) \
  template Outcome gmres(const Operator<T>&, const Operator<T>&, const Vectors<T>&, const Vectors<T>&, Limits);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

#include "graphs/eigs/inverse_iteration.hpp"

#include <random>

#include "graphs/functions/promotion.hpp"
#include "graphs/operators/direct.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/solvers/sparse_direct.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

using Widest = Complex<double>;

/// A shift lies so near to its value that only FP64 can tell them apart, and it may be complex.
template <class T> OperatorPtr<Widest> widest(const OperatorPtr<T>& a) {
  if constexpr (std::is_same_v<T, Widest>)
    return a;
  else if constexpr (std::is_same_v<T, float>)
    return a ? promoted<Widest>(promoted<double>(a)) : nullptr;
  else
    return a ? promoted<Widest>(a) : nullptr;
}

template <class T> class InverseIteration {
 public:
  InverseIteration(const Eigenproblem<T>& problem, Index count)
      : gauge_(problem), wide_{widest(problem.a), widest(problem.m), {}, problem.goal}, random_(problem.goal.seed) {
    const Index n = problem.a->rows();
    may_be_dense_ = has_room_for_direct(*wide_.a) && volume(n, n, n) * static_cast<double>(count) <=
                                                         static_cast<double>(tuning().inverse_iteration_work);
  }

  /// `size` is that of the value, or of its neighbours if it is near 0. It tells whether a factor was cheap.
  bool mend(Pair& pair, double size) {
    // A near shift converges at once, but a factor may refuse it as singular. The last one is slow in a cluster.
    for (const double offset : {1e-12, 1e-9, 1e-6}) {
      try {
        const OperatorPtr<Widest> shifted = wide_.shifted(pair.value + offset * size);
        std::optional<Factor<Widest>> factor = sparse_factor(shifted, {}, SparseBudget::quick);
        if (!factor && !may_be_dense_) return false;
        iterate(*(factor ? *factor : direct_factor(*shifted, {})).inverse, pair);
      } catch (const NumericalError&) {
        continue;
      }
      if (pair.has_converged()) break;
    }
    return true;
  }

 private:
  void iterate(const Operator<Widest>& inverse, Pair& pair) {
    constexpr int most_steps = 8;
    Numbers x = normalised(pair.vector());
    // Errors may have swamped the vector altogether.
    for (Number& entry : x) entry += 1e-3 * std::uniform_real_distribution(-1.0, 1.0)(random_) / std::sqrt(x.size());
    for (int step = 0; step < most_steps && !(step > 1 && pair.has_converged()); ++step) {
      x = normalised(times(inverse, wide_.m ? times(*wide_.m, x) : x));
      if (!std::isfinite(length_of(x))) return;
      Pair better = gauge_(pair.value, x);
      better.error = pair.error;
      if (better.residual * pair.bound < pair.residual * better.bound) pair = std::move(better);
    }
  }

  Gauge<T> gauge_;
  Eigenproblem<Widest> wide_;
  std::mt19937_64 random_;
  bool may_be_dense_;
};

}  // namespace

template <class T> void mend_by_inverse_iteration(const Eigenproblem<T>& problem, EigenOutcome<T>& outcome) {
  std::vector<Pair>& pairs = outcome.pairs;
  const Index count = std::ssize(pairs) - std::ranges::count_if(pairs, &Pair::has_converged);
  if (count == 0 || problem.a->rows() > tuning().inverse_iteration_order) return;
  double largest = 0;
  for (const Pair& pair : pairs) largest = std::max(largest, std::abs(pair.value));
  if (largest == 0) largest = static_cast<double>(typical_gain(*problem.a, problem.goal.seed)) / pairs[0].weight;
  InverseIteration<T> iteration(problem, count);
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    Pair& pair = pairs[k];
    if (pair.has_converged()) continue;
    if (!is_complex<T> && k > 0 && pair.value.imag() < 0 && pair.value == std::conj(pairs[k - 1].value)) {
      pair = pairs[k - 1];
      pair.value = std::conj(pair.value);
      pair.vector = [partner = pairs[k - 1].vector] {
        Numbers x = partner();
        for (Number& entry : x) entry = std::conj(entry);
        return x;
      };
    } else if (!iteration.mend(pair, std::max(std::abs(pair.value), largest / 1000))) {
      return;
    }
    SolveLog::note(outcome.log.methods, "inverse-iteration");
  }
}

#define INSTANTIATE(T) template void mend_by_inverse_iteration(const Eigenproblem<T>&, EigenOutcome<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

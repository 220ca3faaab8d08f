#include <numbers>

#include "codelets/operators/dft.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/forwarding.hpp"
#include "tasks/job.hpp"
#include "tasks/submit.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

template <class T> class Transform final : public Operator<T> {
 public:
  explicit Transform(Index n) : Operator<T>({"transform", {n, n}, n}), fourier_(n) {}

 private:
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    const Index column_bytes = 2 * x.rows() * Index{sizeof(Phasor)};
    const Index most_bytes = std::min(tuning().fourier_bytes, job().capacity().gpu_tile_memory() / 32 + (1 << 20));
    const Index width = std::clamp<Index>(most_bytes / column_bytes, 1, x.cols());
    require_room({width * column_bytes + 2 * x.shape().size() * Index{sizeof(T)}});
    const Tile<Phasor> work({x.rows(), 2 * width}, 0);
    for (const Range run : cuts(x.cols(), width, width)) {
      submit({}, Dft<T>{fourier_, action.op, action.blend()}, x.columns(run.begin, run.size())[0],
             y.columns(run.begin, run.size())[0], work);
    }
  }

  Fourier fourier_;
};

/// A transform takes time in proportion to each prime factor of its length.
bool has_small_factors(Index n) {
  for (Index factor = 2; factor <= 127; ++factor) {
    while (n % factor == 0) n /= factor;
  }
  return n == 1;
}

/// A symmetric Toeplitz matrix between two chirps (Bluestein, 1970).
template <class T> OperatorPtr<T> by_chirps(Index n) {
  Numbers chirp;
  std::array<Numbers, 2> parts;
  for (Index k = 0; k < n; ++k) {
    chirp.push_back(std::polar(1.0, -std::numbers::pi * static_cast<double>(k * k % (2 * n)) / static_cast<double>(n)));
    parts[0].emplace_back(chirp[k].real());
    parts[1].emplace_back(-chirp[k].imag());
  }
  const OperatorPtr<T> side = diagonal_operator<T>(std::move(chirp));
  return product<T>(
      {side, sum<T>({toeplitz_operator<T>(parts[0]), scaled({0, 1}, toeplitz_operator<T>(parts[1]))}), side});
}

template <class T> class UnitaryFourier final : public ForwardingOperator<T> {
 public:
  explicit UnitaryFourier(const OperatorPtr<T>& transform) : ForwardingOperator<T>("fourier", transform) {}

  std::optional<Factor<T>> factor(const Request& request, Factoriser<T> /*factorise*/) const override {
    request.note("fourier");
    // From the multiplicities of the eigenvalues −1, −i and i.
    const Index n = this->rows();
    const Index quarter_turns = 2 * ((n + 2) / 4) + 3 * ((n + 1) / 4) + (n - 1) / 4;
    const Number sign = std::array<Number, 4>{1, {0, 1}, -1, {0, -1}}[quarter_turns % 4];
    return Factor<T>{adjoint(this->inner()), [sign] { return LogDeterminant{0, sign}; }};
  }
};

}  // namespace

template <class T> OperatorPtr<T> fourier_operator(Index order) {
  if (order <= 1) return scalar_operator<T>(order, 1);
  require_room_for_numbers(2 * order, "the Fourier transform");
  const OperatorPtr<T> plain = has_small_factors(order) ? std::make_shared<Transform<T>>(order) : by_chirps<T>(order);
  return std::make_shared<UnitaryFourier<T>>(scaled(1 / std::sqrt(order), plain));
}

#define INSTANTIATE(T) template OperatorPtr<T> fourier_operator(Index);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

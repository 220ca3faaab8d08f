#include "graphs/svd/polar.hpp"

#include "graphs/base/scaling.hpp"
#include "graphs/base/temporaries.hpp"
#include "graphs/blas/herk.hpp"
#include "graphs/cholesky/cholesky.hpp"
#include "graphs/svd/direct.hpp"
#include "tasks/sum.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

/// x·(a + b·x²)/(1 + c·x²), which takes [low, 1] as near to 1 as any such function can.
struct HalleyWeights {
  explicit HalleyWeights(double low) {
    const double square = low * low, d = std::cbrt(4 * (1 - square) / (square * square)), root = std::sqrt(1 + d);
    a = root + std::sqrt(8 - 4 * d + 8 * (2 - square) / (square * root)) / 2;
    b = (a - 1) * (a - 1) / 4;
    c = a + b - 1;
  }

  double operator()(double x) const { return x * (a + b * x * x) / (1 + c * x * x); }

  double a, b, c;
};

/// The dynamically weighted Halley iteration (Nakatsukasa, Bai and Gygi, 2010) by Cholesky factors in FP64, and then
/// Newton–Schulz steps. A step errs by c·ε, so c stays within what the precision of the data allows.
template <class W> class Qdwh {
 public:
  /// X is not wide, and becomes its polar factor.
  Qdwh(Matrix<W> x, double precision)
      : x_(std::move(x)),
        spare_(Matrix<W>::temporary(x_.shape(), x_.tile_size())),
        gram_(temporary_for_products<W>({x_.cols(), x_.cols()})),
        precision_(precision) {}

  /// It gives nothing for a matrix that is too near to a singular one.
  std::optional<Matrix<W>> run(std::uint64_t seed) {
    constexpr int most_steps = 16;
    lower_gram(1, x_, gram_);
    fill_triangle(gram_, Part::hermitian);
    const auto [smallest, largest] = estimate_range(seed);
    double low = smallest / largest;
    if (!(low > std::sqrt(epsilon<W>))) return std::nullopt;
    for (int step = 0; step < most_steps; ++step) {
      if (step > 0) {
        const double loss = form_loss();
        if (loss < 0.25) {
          newton_schulz_step();
          if (loss * loss <= precision_ * std::sqrt(x_.cols())) return x_;
          continue;
        }
      }
      // c is about 1.6·low^(−4/3).
      const HalleyWeights weights(std::clamp(low, std::pow(50 * precision_ / epsilon<W>, -0.75), 0.99));
      halley_step(weights, step == 0 ? 1 / largest : 1, step == 0 ? 0 : 1);
      low = weights(low);
    }
    return std::nullopt;
  }

 private:
  /// Of the singular values, by a few steps of power iteration with the Gram matrix and its inverse. Both have a
  /// margin, since the estimates lie inside the range.
  std::pair<double, double> estimate_range(std::uint64_t seed) const {
    const Matrix<W> l = temporary_copy<W>(gram_);
    const auto pivots = potrf(l);
    if (read_sum(pivots).first_failure != DiagonalStatistics::none) return {0, 1};
    const auto growth_under = [&](int steps, auto step) {
      Probes<W> z = random_probes<W>(l.rows(), l.tile_size(), seed);
      for (int k = 1; k < steps; ++k) z = step(z);
      const double before = probed_norm(z);
      return probed_norm(step(z)) / before;
    };
    const double scale = reciprocal_scale(norms_of(gram_).squares.root());
    const double high = growth_under(5, [&](const Probes<W>& z) { return multiply(gram_, {}, scale, z); }) / scale;
    const double inverse = growth_under(2, [&](const Probes<W>& z) {
      potrs(l, z);
      return z;
    });
    return {0.7 / std::sqrt(inverse), 1.1 * std::sqrt(high)};
  }

  /// The Gram matrix := Xᴴ·X − I, whose Frobenius norm this gives.
  double form_loss() const {
    lower_gram(1, x_, gram_);
    shift(gram_, -1);
    fill_triangle(gram_, Part::hermitian);
    return static_cast<double>(norms_of(gram_).squares.root());
  }

  /// For scale·X. The Gram matrix lacks `shifted` times I.
  void halley_step(const HalleyWeights& weights, double scale, double shifted) const {
    const double c = weights.c * scale * scale;
    shift(gram_, shifted + 1 / c);
    potrf(gram_);
    copy(x_, spare_);
    trsm(Side::right, {.op = Op::adjoint}, gram_, spare_);
    trsm(Side::right, {}, gram_, spare_);
    add({scale * (weights.a - weights.b / weights.c) / c, scale * weights.b / weights.c}, spare_, x_);
  }

  void newton_schulz_step() const {
    copy(x_, spare_);
    gemm<W>({.alpha = -0.5}, spare_, gram_, x_);
  }

  Matrix<W> x_, spare_, gram_;
  double precision_;
};

template <class T> const char* polar_by_svd(const Matrix<T>& a, long double norm, const Matrix<T>& u) {
  const Matrix<T> work = copy_as<T>(a, svd_vectors_tiling);
  const Index order = std::min(a.rows(), a.cols());
  const Factors<T> factors{{{a.rows(), order}, work.tile_size()}, {{order, a.cols()}, work.tile_size()}};
  DirectSvd<T> svd(work, {.count = order, .wants_vectors = true, .may_choose = true});
  svd.run(norm, &factors);
  gemm<T>({.beta = 0}, factors.u, factors.vt, u);
  return "svd";
}

}  // namespace

template <class T>
const char* polar(const Matrix<T>& a, long double norm, const Matrix<T>& u, const Matrix<T>& p, std::uint64_t seed) {
  using W = Wide<T>;
  if (a.bytes() == 0) return "svd";
  const int exponent = scale_into_range(a, norm);
  const Op op = op_to_make_tall(a.shape());
  const auto [rows, cols] = a.shape().under(op);
  const Index bytes = 4 * (rows + cols) * cols * Index{sizeof(W)};
  const bool has_room = bytes <= room_for_temporaries() && fits({0, bytes});
  std::optional<Matrix<W>> factor;
  if (cols >= tuning().least_qdwh_order && has_room) factor = Qdwh<W>(temporary_copy<W>(a, op), epsilon<T>).run(seed);
  if (factor) copy(*factor, u, op);
  const char* const method = factor ? "qdwh" : polar_by_svd(a, std::ldexp(norm, exponent), u);
  gemm<T>({.op_a = Op::adjoint, .beta = 0}, u, a, p);
  const Matrix<T> adjoint = Matrix<T>::temporary(p.shape(), p.tile_size());
  copy(p, adjoint, Op::adjoint);
  add({0.5, 0.5}, adjoint, p);
  fill_triangle(p, Part::hermitian);
  if (exponent != 0) p.for_each_index([&](Index i, Index j) { submit({}, Rescale<T>(-exponent), p(i, j)); });
  return method;
}

#define INSTANTIATE(T) \
  template const char* polar(const Matrix<T>&, long double, const Matrix<T>&, const Matrix<T>&, std::uint64_t);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

#include "graphs/factors/mixed_precision.hpp"

#include "graphs/base/diagonal.hpp"
#include "graphs/base/hermitian.hpp"
#include "graphs/blas/gemm.hpp"
#include "graphs/factors/cholesky_factor.hpp"
#include "graphs/factors/gcr.hpp"
#include "graphs/factors/general_factor.hpp"
#include "graphs/factors/refinement.hpp"

namespace starla::core {
namespace {

template <class T> using InFp32 = std::conditional_t<is_complex<T>, Complex<float>, float>;

/// A factor in FP32 of a matrix with entries of type T.
template <class T> struct Fp32Factor {
  const char* method;
  Matrix<InFp32<T>> packed;
  std::array<Triangle, 2> triangles;  ///< in the order in which a solve meets them
  Scales row_sizes;
  // Only an LU has these, and only an LU has factored equilibrated rows.
  std::optional<Tile<int>> sources = {};
  Matrix<T> column_scales = {};

  /// R := the solutions for R, in the precision of `entries`, which are `packed` or a copy of it.
  template <class S> void solve(const Matrix<S>& entries, const Matrix<T>& r) const {
    if (sources) scale(Side::left, reciprocals(row_sizes), r, r);
    const Scales units = unit_scales<T>(ColumnNorms(r).get());  // or the residuals would underflow in FP32
    scale(Side::right, units, r, r);
    const auto steps = Matrix<S>::temporary(r.shape(), r.tile_size());
    copy(r, steps);
    if (sources) permute_rows(*sources, steps, steps);
    for (const Triangle triangle : triangles) rough_trsv(triangle, entries, steps);
    copy(steps, r);
    scale(Side::right, reciprocals(units), r, r);
    if (sources) scale(Side::left, column_scales, r, r);
  }
};

template <class T> std::optional<Fp32Factor<T>> fp32_cholesky(const Matrix<T>& a, std::uint64_t seed) {
  CholeskyFactor<InFp32<T>> factor(copy_as<InFp32<T>>(a), seed);
  factor.start();
  factor.start_estimate();
  job().wait();
  if (factor.failed_pivot() || factor.is_lost_in_rounding()) return std::nullopt;
  Scales sizes;
  for (const Number entry : factor.diagonal()) sizes.push_back(std::sqrt(entry.real()));
  return Fp32Factor<T>{"cholesky", factor.lower(), {{{}, {.op = Op::adjoint}}}, std::move(sizes)};
}

template <class T> std::optional<Fp32Factor<T>> fp32_lu(const Matrix<T>& a, std::uint64_t seed) {
  const Matrix<InFp32<T>> packed = copy_as<InFp32<T>>(a);
  const LuFactor lu(packed, packed, seed, {RowScaling(packed, FactorOptions().tolerated_ratio)});
  // Refinement converges with an exact factor of any matrix, such as a triangular one that needs a warning in FP64.
  if (lu.quality().has_grown || is_nearly_singular<T>(lu.quality().rcond / 1024)) return std::nullopt;
  return Fp32Factor<T>{"lu",
                       packed,
                       lu_triangles(Op::none),
                       reciprocals(lu.row_scales_on_host()),
                       lu.sources(),
                       copy_as<T>(lu.column_scales())};
}

template <class T> bool is_for_cholesky(const Matrix<T>& a, const SymmetryNorms& found) {
  return is_safely_hermitian<T>(found) &&
         std::ranges::all_of(diagonal_of(a), [](Number entry) { return entry.real() > 0; });
}

/// Refines the solutions for B, and beside them that for a random probe. A singular system that has solutions would
/// converge unnoticed, but the probe lies outside the range of a singular matrix.
template <class T> class MixedRefinement {
 public:
  MixedRefinement(const Matrix<T>& a, const Fp32Factor<T>& factor, const Matrix<T>& b, std::uint64_t seed)
      : a_(a),
        factor_(factor),
        b_(b),
        sides_({b.rows(), b.cols() + 1}, b.tile_size()),
        x_(sides_.shape(), b.tile_size()),
        residuals_(sides_.shape(), b.tile_size()),
        probe_({b.rows(), 1}, b.tile_size()) {
    fill_random(probe_, ~seed);
    scale(Side::left, factor.row_sizes, as_matrix(probe_), as_matrix(probe_));
    copy(b, sides_.corner(b.shape()));
    copy(probe_, sides_, b.cols());
    copy(sides_, residuals_);
  }

  std::optional<Accuracy> run() {
    const double level = rounding_level<T>(a_.rows());
    // More steps than this gain allows would cost about as much as the factor saves.
    constexpr double least_gain = 16;
    const Accuracy first = correct();
    if (needs_acceleration()) copy(factor_.packed, widened_.emplace(a_.shape(), a_.tile_size()));
    bool is_slow = false;
    const Refinement how{[&](const Accuracy& now) { return is_slow || now.componentwise <= 2 * epsilon<T>; },
                         [&](const Accuracy& before) {
                           const Accuracy next = improve(before);
                           // While the zeros of a solution shrink, so do the terms by which each row is judged.
                           is_slow = least_gain * next.componentwise > before.componentwise &&
                                     least_gain * next.backward_error > before.backward_error;
                           return next;
                         }};
    Accuracy reached = refine(x_, first, how);
    // Columns that are judged together can hide each other's small rows, which a factor in FP64 would get right.
    if (judged_groups(b_) < b_.cols() && reached.componentwise <= level) {
      form_residuals();
      reached = improve(reached);
    }
    // What a singular matrix leaves of the probe is a standard normal number, which is seldom this small.
    constexpr double chance = 1e-5;
    // Easy right sides, such as columns of A, are solved in fewer steps than the probe.
    for (double before = INFINITY; reached.componentwise <= level; reached = improve(reached)) {
      const double left = probe_residual();
      if (left <= chance) return reached;
      if (!(least_gain * left < std::exchange(before, left))) break;
    }
    return std::nullopt;
  }

  Matrix<T> solution() const { return x_.corner(b_.shape()); }

 private:
  void form_residuals() const {
    copy(sides_, residuals_);
    gemm({.alpha = -1}, a_, x_, residuals_);
  }

  /// Whether plain steps would be slow, and there is room for what accelerate() keeps.
  bool needs_acceleration() const {
    constexpr double good_gain = 1000;
    return sides_.cols() <= std::min(a_.rows() / 16, b_.tile_size()) &&
           3 * a_.bytes() <= room_for_temporaries() * job().ranks().count() &&
           good_gain * probe_residual() > std::sqrt(a_.rows());
  }

  /// Plain steps gain little along the few smallest singular values, which a Krylov method removes. For that the factor
  /// must act in the same way each time, so its solves are in FP64 (Carson and Higham, 2018). The residuals are those
  /// of equilibrated rows.
  Accuracy accelerate(const Accuracy& now) const {
    const Vectors<T> r(x_.shape(), x_.tile_size()), change = r.another();
    scale(Side::left, reciprocals(factor_.row_sizes), residuals_, as_matrix(r));
    const Scales units = unit_scales<T>(ColumnNorms(as_matrix(r)).get());
    scale(Side::right, units, as_matrix(r), as_matrix(r));
    clear(change);
    const SearchDirections<T> directions = [&](const Vectors<T>& left, const Vectors<T>& z, const Vectors<T>& w) {
      scale(Side::left, factor_.row_sizes, as_matrix(left), as_matrix(z));
      factor_.solve(*widened_, as_matrix(z));
      gemm({.beta = 0}, a_, as_matrix(z), as_matrix(w));
      scale(Side::left, reciprocals(factor_.row_sizes), as_matrix(w), as_matrix(w));
    };
    const double wanted = std::clamp(epsilon<T> / now.componentwise / 4, 1e-13, 1e-2);
    if (!shrink_residuals(directions, wanted, change, r)) return now;
    scale(Side::right, reciprocals(units), as_matrix(change), as_matrix(change));
    add({1, 1}, as_matrix(change), x_);
    return judge();
  }

  Accuracy improve(const Accuracy& now) const { return widened_ ? accelerate(now) : correct(); }

  /// Adds the solutions for the residuals to X, and judges the sum.
  Accuracy correct() const {
    factor_.solve(factor_.packed, residuals_);
    add({1, 1}, residuals_, x_);
    return judge();
  }

  Accuracy judge() const {
    form_residuals();
    const EquationTerms<T> terms(magnitudes_of(a_), factor_.column_scales, solution(), judged_groups(b_));
    return terms.judge(b_, residuals_.corner(b_.shape())).get();
  }

  double probe_residual() const {
    copy(residuals_, probe_, b_.cols());
    scale(Side::left, reciprocals(factor_.row_sizes), as_matrix(probe_), as_matrix(probe_));
    return column_norms(probe_).front();
  }

  const Matrix<T>& a_;
  const Fp32Factor<T>& factor_;
  const Matrix<T>& b_;
  Matrix<T> sides_, x_, residuals_;  ///< each has the probe's as its last column
  Vectors<T> probe_;
  std::optional<Matrix<T>> widened_;  ///< the factor, if the steps are accelerated
};

/// Whether the singular values fall so fast that refinement would fail. Each of A's leading columns lies at some
/// distance from the span of the earlier ones, and the fall of those distances shows that of the singular values.
/// A wrong guess costs only time.
template <class T> bool seems_ill_conditioned(const Matrix<T>& a, std::uint64_t seed) {
  const Index count = a.rows() / 16, window = count / 8;
  if (window == 0) return false;
  const Matrix<T> gram({count, count}, a.tile_size());
  hermitian_product<T>({.op_a = Op::adjoint, .beta = 0}, a.corner({a.rows(), count}), gram);
  CholeskyFactor<T> factor(gram, seed);
  factor.start();
  const Numbers squares = factor.diagonal(), distances = diagonal_of(gram);
  if (factor.failed_pivot()) return true;
  const auto mean_log = [&](Index first) {
    double sum = 0;
    for (Index k = first; k < first + window; ++k) sum += std::log(distances[k].real() / std::sqrt(squares[k].real()));
    return sum / static_cast<double>(window);
  };
  constexpr double most_fall = 1.25;  // as for values that fall geometrically over six digits
  return mean_log((count - window) / 2) - mean_log(count - window) > std::log(most_fall);
}

/// The predicted time of a solve in mixed precision, in percent of that in FP64. The prediction is for Cholesky, which
/// gains less than LU.
double predicted_percent(Shape b, Index element_bytes) {
  const GpuRates& gpu = job().capacity().gpu_rates;
  const auto gpus = static_cast<double>(all_gpus());
  const double flops_each = element_bytes > Index{sizeof(double)} ? 8 : 2;  // of one multiply-add
  const double factor = flops_each * volume(b.rows, b.rows, b.rows) / 6 / gpus;
  const double product = flops_each * volume(b.rows, b.rows, b.cols) / gpus;
  const double bytes = volume(b.rows, b.rows, element_bytes);
  const double pass =
      bytes / gpus / (2 * bytes <= static_cast<double>(room_on_gpus()) ? gpu.bandwidth : gpu.bus_bandwidth);
  // A step reads A twice and the factor once, and waits twice for a chain of small tasks.
  constexpr double usual_steps = 4, passes = 2.5, latency = 1e-3;
  const double step = latency + passes * pass + product / gpu.flops64 + product / gpu.flops32;
  // Tensor cores speed up the updates of the factor, but not its chain of panels.
  constexpr double seconds_per_column = 2e-6;
  const double chain = seconds_per_column * static_cast<double>(b.rows);
  const double in_fp32 = std::max(factor / (gpu.split_speedup * gpu.flops32), chain);
  return 100 * (in_fp32 + usual_steps * step) / std::max((factor + product) / gpu.flops64, chain);
}

}  // namespace

// The budget must hold A, its copy in FP32, the panels of an LU, and the copies of the right sides.
bool allows_mixed_precision(Shape b, Index element_bytes) {
  const double bytes = volume(b.rows, 3 * b.rows + 8 * b.cols, element_bytes);
  return b.size() > 0 && bytes <= volume(job().capacity().host_memory, job().ranks().count());
}

// The FP32 of CPUs is only twice as fast, so a matrix that refinement cannot solve would take them half as long again.
bool gains_by_mixed_precision(Shape b, Index element_bytes) {
  if (!has_full_gpus() || !allows_mixed_precision(b, element_bytes)) return false;
  return predicted_percent(b, element_bytes) < static_cast<double>(tuning().mixed_precision_percent);
}

template <class T> bool is_worth_an_attempt(const Matrix<T>& a, Shape b, std::uint64_t seed) {
  return predicted_percent(b, sizeof(T)) <= static_cast<double>(tuning().mixed_forecast_percent) ||
         !seems_ill_conditioned(a, seed);
}

template <class T>
std::optional<MixedOutcome> solve_in_mixed_precision(const Matrix<T>& a, const SymmetryNorms& found, DenseMethod method,
                                                     const Matrix<T>& b, const Matrix<T>& x, std::uint64_t seed) {
  // The products of entries must stay within the range of FP32.
  if (!(found.entries.largest > 0x1p-60 && found.entries.largest < 0x1p60)) return std::nullopt;
  const bool takes_cholesky = method == DenseMethod::automatic && is_for_cholesky(a, found);
  const std::optional<Fp32Factor<T>> factor = takes_cholesky ? fp32_cholesky(a, seed) : fp32_lu(a, seed);
  if (!factor) return std::nullopt;
  MixedRefinement<T> refinement(a, *factor, b, seed);
  const std::optional<Accuracy> reached = refinement.run();
  if (!reached) return std::nullopt;
  copy(refinement.solution(), x);
  return MixedOutcome{factor->method, *reached};
}

#define INSTANTIATE(T)                                                                                               \
  template bool is_worth_an_attempt(const Matrix<T>&, Shape, std::uint64_t);                                         \
  template std::optional<MixedOutcome> solve_in_mixed_precision(const Matrix<T>&, const SymmetryNorms&, DenseMethod, \
                                                                const Matrix<T>&, const Matrix<T>&, std::uint64_t);
INSTANTIATE(double)
INSTANTIATE(Complex<double>)

}  // namespace starla::core

#include "graphs/functions/dense_functions.hpp"

#include "codelets/spectral/funm.hpp"
#include "graphs/eigh/eigh.hpp"
#include "graphs/eigh/graded.hpp"
#include "graphs/functions/resolvents.hpp"
#include "graphs/functions/semidefinite.hpp"
#include "graphs/functions/square_matrices.hpp"
#include "graphs/functions/squaring.hpp"
#include "graphs/functions/symmetry.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/solvers/factorise.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

Numbers numbers_of(const std::vector<long double>& values) {
  Numbers all;
  for (const long double value : values) all.emplace_back(static_cast<double>(value));
  return all;
}

/// For each eigenvector, the mean of these scales of the rows, weighted by the squares of its entries.
template <class W> Lengths scales_met(const Matrix<W>& vectors, const Lengths& scales) {
  Scales roots;
  for (const long double size : scales) roots.push_back(static_cast<double>(std::sqrt(size)));
  const Matrix<W> weighted(vectors.shape(), vectors.tile_size());
  scale(Side::left, roots, vectors, weighted);
  Lengths met = ColumnNorms(weighted).get();
  for (long double& length : met) length *= length;
  return met;
}

template <class T> class DenseFunction {
 public:
  DenseFunction(const MatrixFunction& f, const OperatorPtr<T>& a, bool is_hermitian, bool wants_fp64)
      : f_(f), operator_(a), is_hermitian_(is_hermitian), wants_fp64_(wants_fp64 && !is_wide<T>) {
    read_entries();
    if (is_hermitian && !a->is_hermitian()) is_hermitian_ = stays_hermitian(f, a_);
  }

  FunctionForm<T> compute() {
    if (f_.is_whole_power()) return whole_power();
    if (f_.kind == MatrixFunction::Kind::exp) return exponential_function();
    if (std::optional<FunctionForm<T>> form = by_series()) return *form;
    return is_hermitian_ ? by_eigenpairs() : by_schur_form();
  }

 private:
  using W = Wide<T>;

  void read_entries() {
    a_ = dense_form(*operator_, is_hermitian_ && !f_.is_by_squaring() ? eigh_tiling : nullptr);
    require_finite_product(norms_of(a_));
  }

  template <class U> FunctionForm<T> stored(const char* method, const Matrix<U>& result, double error = 0) const {
    const Matrix<T> entries = in_type<T>(result);
    if (!std::isfinite(norms_of(entries).largest)) throw NumericalError(f_.name() + " overflows");
    FunctionForm<T> form{method, dense_operator(entries, Kind::general)};
    if (error > std::sqrt(epsilon<T>)) form.warning = ill_conditioned_function(f_, error);
    return form;
  }
  template <class U> FunctionForm<T> stored(const char* method, const Squared<U>& result) const {
    return stored(method, result.matrix, result.error);
  }

  template <class U> FunctionForm<T> from_pairs(const Matrix<U>& vectors, Numbers values) const {
    return spectral_form(f_, "eigh", dense_operator(in_type<T>(vectors), Kind::general), std::move(values));
  }

  /// For a factor that reads both triangles, which Cholesky's does not.
  Request general_request() const { return {.solver = acts_hermitian(*operator_, 0) ? Solver::lu : Solver::automatic}; }
  template <class U> static Factor<U> factor_of(const Matrix<U>& a, const Request& request) {
    return factorise(dense_operator(a, Kind::general), request);
  }

  /// A or A⁻¹. The type of the given entries decides whether A is singular.
  template <class U> Matrix<U> base_of_power(const Request& request) const {
    if (f_.exponent > 0) return in_type<U>(a_);
    const Factor<T> factor = factor_of(a_, request);
    if constexpr (std::is_same_v<U, T>)
      return dense_form(*factor.inverse);
    else
      return dense_form(*factor_of(copy_as<U>(a_), general_request()).inverse);
  }

  FunctionForm<T> whole_power() const {
    const Request request = general_request();
    const double count = std::abs(f_.exponent);
    if (count == 0) return {"squaring", scalar_operator<T>(a_.rows(), 1)};
    FunctionForm<T> form = f_.is_high_power() || wants_fp64_
                               ? stored("squaring", high_power(base_of_power<W>(request), count))
                               : stored("squaring", low_power(base_of_power<T>(request), count));
    if (!request.log->warnings.empty()) form.warning = request.log->warnings.front();
    return form;
  }

  /// An eigensolver errs by ε·‖A‖ in each exponent, and spreads the error of the largest exponential over all entries.
  /// So it serves only a matrix of small norm, whose exponential has no small row and is not near a multiple of I.
  std::optional<FunctionForm<T>> exponential_by_eigenpairs() const {
    constexpr double largest_norm = 32, largest_gap = 6;
    const Numbers diagonal = diagonal_of(a_);
    if (largest_magnitude(diagonal) > largest_norm || has_unlike_scales(f_, diagonal)) return std::nullopt;
    const Matrix<T> copied(a_.shape(), eigh_tiling(a_.shape(), sizeof(T), {}));
    copy(a_, copied);
    const LargestEigenpairs<T> pairs(copied, a_.rows());
    const Numbers values = numbers_of(pairs.values);
    const Number lowest = std::ranges::min(diagonal, {}, [](Number entry) { return entry.real(); });
    if (largest_magnitude(values) > largest_norm || (values.back() - lowest).real() > largest_gap ||
        (values.back() - values.front()).real() < series_radius)
      return std::nullopt;
    return from_pairs(pairs.vectors, images(f_, values, 0.0));
  }

  FunctionForm<T> exponential_function() {
    if (auto form = is_hermitian_ && !wants_fp64_ ? exponential_by_eigenpairs() : std::nullopt) return *form;
    // Only the power of two in a real weight goes into the entries, which that does not round.
    const auto [weight, plain] = without_weight(operator_);
    const bool is_real = weight.imag() == 0 && weight.real() != 0;
    const double t = is_real ? std::scalbn(std::abs(weight.real()), -std::ilogb(weight.real())) : 1;
    if (t != 1) a_ = dense_form(*scaled(weight / t, plain));
    constexpr auto method = "scaling-and-squaring";
    return wants_fp64_ ? stored(method, exponential(in_type<W>(a_), t)) : stored(method, exponential(a_, t));
  }

  std::optional<FunctionForm<T>> by_series() const {
    if (f_.kind == MatrixFunction::Kind::log && !wants_fp64_) {
      const std::optional<Matrix<T>> logarithm = logarithm_near_identity(a_);
      return logarithm ? std::optional(stored("series", *logarithm)) : std::nullopt;
    }
    if (f_.floor || !(f_.kind == MatrixFunction::Kind::log || f_.is_high_power())) return std::nullopt;
    const std::optional<Matrix<W>> logarithm = logarithm_near_identity(in_type<W>(a_));
    if (!logarithm || f_.kind == MatrixFunction::Kind::log)
      return logarithm ? std::optional(stored("series", *logarithm)) : std::nullopt;
    add({.alpha = f_.exponent}, *logarithm, *logarithm);
    return stored("series", exponential(*logarithm));
  }

  FunctionForm<T> by_eigenpairs() {
    const Numbers diagonal = diagonal_of(a_);
    const bool is_graded = has_unlike_scales(f_, diagonal);
    if (!is_wide<T> && !wants_fp64_ && !is_graded && a_.rows() > tuning().fp64_function_order) {
      const LargestEigenpairs<T> pairs(a_, a_.rows());
      const Numbers values = numbers_of(pairs.values);
      if (rounding_error<T>(f_, values) <= tolerated_loss * epsilon<T>)
        return from_pairs(pairs.vectors, images(f_, values, 0.0));
      read_entries();
    }
    const Matrix<W> a = in_type<W>(a_);
    if (is_graded) fill_triangle(a, Part::hermitian);
    const Lengths scales = is_graded ? row_scales(a) : magnitudes(diagonal);
    if (auto form = is_graded ? root_of_singular_graded(a, scales) : std::nullopt) return *form;
    LargestEigenpairs<W> pairs(is_graded ? copy_as<W>(a) : a, a.rows());
    if (is_graded) refine_by_levels(a, pairs.vectors, pairs.values);

    const Numbers values = numbers_of(pairs.values);
    const Lengths met = scales_met(pairs.vectors, scales);
    FunctionForm<T> form = from_pairs(pairs.vectors, images(f_, values, noise_of(values, met, diagonal, is_graded)));
    double rcond = 1;  // of the matrix with a unit diagonal, if the refinement has made its scales harmless
    const double largest = largest_magnitude(values);
    for (std::size_t k = 0; k < values.size(); ++k)
      rcond = std::min(rcond, values[k].real() / (is_graded ? static_cast<double>(met[k]) : largest));
    form.may_be_singular = rcond <= eigenvalue_noise<T>(a.rows());
    if (!f_.takes_zero() && !f_.floor && is_nearly_singular<W>(rcond)) form.warning = nearly_singular_warning(rcond);
    return form;
  }

  std::optional<FunctionForm<T>> root_of_singular_graded(const Matrix<W>& a, const Lengths& scales) const {
    // Jacobi's method is slow, so the ratio that asks for it grows with the order. The refinement copes with a small
    // one.
    const auto [least, most] = std::ranges::minmax(scales);
    const double tolerated_ratio = a.rows() > tuning().quick_schur_order ? 1e10 : volume(a.rows(), a.rows());
    if (!f_.takes_zero() || f_.floor || most < least * tolerated_ratio) return std::nullopt;
    const std::optional<PositivePairs<W>> pairs = pairs_of_singular_graded(a, scales, eigenvalue_noise<T>(a.rows()));
    if (!pairs) return std::nullopt;
    FunctionForm<T> form = from_pairs(pairs->vectors, images(f_, pairs->values, 0.0));
    form.method = "eigh+jacobi";
    form.may_be_singular = true;
    return form;
  }

  /// For A = D·H·D, rounding errors in the entries move an eigenvalue by ε times the scale that its vector meets in D².
  /// After a refinement, those of the computation do so too, times the norm of H.
  std::vector<Noise> noise_of(const Numbers& values, const Lengths& met, const Numbers& diagonal,
                              bool is_refined) const {
    const Index n = std::ssize(values);
    const double largest = largest_magnitude(values);
    long double norm_of_h = 1;
    for (Index k = 0; k < n && is_refined; ++k) norm_of_h = std::max(norm_of_h, std::abs(values[k]) / met[k]);
    // A matrix that came from a subtraction has errors at the scale of its largest entries in every row. One with a
    // diagonal entry far under those errors did not.
    const double finest = 1e-3 * epsilon<T> * largest_magnitude(diagonal);
    const bool has_exact_rows =
        std::ranges::any_of(diagonal, [&](Number entry) { return entry != 0.0 && std::abs(entry) < finest; });
    std::vector<Noise> noise;
    for (Index k = 0; k < n; ++k) {
      const double size = is_refined ? std::min(static_cast<double>(norm_of_h * met[k]), largest) : largest;
      const double of_entries = f_.takes_zero() || f_.floor ? 0 : static_cast<double>(4 * epsilon<T> * met[k]);
      noise.push_back({std::max(eigenvalue_noise<W>(n) * size, of_entries),
                       eigenvalue_noise<T>(n) * (has_exact_rows ? size : largest)});
    }
    return noise;
  }

  FunctionForm<T> by_schur_form() const {
    const Matrix<W> a = in_type<W>(a_);
    const Request request = general_request();
    Funm<W> codelet{f_, {Singularity::Verdict::singular, epsilon<T>}, {}};
    try {
      const Factor<T> factor = factor_of(a_, request);
      const bool is_regular = request.log->warnings.empty();
      codelet.singularity.verdict = is_regular ? Singularity::Verdict::regular : Singularity::Verdict::nearly_singular;
      if (is_regular)
        codelet.log_determinant = (is_wide<T> ? factor.logdet() : factor_of(a, general_request()).logdet()).value;
    } catch (const Singular&) {
      codelet.singularity.verdict = Singularity::Verdict::singular;
    }

    const Matrix<W> whole(Tile<W>(a.shape(), 0));
    const auto summary = Tile<SchurFindings>::summary(0);
    copy(a, whole);
    submit({}, codelet, whole(0, 0), summary);
    SchurFindings found;
    summary.read([&](In<SchurFindings> own) { found = own(0); });
    job().wait();

    if (!(found.value_error <= std::max(epsilon<T>, 64 * epsilon<W> * static_cast<double>(a.rows())))) {
      if (const std::optional<Matrix<W>> result = by_resolvents(f_, a)) return stored("resolvents", *result);
      if (!found.has_result()) f_.refuse("has a small eigenvalue on or near the negative axis");
    }
    copy(whole, a);
    FunctionForm<T> form = stored("schur", a, found.value_error);
    form.may_be_singular = !found.is_triangular && codelet.singularity.verdict != Singularity::Verdict::regular;
    if (is_wide<T> && !f_.takes_zero() && !found.is_triangular && !request.log->warnings.empty())
      form.warning = request.log->warnings.front();
    return form;
  }

  MatrixFunction f_;
  OperatorPtr<T> operator_;
  bool is_hermitian_, wants_fp64_;
  Matrix<T> a_;
};

}  // namespace

std::string ill_conditioned_function(const MatrixFunction& f, double error) {
  return fmt::format("{} of this matrix is ill-conditioned, and its relative error may be {:.0e}", f.name(),
                     std::min(error, 1.0));
}

template <class T>
FunctionForm<T> dense_function(const MatrixFunction& f, const OperatorPtr<T>& a, bool is_hermitian, bool wants_fp64) {
  return DenseFunction<T>(f, a, is_hermitian, wants_fp64).compute();
}

template <class T>
FunctionForm<T> spectral_form(const MatrixFunction& f, const char* method, const OperatorPtr<T>& v, Numbers values) {
  values = in_range<T>(f, std::move(values));
  return {method, product<T>({v, diagonal_operator<T>(values), adjoint(v)}), values};
}

#define INSTANTIATE(T)                                                                               \
  template FunctionForm<T> dense_function(const MatrixFunction&, const OperatorPtr<T>&, bool, bool); \
  template FunctionForm<T> spectral_form(const MatrixFunction&, const char*, const OperatorPtr<T>&, Numbers);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

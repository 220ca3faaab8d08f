#include "codelets/spectral/funm.hpp"

#include "codelets/backend/schur.hpp"
#include "codelets/base/errors.hpp"
#include "codelets/base/interrupt.hpp"
#include "codelets/base/square_sum.hpp"
#include "codelets/spectral/block_schur.hpp"

namespace starla::core {
namespace {

using SingularVerdict = Singularity::Verdict;

constexpr auto defective_zero = "has the eigenvalue 0 with too few eigenvectors";

double norm_by_columns(const SmallMatrix& a) {
  double norm = 0;
  for (Index j = 0; j < a.cols(); ++j) {
    double column = 0;
    for (Index i = 0; i < a.rows(); ++i) column += std::abs(as_number(a(i, j)));
    norm = column <= norm ? norm : column;
  }
  return norm;
}

double schur_noise(const BlockSchur::Block& block) { return 4 * epsilon<double> * block.norm; }

/// Whether rounding errors could make this real point an eigenvalue of the block. One solve finds that out, also where
/// they have split a defective eigenvalue and moved it far from there.
bool is_within_rounding(const BlockSchur& schur, const BlockSchur::Block& block, double point) {
  throw_if_interrupted();
  const In<Complex<double>> t = schur.t().view().block(block.first, block.first, block.size, block.size);
  SmallMatrix x({block.size, 1});
  for (Index j = block.size - 1; j >= 0; --j) {
    // As in LINPACK's estimator, each entry of the right-hand side has the sign that makes x grow.
    const Complex<double> entry = x(j) = quotient(x(j) + std::copysign(schur_noise(block), x(j).re), t(j, j) - point);
    if (!(abs1(entry) < 1)) return true;
    for (Index i = 0; i < j; ++i) x(i) -= t(i, j) * entry;
  }
  return false;
}

/// An ill-conditioned eigenvalue 0 moves further than the entries of its block do, but not as far as a defective one.
double reach_of_zero(const BlockSchur::Block& block, double rounding) {
  return std::pow(rounding, 2.0 / 3) * block.norm;
}

/// The magnitude up to which the eigenvalues of a block of a singular or nearly singular matrix count as zero.
double radius_of_zeros(const MatrixFunction& f, const BlockSchur& schur, const BlockSchur::Block& block,
                       const Singularity& singularity) {
  double radius = schur_noise(block);
  if (!f.takes_zero()) return radius + 4 * singularity.rounding * block.norm / std::sqrt(block.size);
  std::vector<double> sizes;
  for (Index k = block.first; k < block.first + block.size; ++k) {
    const double size = sizes.emplace_back(std::abs(schur.value(k)));
    // Noise has any phase, so a small value that is not positive shows how large the noise is.
    if (size <= reach_of_zero(block, singularity.rounding) && schur.value(k).real() < size / 2)
      radius = std::max(radius, 4 * size);
  }
  // So does a cluster under a wide gap. Without one, the values decay steadily and may all be true.
  constexpr double wide_gap = 1e4;
  std::ranges::sort(sizes);
  for (std::size_t k = 0; k + 1 < sizes.size() && sizes[k] <= reach_of_zero(block, epsilon<double>); ++k) {
    if (sizes[k + 1] > wide_gap * std::max(sizes[k], schur_noise(block)))
      return singularity.verdict == SingularVerdict::singular ? std::max(radius, sizes[k]) : radius;
  }
  return radius;
}

/// The eigenvalues that are zero, exactly or but for rounding errors.
struct ZeroEigenvalues {
  ZeroEigenvalues(const MatrixFunction& f, const BlockSchur& schur, const Singularity& singularity)
      : is_zero(schur.t().rows()) {
    for (Index k = 0; k < schur.t().rows(); ++k) is_zero[k] = schur.value(k) == 0.0;
    bool has_small_value = std::ranges::count(is_zero, true) > 0;
    if (has_small_value && !f.takes_zero()) f.refuse(Number());
    if (singularity.verdict == SingularVerdict::regular || schur.blocks().empty()) return;
    for (const BlockSchur::Block& block : schur.blocks()) {
      const double own = radius_of_zeros(f, schur, block, singularity);
      for (Index k = block.first; k < block.first + block.size; ++k) {
        has_small_value = has_small_value || std::abs(schur.value(k)) <= reach_of_zero(block, singularity.rounding);
        is_zero[k] = std::abs(schur.value(k)) <= own;
        if (is_zero[k]) radius = std::max(radius, own);
      }
    }
    const bool is_singular = singularity.verdict == SingularVerdict::singular;
    if (!f.takes_zero() && (is_singular || radius > 0)) f.refuse("is singular up to rounding errors");
    if (is_singular && !has_small_value) f.refuse(defective_zero);
  }

  std::vector<bool> is_zero;
  double radius = 0;  ///< within which they lie
};

void refuse_negative_values(const MatrixFunction& f, const BlockSchur& schur, const std::vector<bool>& is_zero) {
  for (Index k = 0; k < schur.t().rows(); ++k) {
    if (!is_zero[k] && schur.value(k).real() < 0 && schur.value(k).imag() == 0) f.refuse(schur.value(k));
  }
  for (const BlockSchur::Block& block : schur.blocks()) {
    for (Index k = block.first; k < block.first + block.size; ++k) {
      const Number value = schur.value(k);
      // The small eigenvalues of a graded block lie under its noise, and its determinant has vouched for them.
      if (is_zero[k] || std::abs(value) < 1e3 * schur_noise(block) || std::abs(value.imag()) > -value.real() / 8)
        continue;
      if (is_within_rounding(schur, block, value.real())) f.refuse(value);
    }
  }
}

SmallMatrix function_by_schur(const MatrixFunction& f, BlockSchur& schur, const Singularity& singularity) {
  const ZeroEigenvalues zeros(f, schur, singularity);
  refuse_negative_values(f, schur, zeros.is_zero);
  const Index count = std::ranges::count(zeros.is_zero, true);
  const Index regular = schur.t().rows() - count;
  if (count > 0) {
    // A root exists only if the block of the zeros is itself zero (Higham, 2008, section 1.5).
    const double noise = 1e3 * epsilon<double> * schur.move_last(zeros.is_zero) + 64 * std::sqrt(count) * zeros.radius;
    if (frobenius_norm(schur.t().view().block(regular, regular, count, count)) > noise) f.refuse(defective_zero);
  }
  return schur.transform_back(triangular_function(f, schur.t(), regular));
}

}  // namespace

SmallMatrix small_exponential(SmallMatrix a) {
  constexpr int degree = 18;
  const double norm = norm_by_columns(a);
  if (!std::isfinite(norm)) return a;
  const int squarings = norm > 1 ? std::ilogb(norm) + 1 : 0;
  a = affine(a, std::ldexp(1.0, -squarings), 0);
  SmallMatrix series = affine(a, 1.0 / degree, 1);
  for (int k = degree - 1; k > 0; --k) series = affine(a * series, 1.0 / k, 1);
  for (int k = 0; k < squarings; ++k) series = series * series;
  return series;
}

SmallMatrix small_function(const MatrixFunction& f, const SmallMatrix& a, const Singularity& singularity) {
  BlockSchur schur(a);
  return function_by_schur(f, schur, singularity);
}

template <class W> void Funm<W>::cpu(InOut<W> a, Out<SchurFindings> findings) const {
  BlockSchur schur(SmallMatrix::copy_of(View<W>(a)));
  findings(0) = {.is_triangular = schur.blocks().empty()};
  if (schur.is_graded() && log_determinant) {
    long double gap = -*log_determinant;
    long double terms = 0;
    for (Index k = 0; k < a.rows; ++k) {
      const long double logarithm = std::log(std::abs(std::complex<long double>(schur.value(k))));
      gap += logarithm;
      terms += std::isfinite(logarithm) ? std::abs(logarithm) : 0;
    }
    findings(0).value_error = static_cast<double>(std::max(std::abs(gap) - 4 * epsilon<double> * terms, 0.0L));
  }
  if (findings(0).has_result()) copy<Complex<double>, W>(Cpu{}, function_by_schur(f, schur, singularity).view(), a);
}

template struct Funm<double>;
template struct Funm<Complex<double>>;

}  // namespace starla::core

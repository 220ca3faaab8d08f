#include "tests/support/dense.hpp"

#include "tests/support/runtime.hpp"

namespace starla::test {
namespace {

/// A := H·A for a random reflection H.
void reflect(Dense& a, const Dense& v) {
  const Dense w = adjoint(v) * a;
  const double factor = 2 / (norm(v) * norm(v));
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = 0; i < a.rows; ++i) a(i, j) -= factor * v(i, 0) * w(0, j);
  }
}

}  // namespace

Dense operator*(const Dense& a, const Dense& b) {
  Dense c(a.rows, b.cols);
  for (Index j = 0; j < b.cols; ++j) {
    for (Index k = 0; k < a.cols; ++k) {
      const Number factor = b(k, j);
      const Number turned = factor * Number(0, 1);  // real factors spare the slow checks of complex products
      for (Index i = 0; i < a.rows; ++i) c(i, j) += a(i, k).real() * factor + a(i, k).imag() * turned;
    }
  }
  return c;
}

Dense operator-(const Dense& a, const Dense& b) {
  return {a.rows, a.cols, [&](Index i, Index j) { return a(i, j) - b(i, j); }};
}

Dense adjoint(const Dense& a) {
  return {a.cols, a.rows, [&](Index i, Index j) { return std::conj(a(j, i)); }};
}

Dense identity(Index n) {
  return {n, n, [](Index i, Index j) { return i == j ? 1.0 : 0.0; }};
}

double norm(const Dense& a) {
  long double sum = 0;
  for (const Number entry : a.entries) sum += std::norm(std::complex<long double>(entry));
  return static_cast<double>(std::sqrt(sum));
}

bool is_complex(Precision precision) { return precision == Precision::c128 || precision == Precision::c64; }

double epsilon(Precision precision) {
  return precision == Precision::f64 || precision == Precision::c128 ? 0x1p-52 : 0x1p-23;
}

Dense random_dense(Index rows, Index cols, Precision precision, std::mt19937& random) {
  std::normal_distribution<double> normal;
  return {rows, cols, [&](Index, Index) { return Number{normal(random), is_complex(precision) ? normal(random) : 0}; }};
}

Dense with_values(Index rows, Index cols, const std::vector<double>& values, bool hermitian, Precision precision,
                  std::mt19937& random) {
  Dense a(rows, cols, [&](Index i, Index j) { return i == j ? values[i] : 0; });
  for (int round = 0; round < 24 && !values.empty(); ++round) {
    const Dense u = random_dense(rows, 1, precision, random);
    reflect(a, u);
    a = adjoint(a);
    reflect(a, hermitian ? u : random_dense(cols, 1, precision, random));
    a = adjoint(a);
  }
  if (!hermitian) return a;
  return {rows, cols, [&](Index i, Index j) { return (a(i, j) + std::conj(a(j, i))) / 2.0; }};
}

std::vector<double> geometric(Index count, double condition) {
  std::vector<double> values(count, 1);
  for (Index k = 1; k < count; ++k)
    values[k] = std::pow(condition, -static_cast<double>(k) / static_cast<double>(count - 1));
  return values;
}

Matrix upload(const Dense& a, Precision precision, std::optional<Index> tile) {
  const MatrixOptions options{.precision = precision, .tile = tile};
  if (is_complex(precision)) return Matrix::copy_of(shared_runtime(), a.entries.data(), a.rows, a.cols, options);
  std::vector<double> reals;
  reals.reserve(a.entries.size());
  for (const Number entry : a.entries) reals.push_back(entry.real());
  return Matrix::copy_of(shared_runtime(), reals.data(), a.rows, a.cols, options);
}

testing::AssertionResult within_rounding(double error, double scale, Index n, Precision precision) {
  const auto order = static_cast<double>(std::max<Index>(n, 1));
  const double growth = epsilon(precision) > 1e-10 && n > 1000 ? std::sqrt(order) : order;
  const double ratio = error == 0 ? 0 : error / scale / (growth * epsilon(precision));
  return (ratio < 30 ? testing::AssertionSuccess() : testing::AssertionFailure()) << "the scaled residual is " << ratio;
}

}  // namespace starla::test

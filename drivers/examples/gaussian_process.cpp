// Gaussian-process regression with a Gaussian kernel. The kernel matrix is formed only if it is small.
//
//   starla-gaussian-process POINTS VALUES QUERIES LENGTH NOISE
//
// It prints the log marginal likelihood with its standard error, then the mean and the variance at each query.
#include <cmath>
#include <cstdio>
#include <numbers>
#include <starla/starla.hpp>

using starla::Matrix;
using starla::Operator;

int main(int count, char** words) try {
  if (count != 6) throw std::invalid_argument("usage: starla-gaussian-process POINTS VALUES QUERIES LENGTH NOISE");
  const starla::Runtime runtime;
  const Matrix points = Matrix::load(runtime, words[1]);
  const Matrix values = Matrix::load(runtime, words[2]);
  const Matrix queries = Matrix::load(runtime, words[3]);
  const starla::Covariance covariance{.length = std::stod(words[4])};

  const Operator k = Operator::kernel(points, covariance) +
                     std::stod(words[5]) * Operator::identity(runtime, points.rows(), points.precision());
  const Operator cross = Operator::kernel(queries, points, covariance);
  const Operator k_inverse = inv(k);

  const Matrix weights = k_inverse.apply(values).matrix;
  const std::vector<double> means = cross.apply(weights).matrix.entries<double>();
  const starla::Diagonal explained = diag(cross * k_inverse * adjoint(cross), 0, {.method = starla::Estimator::exact});

  const starla::LogDeterminant volume = logdet(k);
  const double fit = gemm(values, weights, {.adjoint_a = true}).matrix.entries<double>().at(0);
  const double likelihood =
      -(fit + volume.value + static_cast<double>(points.rows()) * std::log(2 * std::numbers::pi)) / 2;

  if (runtime.rank() > 0) return 0;
  std::printf("%.12g %.3g\n", likelihood, volume.standard_error / 2);
  for (std::int64_t query = 0; query < queries.rows(); ++query)
    std::printf("%.12g %.12g\n", means[query], 1 - explained.values[query].real());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

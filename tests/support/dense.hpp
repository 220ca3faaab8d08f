// Reference arithmetic in FP64, with no graph and no BLAS.
#pragma once

#include <gtest/gtest.h>

#include <complex>
#include <random>
#include <vector>

#include "starla/starla.hpp"

namespace starla::test {

using Index = std::int64_t;
using Number = std::complex<double>;

struct Dense {
  Dense(Index height, Index width) : rows(height), cols(width), entries(height * width) {}
  template <class F> Dense(Index height, Index width, const F& entry) : Dense(height, width) {
    for (Index k = 0; k < rows * cols; ++k) entries[k] = entry(k % rows, k / rows);
  }
  explicit Dense(const Matrix& a) : rows(a.rows()), cols(a.cols()), entries(a.entries<Number>()) {}

  Number& operator()(Index i, Index j) { return entries[i + j * rows]; }
  Number operator()(Index i, Index j) const { return entries[i + j * rows]; }

  Index rows, cols;
  std::vector<Number> entries;
};

Dense operator*(const Dense& a, const Dense& b);
Dense operator-(const Dense& a, const Dense& b);
Dense adjoint(const Dense& a);
Dense identity(Index n);
/// Frobenius.
double norm(const Dense& a);

bool is_complex(Precision precision);
double epsilon(Precision precision);

Dense random_dense(Index rows, Index cols, Precision precision, std::mt19937& random);
/// U·diag(values)·Vᴴ with random U and V, which are the same if `hermitian`.
Dense with_values(Index rows, Index cols, const std::vector<double>& values, bool hermitian, Precision precision,
                  std::mt19937& random);
/// From 1 down to 1/condition.
std::vector<double> geometric(Index count, double condition);

Matrix upload(const Dense& a, Precision precision, std::optional<Index> tile = {});

/// Whether error / (n·ε·scale) is finite and under 30. FP32 above n = 1000 has √n for n.
testing::AssertionResult within_rounding(double error, double scale, Index n, Precision precision);

}  // namespace starla::test

// Test matrices whose entries are functions of their position alone.
#pragma once

#include <numbers>

#include "codelets/base/random.hpp"

namespace starla::core {

struct Formula {
  enum class Kind { normal, spd, spectrum, kms, minij, grid };

  Kind kind = Kind::normal;
  Shape shape;
  std::uint64_t seed = 0;
  double parameter = 0;          ///< cond or rho
  Index extents[3] = {0, 0, 0};  ///< of a grid; 0 for a dimension that it lacks

  template <bool complex> STARLA_HD Complex<double> entry(Index i, Index j) const {
    switch (kind) {
      case Kind::normal: return normal<complex>(i, j);
      case Kind::spd: return positive_definite<complex>(i, j);
      case Kind::spectrum: return phase<complex>(1, i) * phase<complex>(2, j) * with_spectrum(i, j);
      case Kind::kms: return std::pow(parameter, static_cast<double>(i > j ? i - j : j - i));
      case Kind::minij: return static_cast<double>((i < j ? i : j) + 1);
      case Kind::grid: return grid_laplacian(i, j);
    }
    return 0;
  }

 private:
  static constexpr double pi = std::numbers::pi;

  template <bool complex> STARLA_HD Complex<double> normal(Index i, Index j) const {
    const UniformPair u = uniform_pair(seed, 0, i, j);
    const double radius = std::sqrt((complex ? -1 : -2) * std::log(u.first));
    return {radius * std::cos(2 * pi * u.second), complex ? radius * std::sin(2 * pi * u.second) : 0};
  }

  /// Uniform entries under a dominant diagonal.
  template <bool complex> STARLA_HD Complex<double> positive_definite(Index i, Index j) const {
    const UniformPair u = uniform_pair(seed, 0, i > j ? i : j, i > j ? j : i);
    if (i == j) return static_cast<double>(shape.rows) + u.first;
    return {u.first - 0.5, complex ? (i > j ? u.second - 0.5 : 0.5 - u.second) : 0};
  }

  template <bool complex> STARLA_HD Complex<double> phase(std::uint32_t purpose, Index i) const {
    const double u = uniform_pair(seed, purpose, i, 0).first;
    return complex ? Complex<double>(std::cos(2 * pi * u), std::sin(2 * pi * u)) : Complex<double>(u < 0.5 ? -1 : 1);
  }

  /// U·Σ·Vᵀ with cosine bases (DCT-IV). Σ is geometric, so the sum has a closed form.
  STARLA_HD double with_spectrum(Index i, Index j) const {
    const Index row = (2 * i + 1) * shape.cols;
    const Index col = (2 * j + 1) * shape.rows;
    return (cosine_series(row > col ? row - col : col - row) + cosine_series(row + col)) /
           std::sqrt(static_cast<double>(shape.size()));
  }

  /// Σₖ σₖ·cos((k + ½)x) at x = π·steps/(2mn). Angles are reduced as integers, which is exact.
  STARLA_HD double cosine_series(Index steps) const {
    const Index half_turn = 2 * shape.size();
    const double sign = steps > half_turn ? -1 : 1;
    if (steps > half_turn) steps = 2 * half_turn - steps;
    const Index terms = shape.rows < shape.cols ? shape.rows : shape.cols;
    const double decay = terms > 1 ? -std::log(parameter) / static_cast<double>(terms - 1) : 0;
    if (steps == 0 && decay == 0) return sign * static_cast<double>(terms);
    const Index period = half_turn / terms;
    const double x = pi * static_cast<double>(steps) / static_cast<double>(half_turn);
    const double whole =
        pi * static_cast<double>((steps + period) % (2 * period) - period) / static_cast<double>(period);
    const Complex<double> top = exp_minus_one(decay * static_cast<double>(terms), whole);
    const Complex<double> bottom = exp_minus_one(decay, x);
    return sign * real(Complex<double>(std::cos(x / 2), std::sin(x / 2)) * top * conj(bottom)) / abs_squared(bottom);
  }

  STARLA_HD static Complex<double> exp_minus_one(double re, double im) {
    const double sine = std::sin(im / 2);
    const double growth = std::expm1(re);
    return {growth - 2 * (growth + 1) * sine * sine, 2 * (growth + 1) * sine * std::cos(im / 2)};
  }

  STARLA_HD double grid_laplacian(Index i, Index j) const {
    const Index first = i < j ? i : j;
    double diagonal = 0;
    Index stride = 1;
    for (const Index extent : extents) {
      if (extent == 0) break;
      if (i + j - 2 * first == stride && first / stride % extent != extent - 1) return -1;
      diagonal += 2;
      stride *= extent;
    }
    return i == j ? diagonal : 0;
  }
};

}  // namespace starla::core

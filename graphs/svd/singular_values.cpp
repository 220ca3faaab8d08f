#include "graphs/svd/singular_values.hpp"

#include <functional>

#include "codelets/rescale.hpp"
#include "graphs/svd/band_to_values.hpp"
#include "graphs/svd/dense_to_band.hpp"
#include "graphs/svd/residency.hpp"
#include "tasks/runtime.hpp"
#include "tasks/submit.hpp"

namespace starla::core {
namespace {

/// The power of two that brings the norm to where no square over- or underflows. No entry ever
/// exceeds twice the norm, so FP16 is taken as high as that allows.
template <class T> int scaling_exponent(long double norm) {
  const int exponent = std::ilogb(norm);
  if (is_16_bit<T>) return 13 - exponent;
  const bool is_safe = sizeof(Real<T>) == 8 ? std::abs(exponent) < 200 : (exponent > -4 && exponent < 40);
  return is_safe ? 0 : -exponent;
}

template <class T> void rescale(const Matrix<T>& a, int exponent) {
  Residency residency(a.tile_bytes());
  residency.choose({}, a.bytes(), 0);
  a.for_each_index([&](Index i, Index j) {
    submit({}, Rescale<T>(exponent), a(i, j));
    if (residency.is_streaming()) a(i, j).evict();
  });
}

}  // namespace

template <class T> std::vector<long double> singular_values(const Matrix<T>& a, long double norm, const SvdPlan& plan) {
  if (norm == 0) return std::vector<long double>(plan.shape.cols);
  const int exponent = scaling_exponent<T>(norm);
  if (exponent != 0 || !std::is_same_v<T, Working<T>>) rescale(a, exponent);
  const Matrix<Working<T>> working = a.template as<Working<T>>();
  dense_to_band(working, plan);
  const int bound_exponent = std::ilogb(norm) + 2;
  const std::vector<Tile<double>> tiles = band_to_values(working, plan, std::ldexp(1.0, bound_exponent + exponent));

  std::vector<long double> values;
  for (const Tile<double>& tile : tiles) {
    tile.read([&](In<double> part) {
      for (Index k = 0; k < part.rows; ++k)
        values.push_back(std::ldexp(static_cast<long double>(part(k)), bound_exponent));
    });
  }
  runtime().wait();
  std::sort(values.begin(), values.end(), std::greater());  // equal values may differ in the last bit
  return values;
}

#define INSTANTIATE(T) template std::vector<long double> singular_values(const Matrix<T>&, long double, const SvdPlan&);
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)

}  // namespace starla::core

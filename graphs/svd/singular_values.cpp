#include "graphs/svd/singular_values.hpp"

#include <functional>

#include "codelets/spectral/bisect.hpp"
#include "codelets/spectral/to_squares.hpp"
#include "graphs/band/band_to_bidiagonal.hpp"
#include "graphs/band/dense_to_band.hpp"
#include "graphs/svd/scaling.hpp"
#include "tasks/runtime.hpp"

namespace starla::core {
namespace {

/// The singular values of a bidiagonal in chunks, descending and over `bound`, which none may reach.
template <class T>
std::vector<Tile<double>> bisect(const std::vector<Tile<T>>& chunks, const SvdPlan& plan, double bound) {
  const Index n = plan.shape.cols;
  const Tile<double> squares({n, 2}, chunks[0].owner());
  for (Index first = 0; first < n; first += plan.chunk_columns) {
    submit({}, ToSquares<T>{1 / bound}, chunks[first / plan.chunk_columns],
           squares.row_range(first, std::min(plan.chunk_columns, n - first)));
  }
  std::vector<Tile<double>> values;
  const int bits = std::min(std::numeric_limits<Real<T>>::digits + 2, 53);
  for (Index first = 0; first < n; first += plan.values_per_task) {
    const auto owner = static_cast<int>(values.size() % runtime().ranks().count());
    submit({}, Bisect{first, bits}, squares,
           values.emplace_back(Shape{std::min(plan.values_per_task, n - first), 1}, owner));
  }
  return values;
}

}  // namespace

template <class T> std::vector<long double> singular_values(const Matrix<T>& a, long double norm, const SvdPlan& plan) {
  if (norm == 0) return std::vector<long double>(plan.shape.cols);
  const int exponent = scale_into_range(a, norm);
  const Matrix<Working<T>> working = a.template as<Working<T>>();
  dense_to_band(working, plan);
  const int bound_exponent = std::ilogb(norm) + 2;
  const std::vector<Tile<double>> tiles =
      bisect(band_to_bidiagonal(working, plan), plan, std::ldexp(1.0, bound_exponent + exponent));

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

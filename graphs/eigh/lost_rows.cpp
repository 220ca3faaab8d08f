#include "graphs/eigh/lost_rows.hpp"

#include "codelets/spectral/graded_jacobi.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/row_check.hpp"
#include "graphs/base/vectors.hpp"
#include "graphs/eigh/graded.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

/// The largest error in a row of X·Λ·Xᴴ, over the rounding errors at the scale of that row.
template <class T>
double reconstruction_ratio(const Matrix<T>& a, const Lengths& scales, const Matrix<T>& x,
                            const std::vector<long double>& values) {
  const double unit = reciprocal_scale(std::ranges::max(scales));
  Scales scaled_values;
  Scales roots;
  for (const long double value : values)
    roots.push_back(std::sqrt(std::abs(scaled_values.emplace_back(static_cast<double>(value * unit)))));
  // The terms of an indefinite matrix may exceed its entries, and then they set the scale.
  const Lengths terms = probed_rows(multiply(x, {}, 1, weighted_probes<T>(roots, a.tile_size(), 0)));
  const long double least = std::numeric_limits<Real<T>>::min() / epsilon<T>;  // underflow takes digits below it
  Scales weights;
  for (Index i = 0; i < a.rows(); ++i)
    weights.push_back(static_cast<double>(1 / std::max(terms[i], std::sqrt(std::max(scales[i], least) * unit))));

  const Probes<T> z = weighted_probes<T>(weights, a.tile_size(), 1);
  const Probes<T> coefficients = multiply(x, {.op = Op::adjoint}, 1, z);
  scale(Side::left, scaled_values, coefficients, coefficients);
  const Probes<T> errors = multiply(x, {}, 1, coefficients);
  add({-1, 1}, multiply(a, {}, unit, z), errors);
  scale(Side::left, weights, errors, errors);
  return static_cast<double>(std::ranges::max(probed_rows(errors))) / (growth<T>(a.rows()) * epsilon<T>);
}

}  // namespace

template <class T> bool recover_lost_rows(const Matrix<T>& a, const Matrix<T>& x, std::vector<long double>& values) {
  using W = Wide<T>;
  constexpr double tolerated_ratio = 16;
  const Index n = a.rows();
  if (n == 0) return true;
  const Lengths scales = row_scales(a);
  if (!(reconstruction_ratio(a, scales, x, values) > tolerated_ratio)) return true;
  if (n > tuning().jacobi_order || !fits({2 * n * n * Index{sizeof(W)}})) return false;

  const Matrix<W> whole(Tile<W>(a.shape(), 0));
  copy(a, whole);
  const Tile<double> found({n, 1}, 0);
  submit({}, GradedJacobi<W>{{scales.begin(), scales.end()}}, whole(0, 0), found);
  const HostMatrix<double> better = download(found);
  if (std::isnan(better(0))) return false;
  values.assign(&better(0), &better(0) + n);
  copy(whole, x);
  return true;
}

#define INSTANTIATE(T) template bool recover_lost_rows(const Matrix<T>&, const Matrix<T>&, std::vector<long double>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

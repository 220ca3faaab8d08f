#include "graphs/solvers/judge.hpp"

#include "graphs/base/norms.hpp"
#include "tasks/scopes.hpp"
#include "tasks/submit.hpp"

namespace starla::core {
namespace {

/// Each group of columns costs eight more products.
constexpr Index probed_groups = 2;

template <class T> Magnitudes probed_magnitudes(const Operator<T>& a, Action action, std::uint64_t seed) {
  return [&a, action, seed](const Vectors<double>& weights, Index block_rows) {
    const Vectors<T> z({weights.rows(), probes_of_a_weight * weights.cols()}, weights.block_rows());
    fill_signs(z, ~seed, 0);
    for (Index k = 0; k < z.blocks(); ++k) submit({}, WeighProbes<T>{}, weights[k], z[k]);
    const Vectors<T> y = in_blocks_of(block_rows, times(a, z, action));
    Vectors<double> terms({y.rows(), weights.cols()}, block_rows);
    for (Index k = 0; k < y.blocks(); ++k) submit({}, ProbedTerms<T>{}, y[k], terms[k]);
    return terms;
  };
}

/// The same blocks in tiles of one size, for vectors of different lengths.
template <class T> Matrix<T> in_square_tiles(const Vectors<T>& x, Index size) {
  return {x.shape(), size, [&](Index i, Index j) {
            return x[i].block({0, j * size}, {x[i].shape().rows, std::min(size, x.cols() - j * size)});
          }};
}

}  // namespace

template <class T> Matrix<T> diagonal_scales(const Operator<T>& a) {
  const Lengths sizes = magnitudes(a.diagonal(0).value_or(Numbers()));
  if (sizes.empty()) return {};
  const auto [least, largest] = std::ranges::minmax(sizes);
  constexpr int tolerated_ratio = 16;
  if (least == 0 || largest <= tolerated_ratio * least) return {};
  const Scales scales = unit_scales<T>(sizes);
  return as_matrix(upload(HostMatrix<T>::column_of({scales.begin(), scales.end()}), block_rows_for(a, 1)));
}

template <class T> double product_error(const Operator<T>& a) {
  std::vector<std::string> approximations;
  a.list_warnings(approximations);
  FunctionLog functions;
  a.describe_functions(functions);
  return std::max(approximations.empty() ? 0 : 8 * epsilon<float>, functions.error ? default_tolerance<T> : 0);
}

template <class T>
Accuracy judge_solution(const Operator<T>& a, Op op, const Matrix<T>& column_scales, const Vectors<T>& b,
                        const Vectors<T>& x, const Vectors<T>& r, std::uint64_t seed) {
  if (x.shape().size() == 0) return {};
  copy(b, r);
  a.apply({.op = op, .alpha = -1, .beta = 1}, x, r);
  const EquationTerms<T> terms(probed_magnitudes(a, {.op = op}, seed), column_scales, as_matrix(x),
                               std::max(judged_groups(as_matrix(x)), probed_groups));
  return terms.judge(as_matrix(b), as_matrix(r)).get();
}

template <class T>
Accuracy judge_least_squares(const Operator<T>& a, const Vectors<T>& b, const Vectors<T>& x, std::uint64_t seed) {
  if (b.shape().size() == 0 || x.rows() == 0) return {b.shape().size() > 0 && norms_of(b).largest > 0 ? 1.0 : 0.0};
  const Index size = b.blocks() == 1 ? std::max(b.block_rows(), b.cols()) : b.block_rows();
  const auto tiles = [&](const Vectors<T>& v) { return in_square_tiles(v, size); };
  const Vectors<T> r = b.another();
  const Vectors<T> bounds = b.another();
  copy(b, r);
  copy(b, bounds);
  a.apply({.alpha = -1, .beta = 1}, x, r);
  const EquationTerms<T> terms(probed_magnitudes(a, {}, seed), {}, tiles(in_blocks_of(b.block_rows(), x)),
                               probed_groups);
  terms.add_to(tiles(bounds));
  // The products with the adjoint would otherwise square the scale of A.
  Numbers factors;
  for (const double length : column_norms(bounds)) factors.emplace_back(unit_scale<T>(length));
  scale_columns({}, bounds, factors, bounds);
  const Vectors<T> scaled = r.another();
  scale_columns({}, r, factors, scaled);
  const Vectors<T> gradient = times(a, scaled, {.op = Op::adjoint});
  const Vectors<T> zeros = gradient.another();
  clear(zeros);
  const double error =
      EquationTerms<T>(probed_magnitudes(a, {.op = Op::adjoint}, seed), {}, tiles(bounds), probed_groups)
          .judge(tiles(zeros), tiles(gradient))
          .get()
          .componentwise;
  return {terms.judge(tiles(b), tiles(r)).get().residual, error, error};
}

#define INSTANTIATE(T)                                                                                             \
  template double product_error(const Operator<T>&);                                                               \
  template Matrix<T> diagonal_scales(const Operator<T>&);                                                          \
  template Accuracy judge_solution(const Operator<T>&, Op, const Matrix<T>&, const Vectors<T>&, const Vectors<T>&, \
                                   const Vectors<T>&, std::uint64_t);                                              \
  template Accuracy judge_least_squares(const Operator<T>&, const Vectors<T>&, const Vectors<T>&, std::uint64_t);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

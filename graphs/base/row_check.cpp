#include "graphs/base/row_check.hpp"

#include "graphs/base/entrywise.hpp"

namespace starla::core {
namespace {

/// An entry under this size may have lost digits to underflow, in a factor or once it is scaled.
template <class R> constexpr long double least_precise = std::numeric_limits<R>::min() / epsilon<R>;

}  // namespace

template <class T> Probes<T> weighted_probes(const Scales& sizes, Index tile_size, std::uint64_t seed) {
  Probes<T> z = random_probes<T>(std::ssize(sizes), tile_size, seed);
  scale(Side::left, sizes, z, z);
  return z;
}

template <class W> Lengths probed_rows(const Matrix<W>& x) {
  Lengths lengths = ColumnNorms(x, Op::adjoint).get();
  for (long double& length : lengths) length /= std::sqrt(x.cols());
  return lengths;
}

template <class T>
double rowwise_ratio(const std::vector<ProbedFactor<T>>& factors, const Probes<T>& z, const Probes<T>& expected,
                     std::uint64_t seed) {
  if (z.rows() == 0 || expected.rows() == 0) return 0;
  Probes<T> product = z;
  Lengths terms = probed_rows(z);
  long double largest = 1;
  for (const auto& [matrix, how, scale] : factors) {
    product = multiply(matrix, how, scale, product);
    largest = std::max(largest, std::ranges::max(terms));
    const long double floor =
        least_precise<Real<T>> * scale * std::ranges::max(terms) + least_precise<double> * largest;
    const Probes<T> sizes = weighted_probes<T>({terms.begin(), terms.end()}, matrix.tile_size(), ++seed);
    terms = probed_rows(multiply(matrix, how, scale, sizes));
    for (long double& size : terms) size += floor;
  }
  const Probes<T> errors(product.shape(), product.tile_size());
  copy(expected, errors);
  add({-1, 1}, product, errors);
  const Lengths distances = probed_rows(errors);
  double worst = 0;
  for (std::size_t i = 0; i < terms.size(); ++i)
    worst = worse_ratio(worst, distances[i] == 0 ? 0 : static_cast<double>(distances[i] / terms[i]));
  // The probes give root sums of squares, which may be √n times under the sums of magnitudes, so FP32 gets all of n
  // too.
  return worst / (static_cast<double>(expected.rows()) * epsilon<T>);
}

#define INSTANTIATE(T)                                                        \
  template Probes<T> weighted_probes<T>(const Scales&, Index, std::uint64_t); \
  template double rowwise_ratio(const std::vector<ProbedFactor<T>>&, const Probes<T>&, const Probes<T>&, std::uint64_t);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)
template Lengths probed_rows(const Matrix<double>&);
template Lengths probed_rows(const Matrix<Complex<double>>&);

}  // namespace starla::core

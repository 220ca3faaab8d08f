#include "graphs/operators/operator.hpp"

#include <fmt/format.h>

#include <numeric>

#include "graphs/base/hermitian.hpp"
#include "graphs/base/row_moments.hpp"
#include "tasks/job.hpp"

namespace starla::core {
namespace {

template <class T> Vectors<T> few_probes(const Operator<T>& a, std::uint64_t seed) {
  constexpr Index count = 4;
  Vectors<T> z({a.rows(), count}, block_rows_for(a, count));
  fill_random(z, ~seed);
  return z;
}

/// Whether zᴴ·(scale·A)·z is Hermitian, for a z that meets entries of about 1.
template <class T> bool is_hermitian_on(const Operator<T>& a, double scale, const Vectors<T>& z) {
  const HostMatrix<Wide<T>> g = gram(z, times(a, z, {.alpha = scale}));
  const auto is_noise = [&](Number gap) {
    return std::abs(gap) <= 2 * hermitian_tolerance * epsilon<T> * std::sqrt(a.rows());
  };
  return std::ranges::all_of((g - g.adjoint()).numbers(), is_noise);
}

}  // namespace

void require_few_parts(Index count) {
  constexpr Index most = 250'000;
  if (count <= most) return;
  throw std::invalid_argument(fmt::format(
      "an operator has at most {} parts, each counted as often as it is used; form one that is used often as a matrix",
      most));
}

template <class T>
Operator<T>::Operator(Traits traits, Parts parts)
    : traits_(traits), parts_(std::move(parts)), longest_side_(std::max({rows(), cols(), Index{1}})) {
  constexpr int deepest = 256;  // rules recurse
  for (const OperatorPtr<T>& part : parts_) {
    depth_ = std::max(depth_, part->depth_ + 1);
    uses_ += part->uses_;
    traits_.may_change = traits_.may_change || part->traits_.may_change;
    longest_side_ = std::max(longest_side_, part->longest_side_);
  }
  if (depth_ > deepest) throw std::invalid_argument(fmt::format("operators nest at most {} deep", deepest));
  require_few_parts(uses_);
}

template <class T> Index Operator<T>::diagonal_length(Index offset) const {
  return std::max<Index>(offset >= 0 ? std::min(rows(), cols() - offset) : std::min(rows() + offset, cols()), 0);
}

template <class T> void Operator<T>::write_columns(Op op, Index first, const Vectors<T>& y) const {
  const Vectors<T> units({shape().under(op).cols, y.cols()}, y.block_rows());
  fill_units(units, first);
  apply({.op = op}, units, y);
}

template <class T> void Operator<T>::list_tiles(std::vector<Handle*>& tiles) const {
  for (const OperatorPtr<T>& part : parts_) part->list_tiles(tiles);
}

template <class T> void Operator<T>::list_warnings(std::vector<std::string>& warnings) const {
  for (const OperatorPtr<T>& part : parts_) part->list_warnings(warnings);
}

template <class T> void Operator<T>::describe_functions(FunctionLog& log) const {
  for (const OperatorPtr<T>& part : parts_) part->describe_functions(log);
}

template <class T> double Operator<T>::product_cost() const {
  double cost = 2 * entry_cost * static_cast<double>(rows() + cols());
  for (const OperatorPtr<T>& part : parts_) cost += part->product_cost();
  return parts_.empty() && !traits_.is_diagonal ? cost + 2 * volume(rows(), cols()) : cost;
}

template <class T> void Operator<T>::refresh() const {
  if (!traits_.may_change) return;
  factor_slot_.reset();
  forget();
  for (const OperatorPtr<T>& part : parts_) part->refresh();
}

template <class T> std::optional<Number> Operator<T>::trace() const {
  const std::optional<Numbers> entries = rows() > 0 ? diagonal(0) : Numbers();
  if (!entries) return std::nullopt;
  const auto add = [](std::complex<long double> sum, Number entry) { return sum + std::complex<long double>(entry); };
  return Number(std::accumulate(entries->begin(), entries->end(), std::complex<long double>(), add));
}

template <class T> void Operator<T>::approximate(double weight, Approximation<T>& sum) const {
  const Numbers entries = diagonal(0).value_or(Numbers());
  const double usual = entries.empty() ? static_cast<double>(typical_gain(*this, 0)) : 0;
  for (Index k = 0; k < rows(); ++k) sum.diagonal[k] += weight * (entries.empty() ? usual : entries[k].real());
}

template <class T>
void Operator<T>::apply(Action action, const Vectors<T>& x, const Vectors<T>& y, double shift) const {
  if (y.shape().size() == 0) return;
  if (x.rows() == 0) return action.beta == 0 ? clear(y) : add({.alpha = action.beta}, y, y);
  if (is_hermitian()) action.op = Op::none;
  const Index block_rows = traits_.block_rows > 0 ? traits_.block_rows : (x.rows() > y.rows() ? x : y).block_rows();
  if (!y.has_blocks_of(block_rows)) {
    const Vectors<T> product(y.shape(), block_rows);
    apply({action.op, action.alpha}, x, product, shift);
    return add({.beta = action.beta}, product, y);
  }
  if (shift == 0)
    multiply(action, in_blocks_of(block_rows, x), y.with_block_rows(block_rows));
  else
    multiply_shifted(action, shift, in_blocks_of(block_rows, x), y.with_block_rows(block_rows));
}

template <class T>
void Operator<T>::multiply_shifted(const Action& action, double shift, const Vectors<T>& x, const Vectors<T>& y) const {
  multiply(action, x, y);
  add({action.alpha * -shift, 1}, x, y);
}

template <class T> Index block_rows_for(const Operator<T>& a, Index columns) {
  const Index length = std::max(a.rows(), a.cols());
  require_room_for_temporaries(volume(length, columns + 2, sizeof(T)), fmt::format("a set of {} vectors", columns + 2));
  const Index own = a.traits().block_rows;
  Index rows = std::max<Index>(own > 0 ? own : default_block_rows(length), 1);
  const Index row_bytes = (columns + 2) * Index{sizeof(T)};
  while (rows > 64 && !is_comfortable_task(std::min(rows, length) * row_bytes))
    rows = ceil_div(std::min(rows, length), 2);
  require_room({std::min(rows, length) * row_bytes, columns * columns * Index{sizeof(Wide<T>)}});
  return rows;
}

template <class T> Index strip_width(const Operator<T>& a, Index most, Index bytes) {
  const Index length = a.longest_side();
  const Index block = std::min(length, a.traits().block_rows > 0 ? a.traits().block_rows : length);
  Index width = std::min(most, std::min(bytes, job().capacity().host_memory / 32) / Index{sizeof(T)} / length);
  while (width > 1 && !is_comfortable_task(4 * block * width * Index{sizeof(T)})) width /= 2;
  return std::max<Index>(width > 64 && width < most ? width / 64 * 64 : width, 1);
}

void require_finite_product(const Norms& entries) {
  if (std::isfinite(entries.largest)) return;
  throw NumericalError(fmt::format("row {} of the operator's product with a vector is {}", entries.where.row + 1,
                                   std::isnan(entries.largest) ? "NaN" : "infinite"));
}

void require_room_for_numbers(Index count, const char* purpose) {
  if (count < 1 << 20) return;
  job().guard([&] { job().host_memory().require_ram(volume(count, 3, sizeof(Number)), purpose); });
  job().wait();
}

// A real operator takes the real and the imaginary part as two columns.
template <class T> Numbers times(const Operator<T>& a, const Numbers& x) {
  const bool is_split = !is_complex<T> && std::ranges::any_of(x, [](Number entry) { return entry.imag() != 0; });
  HostMatrix<T> parts({a.cols(), is_split ? 2 : 1});
  for_each_entry(Cpu{}, parts.shape(),
                 [&](Index i, Index j) { parts(i, j) = from_number<T>(j == 0 ? x[i] : x[i].imag()); });
  const HostMatrix<T> product = download(times(a, upload(parts, block_rows_for(a, parts.cols()))));
  Numbers y(a.rows());
  for (Index i = 0; i < a.rows(); ++i)
    y[i] = is_split ? Number(real(product(i)), real(product(i, 1))) : as_number(product(i));
  return y;
}

template <class T> long double typical_gain(const Operator<T>& a, std::uint64_t seed) {
  if (a.shape().size() == 0) return 0;
  const Index block_rows = block_rows_for(a, 1);
  const Vectors<T> z({a.cols(), 1}, block_rows);
  const Vectors<T> product({a.rows(), 1}, block_rows);
  fill_random(z, ~seed);
  add({.alpha = 1 / std::sqrt(static_cast<double>(a.cols()))}, z, z);
  a.apply({}, z, product);
  const Norms entries = norms_of(product);
  require_finite_product(entries);
  return entries.squares.root();
}

template <class T> Numbers rough_row_squares(const Operator<T>& a, Action action, std::uint64_t seed) {
  const Vectors<T> y = times(a, few_probes(a, seed), action);
  return row_dots(y, y);
}

template <class T> bool acts_nearly_hermitian(const Operator<T>& a, std::uint64_t seed) {
  if (a.is_hermitian() || !a.is_square()) return a.is_hermitian();
  return is_hermitian_on(a, unit_scale<T>(typical_gain(a, seed)), few_probes(a, seed));
}

template <class T> bool acts_hermitian(const Operator<T>& a, std::uint64_t seed) {
  if (a.is_hermitian() || !acts_nearly_hermitian(a, seed)) return a.is_hermitian();
  const double gain = unit_scale<T>(typical_gain(a, seed));
  Lengths lengths;
  for (const Number squares : rough_row_squares(a, {.alpha = gain}, seed + 1))
    lengths.push_back(std::sqrt(squares.real()));
  Lengths diagonal = magnitudes(a.diagonal(0).value_or(Numbers(a.rows())));
  for (long double& entry : diagonal) entry *= gain;
  Scales scales;
  for (const long double size : symmetry_scales(diagonal, lengths)) scales.push_back(unit_scale<T>(std::sqrt(size)));
  const Vectors<T> z = few_probes(a, seed);
  scale(Side::left, scales, as_matrix(z), as_matrix(z));
  return is_hermitian_on(a, gain, z);
}

#define INSTANTIATE(T)                                                           \
  template bool acts_nearly_hermitian(const Operator<T>&, std::uint64_t);        \
  template Numbers rough_row_squares(const Operator<T>&, Action, std::uint64_t); \
  template Numbers times(const Operator<T>&, const Numbers&);                    \
  template class Operator<T>;                                                    \
  template Index block_rows_for(const Operator<T>&, Index);                      \
  template Index strip_width(const Operator<T>&, Index, Index);                  \
  template bool acts_hermitian(const Operator<T>&, std::uint64_t);               \
  template long double typical_gain(const Operator<T>&, std::uint64_t);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

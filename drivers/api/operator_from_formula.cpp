// Makes the operators that a few numbers describe.
#include <fmt/format.h>

#include "drivers/api/agreement.hpp"
#include "drivers/api/operator_internals.hpp"
#include "graphs/operators/algebra.hpp"
#include "starla/algebra.hpp"

namespace starla {
namespace {

using core::Index;
using detail::Internals;

/// make(T{}) for the arithmetic type of a precision.
template <class F>
Operator make_in(const Internals::Owner& runtime, Precision precision, F make,
                 detail::Presence data = detail::Presence()) {
  return detail::call(runtime, data, [&] {
    return io::with_arithmetic_type(
        precision, [&]<class T>(T) { return detail::operator_of<T>(runtime, make(T{}), data.is_on_gpu); });
  });
}

core::Numbers finite_entries(const Matrix& matrix) {
  core::require_room_for_numbers(matrix.rows() * matrix.cols(), "the entries");
  detail::validate(matrix);
  return matrix.entries<core::Number>();
}

core::Numbers vector_of(const Matrix& matrix) {
  if (matrix.rows() != 1 && matrix.cols() != 1) {
    throw std::invalid_argument(fmt::format("{} is {}x{}, not one row or one column", Internals::of(matrix).name,
                                            matrix.rows(), matrix.cols()));
  }
  return finite_entries(matrix);
}

template <class R> core::HostMatrix<R> points_of(const Matrix& matrix, int exponent) {
  const core::Numbers entries = finite_entries(matrix);
  core::HostMatrix<R> points({matrix.rows(), matrix.cols()});
  core::for_each_entry(core::Cpu{}, points.shape(), [&](Index i, Index j) {
    const core::Number entry = entries[i + j * points.rows()];
    points(i, j) = static_cast<R>(std::ldexp(entry.real(), exponent));
    if (entry.imag() == 0 && std::isfinite(points(i, j))) return;
    throw std::invalid_argument(fmt::format("{}: the coordinate in row {}, column {} is {}", Internals::of(matrix).name,
                                            i + 1, j + 1,
                                            entry.imag() != 0 ? "complex" : "too large beside the length"));
  });
  return points;
}

Operator make_kernel(const Matrix& targets, const Matrix* sources, const Covariance& covariance) {
  return make_in(
      Internals::of(targets).runtime, targets.precision(),
      [&]<class T>(T) {
        const auto [length, nu] = covariance;
        if (!(length > 0 && std::isfinite(length)))
          throw std::invalid_argument(fmt::format("the length must be positive, and is {}", length));
        if (nu && !(*nu >= 0.1 && *nu <= 100))
          throw std::invalid_argument(fmt::format("nu must lie between 0.1 and 100, and is {}", *nu));
        if (targets.cols() == 0) throw std::invalid_argument("the points have no coordinates");
        // A power of two keeps the differences exact, and their squares in range.
        const int exponent = -std::ilogb(length);
        const double unit = std::ldexp(length, exponent);
        return core::kernel_operator<T>(
            nu ? core::Covariance::matern(unit, *nu) : core::Covariance::gaussian(unit),
            points_of<core::Real<T>>(targets, exponent),
            sources ? std::optional(points_of<core::Real<T>>(*sources, exponent)) : std::nullopt);
      },
      detail::Presence(targets, sources != nullptr ? *sources : targets));
}

}  // namespace

Operator Operator::identity(const Runtime& runtime, std::int64_t order, Precision precision) {
  if (order < 0 || order > Index{1} << 50)
    throw Error(Error::Kind::input, fmt::format("there is no identity of order {}", order));
  return make_in(Internals::of(runtime), precision, [&]<class T>(T) { return core::scalar_operator<T>(order, 1); });
}

Operator Operator::permutation(const Runtime& runtime, const std::vector<std::int64_t>& sources, Precision precision) {
  detail::require_same_bytes(Internals::of(runtime), std::as_bytes(std::span(sources)), "the permutation");
  std::vector<bool> is_taken(sources.size());
  for (const Index& source : sources) {
    const bool is_inside = source >= 0 && source < std::ssize(sources);
    if (!is_inside || is_taken[source]) {
      throw Error(Error::Kind::input, fmt::format("entry {} of the permutation {}", &source - sources.data() + 1,
                                                  is_inside ? "repeats an earlier one" : "is out of range"));
    }
    is_taken[source] = true;
  }
  return make_in(Internals::of(runtime), precision, [&]<class T>(T) { return core::permutation_operator<T>(sources); });
}

Operator Operator::diagonal(const Matrix& entries) {
  return make_in(
      Internals::of(entries).runtime, entries.precision(),
      [&]<class T>(T) { return core::diagonal_operator<T>(vector_of(entries)); }, detail::Presence(entries));
}

Operator Operator::toeplitz(const Matrix& column) {
  return make_in(
      Internals::of(column).runtime, column.precision(),
      [&]<class T>(T) { return core::toeplitz_operator<T>(vector_of(column)); }, detail::Presence(column));
}

Operator Operator::low_rank(Matrix u, Matrix v) {
  const Operator left(std::move(u));
  return left * adjoint(Operator(std::move(v)));
}

Operator Operator::kernel(const Matrix& points, const Covariance& covariance) {
  return make_kernel(points, nullptr, covariance);
}

Operator Operator::kernel(const Matrix& row_points, const Matrix& column_points, const Covariance& covariance) {
  if (row_points.cols() != column_points.cols()) {
    throw Error(Error::Kind::input, fmt::format("the points have {} and {} coordinates, but they need as many",
                                                row_points.cols(), column_points.cols()));
  }
  return make_kernel(row_points, &column_points, covariance);
}

}  // namespace starla

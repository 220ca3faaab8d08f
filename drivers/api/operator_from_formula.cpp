// Makes the operators that a few numbers describe.
#include "drivers/api/agreement.hpp"
#include "drivers/api/operator_internals.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/point_map.hpp"
#include "starla/algebra.hpp"

namespace starla {
namespace {

using core::Index;
using namespace detail;

/// Calls make(T{}) for the arithmetic type of a precision.
template <class F> Operator make_operator(const Operands& operands, Precision precision, F make) {
  return call(operands, [&] {
    return io::with_arithmetic_type(precision, [&]<class T>(T) { return operator_of<T>(operands, make(T{})); });
  });
}

core::Numbers finite_entries(const Matrix& matrix) {
  core::require_room_for_numbers(matrix.rows() * matrix.cols(), "the entries");
  validate(matrix);
  return matrix.entries<core::Number>();
}

core::Numbers vector_of(const Matrix& matrix) {
  require(matrix.rows() == 1 || matrix.cols() == 1, "{} is {}x{}, not one row or one column", name_of(matrix),
          matrix.rows(), matrix.cols());
  return finite_entries(matrix);
}

void require_positive(const char* name, double value) {
  require(value > 0 && std::isfinite(value), "the {} must be positive, and is {}", name, value);
}

core::PointMap point_map(const Covariance& covariance, const Matrix& targets) {
  require(targets.cols() > 0, "the points have no coordinates");
  const bool has_one_length = covariance.lengths.empty();
  const std::vector<double> lengths =
      has_one_length ? std::vector(targets.cols(), covariance.length) : covariance.lengths;
  require(std::ssize(lengths) == targets.cols(), "there are {} lengths, and the points have {} coordinates",
          lengths.size(), targets.cols());
  for (const double length : lengths) require_positive("length", length);
  if (covariance.period) require_positive("period", *covariance.period);
  return {lengths, covariance.period, has_one_length ? core::Numbers() : finite_entries(targets)};
}

Operator make_kernel(const Matrix& targets, const Matrix* sources, const Covariance& covariance) {
  const std::optional<double> nu = covariance.nu;
  if (nu) require(*nu >= 0.1 && *nu <= 100, "nu must lie between 0.1 and 100, and is {}", *nu);
  return make_operator(Operands(targets, sources), targets.precision(), [&]<class T>(T) {
    const core::PointMap map = point_map(covariance, targets);
    const auto points = [&](const Matrix& x) { return map.points<core::Real<T>>(finite_entries(x), name_of(x)); };
    return core::kernel_operator<T>(
        nu ? core::Covariance::matern(map.length(), *nu) : core::Covariance::gaussian(map.length()), points(targets),
        sources != nullptr ? std::optional(points(*sources)) : std::nullopt);
  });
}

}  // namespace

Operator Operator::identity(const Runtime& runtime, std::int64_t order, Precision precision) {
  require(order >= 0 && order <= Index{1} << 50, "there is no identity of order {}", order);
  return make_operator(Operands(runtime), precision, [&]<class T>(T) { return core::scalar_operator<T>(order, 1); });
}

Operator Operator::fourier(const Runtime& runtime, std::int64_t order, Precision precision) {
  require(order >= 0 && order <= std::numeric_limits<int>::max(), "there is no Fourier transform of order {}", order);
  return make_operator(Operands(runtime), promoted_precision(precision, Precision::c64),
                       [&]<class T>(T) { return core::fourier_operator<T>(order); });
}

Operator Operator::permutation(const Runtime& runtime, const std::vector<std::int64_t>& sources, Precision precision) {
  require_same(Internals::of(runtime), std::as_bytes(std::span(sources)), "the permutation");
  std::vector<bool> is_taken(sources.size());
  for (const Index& source : sources) {
    const bool is_inside = source >= 0 && source < std::ssize(sources);
    require(is_inside && !is_taken[source], "entry {} of the permutation {}", &source - sources.data() + 1,
            is_inside ? "repeats an earlier one" : "is out of range");
    is_taken[source] = true;
  }
  return make_operator(Operands(runtime), precision,
                       [&]<class T>(T) { return core::permutation_operator<T>(sources); });
}

Operator Operator::diagonal(const Matrix& entries) {
  return make_operator(Operands(entries), entries.precision(),
                       [&]<class T>(T) { return core::diagonal_operator<T>(vector_of(entries)); });
}

Operator Operator::toeplitz(const Matrix& column) {
  return make_operator(Operands(column), column.precision(),
                       [&]<class T>(T) { return core::toeplitz_operator<T>(vector_of(column)); });
}

Operator Operator::low_rank(Matrix u, Matrix v) {
  return call(Operands(u, v), [&] {
    const Operator left(std::move(u));
    return left * adjoint(Operator(std::move(v)));
  });
}

Operator Operator::kernel(const Matrix& points, const Covariance& covariance) {
  return make_kernel(points, nullptr, covariance);
}

Operator Operator::kernel(const Matrix& row_points, const Matrix& column_points, const Covariance& covariance) {
  require(row_points.cols() == column_points.cols(), "the points have {} and {} coordinates, but they need as many",
          row_points.cols(), column_points.cols());
  return make_kernel(row_points, &column_points, covariance);
}

}  // namespace starla

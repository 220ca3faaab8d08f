// Makes the operators that a few numbers describe.
#include <fmt/format.h>

#include <numbers>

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

void require_positive(const char* name, double value) {
  if (!(value > 0 && std::isfinite(value)))
    throw std::invalid_argument(fmt::format("the {} must be positive, and is {}", name, value));
}

/// Takes points to where the covariance has one length, near 1, and no period.
class PointMap {
 public:
  PointMap(const Covariance& covariance, const Matrix& targets) : period_(covariance.period) {
    const std::vector<double> lengths =
        covariance.lengths.empty() ? std::vector(targets.cols(), covariance.length) : covariance.lengths;
    if (std::ssize(lengths) != targets.cols())
      throw std::invalid_argument(
          fmt::format("there are {} lengths, and the points have {} coordinates", lengths.size(), targets.cols()));
    for (const double length : lengths) require_positive("length", length);
    if (period_) require_positive("period", *period_);
    // A power of two keeps the differences exact, and their squares in range.
    exponent_ = -std::ilogb(lengths.front());
    length_ = std::ldexp(lengths.front(), exponent_);
    for (const double length : lengths) stretches_.push_back(lengths.front() / length);
    // Any other factor rounds, which costs the fewest digits near the origin.
    origin_.resize(lengths.size());
    const core::Numbers entries = covariance.lengths.empty() ? core::Numbers() : finite_entries(targets);
    for (Index j = 0; j < targets.cols() && !entries.empty(); ++j)
      origin_[j] = stretches_[j] == 1 ? 0 : entries[j * targets.rows()].real();
  }

  double length() const { return length_; }

  /// A period winds each coordinate round a circle, whose chords are the distances.
  template <class R> core::HostMatrix<R> points(const Matrix& matrix) const {
    const core::Numbers entries = finite_entries(matrix);
    core::HostMatrix<R> points({matrix.rows(), matrix.cols() * (period_ ? 2 : 1)});
    core::for_each_entry(core::Cpu{}, points.shape(), [&](Index i, Index column) {
      const Index j = column % matrix.cols();
      const core::Number entry = entries[i + j * points.rows()];
      double coordinate = entry.real() - origin_[j];
      if (period_) {
        const double angle = 2 * std::numbers::pi * (std::remainder(coordinate, *period_) / *period_);
        coordinate = column == j ? std::cos(angle) : std::sin(angle);
      }
      points(i, column) = static_cast<R>(std::ldexp(coordinate * stretches_[j], exponent_));
      if (entry.imag() == 0 && std::isfinite(points(i, column))) return;
      throw std::invalid_argument(fmt::format("{}: the coordinate in row {}, column {} is {}",
                                              Internals::of(matrix).name, i + 1, j + 1,
                                              entry.imag() != 0 ? "complex" : "too large beside the length"));
    });
    return points;
  }

 private:
  std::optional<double> period_;
  std::vector<double> stretches_, origin_;
  double length_ = 1;
  int exponent_ = 0;
};

Operator make_kernel(const Matrix& targets, const Matrix* sources, const Covariance& covariance) {
  return make_in(
      Internals::of(targets).runtime, targets.precision(),
      [&]<class T>(T) {
        const std::optional<double> nu = covariance.nu;
        if (nu && !(*nu >= 0.1 && *nu <= 100))
          throw std::invalid_argument(fmt::format("nu must lie between 0.1 and 100, and is {}", *nu));
        if (targets.cols() == 0) throw std::invalid_argument("the points have no coordinates");
        const PointMap map(covariance, targets);
        return core::kernel_operator<T>(
            nu ? core::Covariance::matern(map.length(), *nu) : core::Covariance::gaussian(map.length()),
            map.points<core::Real<T>>(targets),
            sources ? std::optional(map.points<core::Real<T>>(*sources)) : std::nullopt);
      },
      detail::Presence(targets, sources != nullptr ? *sources : targets));
}

}  // namespace

Operator Operator::identity(const Runtime& runtime, std::int64_t order, Precision precision) {
  if (order < 0 || order > Index{1} << 50)
    throw Error(Error::Kind::input, fmt::format("there is no identity of order {}", order));
  return make_in(Internals::of(runtime), precision, [&]<class T>(T) { return core::scalar_operator<T>(order, 1); });
}

Operator Operator::fourier(const Runtime& runtime, std::int64_t order, Precision precision) {
  if (order < 0 || order > std::numeric_limits<int>::max())
    throw Error(Error::Kind::input, fmt::format("there is no Fourier transform of order {}", order));
  return make_in(Internals::of(runtime), promoted_precision(precision, Precision::c64),
                 [&]<class T>(T) { return core::fourier_operator<T>(order); });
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

#include "starla/algebra.hpp"

#include <fmt/format.h>

#include "drivers/api/operator_internals.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/solvers/factorise.hpp"

namespace starla {
namespace {

[[noreturn]] void refuse(const std::string& message) { throw Error(Error::Kind::input, message); }

std::string shape_of(const Operator& a) { return fmt::format("{}x{}", a.rows(), a.cols()); }

void require_square(const Operator& a, const char* function) {
  if (a.rows() != a.cols())
    refuse(fmt::format("{} needs a square operator, and this one is {}", function, shape_of(a)));
}

/// make(the parts in their own type).
template <class F> Operator combine(const std::vector<Operator>& parts, F make) {
  return detail::call(parts.front(), [&]<class T>(const core::Operator<T>&) {
    core::Operators<T> typed;
    detail::Presence presence;
    for (const Operator& part : parts) {
      presence.add(part);
      if (part.precision() != io::precision_for<T>) {
        refuse(fmt::format("operators in {} and {} cannot be combined", enum_name(io::precision_for<T>),
                           enum_name(part.precision())));
      }
      typed.push_back(detail::core_of<T>(part));
    }
    return detail::operator_of<T>(detail::Internals::of(parts.front()).runtime, make(typed), presence.is_on_gpu);
  });
}

}  // namespace

Operator operator+(const Operator& a, const Operator& b) {
  if (a.rows() != b.rows() || a.cols() != b.cols())
    refuse(fmt::format("the terms are {} and {}, but they need the same shape", shape_of(a), shape_of(b)));
  return combine({a, b}, [](const auto& parts) { return core::sum(parts); });
}

Operator operator*(const Operator& a, const Operator& b) {
  if (a.cols() != b.rows())
    refuse(fmt::format("the factors are {} and {}, but the second needs {} rows", shape_of(a), shape_of(b), a.cols()));
  return combine({a, b}, [](const auto& parts) { return core::product(parts); });
}

Operator operator*(std::complex<double> weight, const Operator& a) {
  const core::Number checked = core::as_number(detail::scalar_for("the weight", weight, a.precision()));
  return combine({a}, [&](const auto& parts) { return core::scaled(checked, parts[0]); });
}

Operator operator-(const Operator& a) { return -1.0 * a; }
Operator operator-(const Operator& a, const Operator& b) { return a + -b; }

Operator adjoint(const Operator& a) {
  return combine({a}, [](const auto& parts) { return core::adjoint(parts[0]); });
}

Operator inv(const Operator& a) {
  require_square(a, "inv");
  return combine({a}, [](const auto& parts) { return core::inverse(parts[0]); });
}

Operator kron(const Operator& a, const Operator& b) {
  return combine({a, b}, [](const auto& parts) { return core::kronecker(parts[0], parts[1]); });
}

Operator kronsum(const Operator& a, const Operator& b) {
  require_square(a, "kronsum");
  require_square(b, "kronsum");
  return combine({a, b}, [](const auto& parts) { return core::kronecker_sum(parts[0], parts[1]); });
}

Operator blockdiag(const std::vector<Operator>& blocks) {
  if (blocks.empty()) refuse("blockdiag needs a block");
  return combine(blocks, [](const auto& parts) { return core::block_diagonal(parts); });
}

Operator tril(const Operator& a) {
  require_square(a, "tril");
  return combine({a}, [](const auto& parts) { return core::lower_triangle(*parts[0]); });
}

Operator triu(const Operator& a) {
  require_square(a, "triu");
  return adjoint(tril(adjoint(a)));
}

}  // namespace starla

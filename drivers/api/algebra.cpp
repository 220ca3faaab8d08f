#include "starla/algebra.hpp"

#include "drivers/api/operator_internals.hpp"
#include "graphs/functions/promotion.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/solvers/factorise.hpp"

namespace starla {
namespace {

using namespace detail;

std::string sides_of(const Operator& a) { return fmt::format("{}x{}", a.rows(), a.cols()); }

void require_same_shape(const Operator& a, const Operator& b, const char* parts, const char* who_needs) {
  require(a.rows() == b.rows() && a.cols() == b.cols(), "the {} are {} and {}, but {} the same shape", parts,
          sides_of(a), sides_of(b), who_needs);
}

void require_stackable(const std::vector<Operator>& blocks, std::int64_t (Operator::*side)() const, const char* lines) {
  require(!blocks.empty(), "there is no block to stack");
  for (const Operator& block : blocks) {
    require((block.*side)() == (blocks.front().*side)(), "the blocks are {} and {}, but they need as many {}",
            sides_of(blocks.front()), sides_of(block), lines);
  }
}

std::vector<Operator> in_one_precision(std::vector<Operator> parts) {
  Precision precision = parts.front().precision();
  for (const Operator& part : parts) precision = promoted_precision(precision, part.precision());
  for (Operator& part : parts) part = promoted(part, precision);
  return parts;
}

/// Weights are multiplied in FP64, and rounded only when they meet a vector.
template <class T> void require_weight_in_range(const core::OperatorPtr<T>& a) {
  using Limits = std::numeric_limits<core::Real<T>>;
  const double size = std::abs(a->scalar().value_or(core::without_weight(a).first));
  constexpr double few_digits = 1e4;
  require(size == 0 || (size >= few_digits * Limits::denorm_min() && size <= Limits::max()),
          "a weight of {:.3g} is out of the range of {}", size, enum_name(io::precision_for<T>));
}

/// Calls make(parts), with the parts in the type that holds them all.
template <class F> Operator combine(const std::vector<Operator>& given, F make) {
  Operands operands;
  for (const Operator& part : given) operands.add(part);
  return call(operands, [&] {
    const std::vector<Operator> parts = in_one_precision(given);
    return call(parts.front(), [&]<class T>(const core::OperatorPtr<T>&) {
      core::Operators<T> typed;
      for (const Operator& part : parts) typed.push_back(core_of<T>(part));
      const core::OperatorPtr<T> whole = make(typed);
      require_weight_in_range(whole);
      return operator_of<T>(operands, whole);
    });
  });
}

using Joint = Internals::OperatorData::Joint;

Operator join(Joint joint, const Operator& a, const Operator& b) try {
  constexpr core::Index few = 64;
  if (Internals::of(a).terms_in(joint) + Internals::of(b).terms_in(joint) <= few)
    return combine({a, b},
                   [&](const auto& parts) { return joint == Joint::sum ? core::sum(parts) : core::product(parts); });
  const std::vector<Operator> parts = in_one_precision({a, b});
  return Internals::wrap(joint, Internals::pointer_of(parts[0]), Internals::pointer_of(parts[1]));
} catch (...) {
  rethrow_as_error();
}

}  // namespace

Operator promoted(const Operator& a, Precision precision) {
  const Precision wanted = promoted_precision(a.precision(), working_precision(precision));
  if (wanted == a.precision()) return a;
  const auto step = [&]<class T>(const core::OperatorPtr<T>& typed) {
    const auto to = [&]<class To>(To) {
      const auto& data = Internals::of(a);
      return Internals::wrap(data.runtime, core::promoted<To>(typed), data.name, data.location);
    };
    if constexpr (sizeof(core::Real<T>) == 4) {
      if (wanted != Precision::c64) return to(core::Wide<T>{});
    }
    if constexpr (!core::is_complex<T>) return to(core::Complex<core::Real<T>>{});
    return a;
  };
  return promoted(call(a, step), wanted);
}

Operator operator+(const Operator& a, const Operator& b) {
  require_same_shape(a, b, "terms", "they need");
  return join(Joint::sum, a, b);
}

Operator operator*(const Operator& a, const Operator& b) {
  require(a.cols() == b.rows(), "the factors are {} and {}, but the second needs {} rows", sides_of(a), sides_of(b),
          a.cols());
  return join(Joint::product, a, b);
}

Operator operator*(std::complex<double> weight, const Operator& a) {
  const Operator wide = weight.imag() != 0 ? promoted(a, Precision::c64) : a;
  const core::Number checked = core::as_number(scalar_for("the weight", weight, wide.precision()));
  return combine({wide}, [&](const auto& parts) { return core::scaled(checked, parts[0]); });
}

Operator operator-(const Operator& a) { return -1.0 * a; }
Operator operator-(const Operator& a, const Operator& b) { return a + -b; }

Operator adjoint(const Operator& a) {
  return combine({a}, [](const auto& parts) { return core::adjoint(parts[0]); });
}

Operator transpose(const Operator& a) {
  return combine({a}, [](const auto& parts) { return core::conjugate(core::adjoint(parts[0])); });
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
  require(!blocks.empty(), "blockdiag needs a block");
  return combine(blocks, [](const auto& parts) { return core::block_diagonal(parts); });
}

Operator hadamard(const Operator& a, const Operator& b) {
  require_same_shape(a, b, "factors", "an entrywise product needs");
  return combine({a, b}, [](const auto& parts) { return core::hadamard(parts[0], parts[1]); });
}

Operator hstack(const std::vector<Operator>& blocks) {
  require_stackable(blocks, &Operator::rows, "rows");
  return combine(blocks, [](const auto& parts) { return core::hstack(parts); });
}

Operator vstack(const std::vector<Operator>& blocks) {
  require_stackable(blocks, &Operator::cols, "columns");
  return combine(blocks, [](const auto& parts) { return core::vstack(parts); });
}

Operator slice(const Operator& a, std::int64_t first_row, std::int64_t first_col, std::int64_t rows,
               std::int64_t cols) {
  require(
      std::min({first_row, first_col, rows, cols}) >= 0 && rows <= a.rows() - first_row && cols <= a.cols() - first_col,
      "a {} operator has no {}x{} block at ({}, {})", sides_of(a), rows, cols, first_row, first_col);
  return combine({a}, [&](const auto& parts) {
    return core::slice(parts[0], core::region_at({first_row, first_col}, {rows, cols}));
  });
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

#include "graphs/operators/shortcuts.hpp"

#include <fmt/format.h>

#include "graphs/operators/algebra.hpp"
#include "graphs/operators/direct.hpp"
#include "graphs/operators/exact.hpp"

namespace starla::core {
namespace {

template <class T> OperatorPtr<T> reciprocals(Numbers values) {
  for (Number& value : values) value = 1.0 / value;
  return diagonal_operator<T>(std::move(values));
}

/// [U₁ U₂ …]·[V₁; V₂; …].
template <class T> LowRank<T> side_by_side(const std::vector<LowRank<T>>& terms) {
  Operators<T> lefts;
  Operators<T> rights;
  for (const auto& [left, right] : terms) {
    lefts.push_back(left);
    rights.push_back(right);
  }
  return {hstack(lefts), vstack(rights)};
}

/// The formula loses digits where the diagonal is tiny beside the rest. A solve with a random vector shows that.
template <class T> bool is_accurate(const Operator<T>& a, const Operator<T>& inverse, std::uint64_t seed) {
  const Vectors<T> b({a.rows(), 1}, block_rows_for(a, 1));
  fill_random(b, ~seed);
  const Vectors<T> x = times(inverse, b);
  a.apply({.alpha = -1, .beta = 1}, x, b);
  return norms_of(b).squares.root() <=
         100 * epsilon<T> * std::sqrt(a.rows()) * typical_gain(a, seed) * norms_of(x).squares.root();
}

}  // namespace

template <class T> Factor<T> by_diagonal(const Operator<T>& a, const Request& request) {
  const Numbers entries = diagonal_of_part(a, 0).value_or(Numbers());
  if (const auto zero = std::find(entries.begin(), entries.end(), 0.0); zero != entries.end()) {
    throw Singular(fmt::format("a diagonal has a zero in row {}", zero - entries.begin() + 1));
  }
  request.note("diagonal");
  return {reciprocals<T>(entries), [result = LogDeterminant::of(entries)] { return result; }};
}

template <class T> std::optional<Factor<T>> by_eigensystem(const Operator<T>& a, const Request& request) {
  const std::optional<Eigensystem<T>> system = eigensystem_by_rule(a);
  if (!system || !system->basis) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(system->values, {}, [](Number value) { return std::abs(value); });
  if (std::abs(least) <= 4 * epsilon<T> * std::abs(most)) {
    // The rounding errors of the parts multiply, so the dense form may still show that it is not singular.
    constexpr Index quick_order = 4096;
    if (least != 0.0 && a.rows() <= quick_order && has_room_for_direct(a)) return std::nullopt;
    throw Singular(fmt::format("it has eigenvalues of magnitude {:.1e} and {:.1e}", std::abs(least), std::abs(most)),
                   least == 0.0);
  }
  request.note("eigendecomposition");
  const OperatorPtr<T> basis = system->basis();
  return Factor<T>{product<T>({basis, reciprocals<T>(system->values), adjoint(basis)}),
                   [result = LogDeterminant::of(system->values)] { return result; }};
}

template <class T> Factor<T> woodbury(const Numbers& d, const std::vector<LowRank<T>>& terms, const Request& request) {
  const OperatorPtr<T> base = reciprocals<T>(d);
  const LogDeterminant own = LogDeterminant::of(d);
  if (terms.empty()) return {base, [own] { return own; }};
  const auto [u, v] = side_by_side(terms);
  const Factor<T> core =
      direct_factor(*sum<T>({product<T>({v, base, u}), scalar_operator<T>(u->cols(), 1)}), {.seed = request.seed});
  return {sum<T>({base, scaled(-1, product<T>({base, u, core.inverse, v, base}))}),
          [own, logdet = core.logdet] { return logdet() *= own; }};
}

template <class T> std::optional<Factor<T>> by_woodbury(const Operator<T>& a, const Request& request) {
  Operators<T> diagonals;
  std::vector<LowRank<T>> terms;
  Index rank = 0;
  for (const OperatorPtr<T>& term : a.parts()) {
    const std::optional<LowRank<T>> split = term->low_rank();
    if (!split && !term->traits().is_diagonal) return std::nullopt;
    if (split)
      rank += terms.emplace_back(*split).left->cols();
    else
      diagonals.push_back(term);
  }
  if (diagonals.empty() || rank == 0 || 2 * rank > a.rows()) return std::nullopt;
  const Numbers d = diagonal_of_part(*sum(diagonals), 0).value_or(Numbers());
  if (std::find(d.begin(), d.end(), 0.0) != d.end()) return std::nullopt;
  try {
    Factor<T> factor = woodbury(d, terms, request);
    if (!is_accurate(a, *factor.inverse, request.seed)) return std::nullopt;
    request.note("woodbury");
    return factor;
  } catch (const NumericalError&) {
    return std::nullopt;  // the fault may be the formula's
  }
}

#define INSTANTIATE(T)                                                                         \
  template Factor<T> by_diagonal(const Operator<T>&, const Request&);                          \
  template std::optional<Factor<T>> by_eigensystem(const Operator<T>&, const Request&);        \
  template Factor<T> woodbury(const Numbers&, const std::vector<LowRank<T>>&, const Request&); \
  template std::optional<Factor<T>> by_woodbury(const Operator<T>&, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

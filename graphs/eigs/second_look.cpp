#include "graphs/eigs/second_look.hpp"

#include <fmt/format.h>

#include <random>

#include "graphs/operators/algebra.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/operators/sparse.hpp"

namespace starla::core {
namespace {

struct Claims {
  Numbers values;
  std::vector<double> residuals, errors;
  std::function<Numbers(Index)> vector;
};

template <class T> Claims claims_of(const Eigenpairs<T>& found) {
  const auto vector = [found](Index k) { return unpacked_vector(found.vectors, found.values, k); };
  return {found.values, found.residuals, found.errors.empty() ? found.residuals : found.errors, vector};
}

template <class T> Claims claims_of(const RuledPairs<T>& found) {
  return {found.values, found.residuals, found.residuals,
          [&found](Index k) { return found.vectors.block(0, k, found.vectors.rows(), 1).numbers(); }};
}

/// Whether a value is 0 but for the rounding errors of the entries that its own vector meets.
template <class T> bool is_plain_zero(const Operator<T>& a, const Claims& claims, Index k) {
  Numbers x = claims.vector(k);
  std::mt19937 signs(k);
  for (Number& entry : x) entry *= signs() % 2 == 0 ? 1 : -1;
  const double size = residual_of(a, 0, x);  // of A·x before its terms cancel
  constexpr double mild_condition = 1e3;
  return claims.errors[k] <=
         std::min(std::sqrt(epsilon<T>) * size, mild_condition * std::max(claims.residuals[k], epsilon<T> * size));
}

/// The first value whose error may be large. With `strictly`, also one whose residual misses the tolerance.
template <class T>
std::optional<Index> first_doubt(const Operator<T>& a, const EigenGoal& goal, const Claims& claims, bool strictly) {
  const double share = std::max(std::sqrt(goal.tolerance), 1e-3);
  for (Index k = 0; k < std::ssize(claims.values); ++k) {
    const double size = std::abs(claims.values[k]);
    const bool is_loose = strictly && claims.residuals[k] > std::max(goal.tolerance, 1e3 * epsilon<T>) * size;
    if ((claims.errors[k] > share * size || is_loose) && !is_plain_zero(a, claims, k)) return k;
  }
  return std::nullopt;
}

template <class T> std::string warning_for(const Operator<T>& a, const EigenGoal& goal, const Claims& claims) {
  const std::optional<Index> k = first_doubt(a, goal, claims, false);
  if (!k) return "";
  const bool is_sensitive = claims.errors[*k] > 10 * claims.residuals[*k];
  return fmt::format(
      "eigenvalue {}, of magnitude {:.3g}, may be wrong by {:.1e}: {}", *k + 1, std::abs(claims.values[*k]),
      claims.errors[*k],
      is_sensitive ? "it is ill-conditioned" : "it is lost among the rounding errors of far larger entries");
}

/// Powers of two in D that even out the rows and columns of D⁻¹·A·D, from products alone (Chen and Demmel, 2000).
template <class T> struct Balanced {
  Balanced(const OperatorPtr<T>& a, long double gain, std::uint64_t seed) : d(a->rows(), 1), op(a) {
    constexpr int most_sweeps = 40;
    constexpr int range = std::numeric_limits<Real<T>>::max_exponent / 3;
    for (int sweep = 0, changes = 1; sweep < most_sweeps && std::exchange(changes, 0) > 0; ++sweep) {
      const Numbers rows = rough_row_squares(*op, {Op::none, unit_scale<T>(gain)}, seed + sweep);
      const Numbers cols = rough_row_squares(*op, {Op::adjoint, unit_scale<T>(gain)}, seed + sweep);
      Numbers inverse(d.size());
      for (std::size_t i = 0; i < d.size(); ++i) {
        // All rows move at once, so each takes half of the step that it would alone.
        const bool is_known = std::isnormal(rows[i].real()) && std::isnormal(cols[i].real());
        const int step = is_known ? (std::ilogb(rows[i].real()) - std::ilogb(cols[i].real())) / 8 : 0;
        changes += step != 0 ? 1 : 0;
        d[i] = std::ldexp(1.0, std::clamp(std::ilogb(d[i].real()) + step, -range, +range));
        inverse[i] = 1.0 / d[i];
      }
      op = product<T>({diagonal_operator<T>(inverse), a, diagonal_operator<T>(d)});
    }
  }

  Numbers d;
  OperatorPtr<T> op;
};

template <class T> std::optional<SecondLook<T>> by_schur(const Operator<T>& a, const EigenGoal& goal) {
  const std::optional<Eigensystem<T>> system = eigensystem_of_part(a);
  if (!system || !system->perturbed) return std::nullopt;
  RuledPairs<T> pairs = best_pairs(a, *system, goal);
  Claims claims = claims_of(pairs);
  const Numbers moved = system->perturbed();
  for (std::size_t k = 0; k < claims.values.size(); ++k)
    claims.errors[k] = distance_to_nearest(moved, claims.values[k]);
  std::string warning = warning_for(a, goal, claims);
  return SecondLook<T>{std::move(pairs), "schur", std::move(warning)};
}

template <class T>
std::optional<SecondLook<T>> by_balancing(const OperatorPtr<T>& a, long double gain, const EigenGoal& goal) {
  if (!a->traits().has_entries && sparse_entries(*a) == nullptr) return std::nullopt;  // it may have no adjoint
  const Balanced<T> balanced(a, gain, goal.seed);
  if (std::ranges::count(balanced.d, 1.0) == a->rows()) return std::nullopt;
  const Eigenpairs<T> found = eigenpairs(*balanced.op, typical_gain(*balanced.op, goal.seed), goal);
  if (!found.finished) return std::nullopt;
  const Claims claims = claims_of(found);
  const auto vector = [&](Index k) {
    Numbers x = claims.vector(k);
    std::ranges::transform(x, balanced.d, x.begin(), std::multiplies());
    return normalised(std::move(x));
  };
  return SecondLook<T>{best_pairs<T>(*a, {claims.values, vector, nullptr}, goal), "balancing",
                       warning_for(*balanced.op, goal, claims)};
}

}  // namespace

template <class T>
SecondLook<T> second_look(const OperatorPtr<T>& a, long double gain, const EigenGoal& goal, const Eigenpairs<T>& found,
                          bool may_improve) {
  if (!found.finished) return {};
  const Claims claims = claims_of(found);
  if (may_improve && !goal.hermitian && first_doubt(*a, goal, claims, true)) {
    std::optional<SecondLook<T>> look = by_schur(*a, goal);
    if (!look) look = by_balancing(a, gain, goal);
    if (look && look->better) {
      // The residuals are those of A itself, whose norm may be far above the balanced one.
      const double floor = goal.tolerance * static_cast<double>(gain) * std::sqrt(a->rows());
      for (double& bound : look->better->bounds) bound = std::max(bound, floor);
      return std::move(*look);
    }
  }
  return {.warning = warning_for(*a, goal, claims)};
}

template <class T> std::string doubt_about(const Operator<T>& a, const EigenGoal& goal, const RuledPairs<T>& found) {
  return warning_for(a, goal, claims_of(found));
}

#define INSTANTIATE(T)                                                                                           \
  template SecondLook<T> second_look(const OperatorPtr<T>&, long double, const EigenGoal&, const Eigenpairs<T>&, \
                                     bool);                                                                      \
  template std::string doubt_about(const Operator<T>&, const EigenGoal&, const RuledPairs<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

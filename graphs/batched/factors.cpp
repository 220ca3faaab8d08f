#include "graphs/batched/factors.hpp"

#include "codelets/backend/vendor.hpp"
#include "codelets/batched/cholesky.hpp"
#include "codelets/batched/functions.hpp"
#include "codelets/batched/lu.hpp"
#include "codelets/batched/substitution.hpp"
#include "graphs/base/conditioning.hpp"
#include "graphs/base/hermitian.hpp"
#include "graphs/cholesky/singularity.hpp"
#include "graphs/factors/general_factor.hpp"
#include "tasks/tuning.hpp"

namespace starla::core::batched {
namespace {

bool suits_teams(Index order, Index columns = 0) { return order <= tuning().batch_order && columns <= Index{1} << 20; }

template <class T> LuLimits lu_limits(Index order, bool keeps_pivots) {
  return {.epsilon = epsilon<T>,
          .even_ratio = keeps_pivots ? ratio_for_lapack_pivots : FactorOptions().tolerated_ratio,
          .growth = tolerated_growth(order),
          .trusted_rcond = least_trusted_rcond<T>(),
          .warning_rcond = nearly_singular_rcond<T>(),
          .backward_error = rounding_level<T>(order),
          .may_refuse = order < least_order_with_chance_pivots};
}

}  // namespace

template <class T> Plan cholesky_plan(Index order, bool tests_symmetry) {
  Plan plan{.test = tests_symmetry ? hermitian_test<T>(order) : nullptr,
            .warning = std::string("the matrix may be singular: ") + nearly_singular};
  if (suits_teams(order)) plan.methods = {method_of(Cholesky<T>{narrow(order), lost_eigenvalue<T>})};
  if (order <= tuning().lone_cholesky_order && !tests_symmetry)
    plan.lone = method_of(Cholesky<T>{narrow(order), lost_eigenvalue<T>, true});
  return plan;
}

template <class T> MethodPtr lone_solve(Index order, Index columns, bool inverts) {
  // Each right-hand side costs passes over A.
  constexpr Index most_right_sides = 8;
  if (order > tuning().lone_lu_order || (!inverts && columns > most_right_sides)) return nullptr;
  return method_of(Lu<T>{narrow(order), narrow(columns), lu_limits<T>(order, false), true});
}

template <class T> Methods lu_methods(Index order, Index columns, bool keeps_pivots) {
  if (!suits_teams(order, columns)) return {};
  LuLimits limits = lu_limits<T>(order, keeps_pivots);
  Methods methods{method_of(Lu<T>{narrow(order), narrow(columns), limits})};
  if constexpr (!std::is_same_v<T, Wide<T>>) {
    // FP64 has digits to spare for bad scales, so they matter only where they could cause a warning.
    limits.trusted_rcond = limits.warning_rcond;
    methods.push_back(method_of(Lu<Wide<T>>{narrow(order), narrow(columns), limits}));
  }
  return methods;
}

template <class T> Methods substitution_methods(Index order, Index columns, const std::vector<Triangle>& triangles) {
  if (!suits_teams(order, columns)) return {};
  return {method_of(Substitution<T>{
      narrow(order), narrow(columns), {triangles.front(), triangles.back()}, narrow(std::ssize(triangles))})};
}

template <class T> MethodPtr hermitian_test(Index order) {
  return method_of(HermitianTest<T>{narrow(order), hermitian_tolerance * epsilon<T>, false});
}

std::string warning_for(const Verdict& verdict) {
  if (verdict.kind == Verdict::singular) return Singular::at_pivot(verdict.pivot - 1, verdict.rcond == 0).what();
  return nearly_singular_warning(verdict.rcond);
}

#define INSTANTIATE(T)                                                                  \
  template Plan cholesky_plan<T>(Index, bool);                                          \
  template MethodPtr lone_solve<T>(Index, Index, bool);                                 \
  template Methods lu_methods<T>(Index, Index, bool);                                   \
  template Methods substitution_methods<T>(Index, Index, const std::vector<Triangle>&); \
  template MethodPtr hermitian_test<T>(Index);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched

#include "graphs/batched/spectra.hpp"

#include "codelets/batched_spectra/cholesky_qr.hpp"
#include "codelets/batched_spectra/eigh.hpp"
#include "codelets/batched_spectra/least_squares.hpp"
#include "codelets/batched_spectra/polar.hpp"
#include "graphs/batched/factors.hpp"
#include "graphs/eigh/graded.hpp"
#include "graphs/factors/rank.hpp"
#include "tasks/job.hpp"
#include "tasks/room.hpp"
#include "tasks/tuning.hpp"

namespace starla::core::batched {
namespace {

/// Larger members keep all workers busy one at a time. On a GPU, a block's shared memory must also hold three columns.
bool suits_stages(Shape a, Basis basis = Basis::thin) {
  Index largest_order = 1536;
  for (const GpuProperties& gpu : job().machine().gpus) {
    if (has_full_gpus())
      largest_order = std::min<Index>(largest_order, gpu.shared_bytes / (4 * sizeof(Complex<double>)));
  }
  const auto [shorter, longer] = std::minmax(a.rows, a.cols);
  return shorter <= largest_order && longer <= (basis == Basis::full ? largest_order : 8 * largest_order);
}

Plan with_lone_svd(Shape a, const Methods& methods) {
  return {.methods = methods, .lone = std::min(a.rows, a.cols) <= tuning().lone_svd_order ? methods.front() : nullptr};
}

}  // namespace

template <class T> Methods eigh_methods(Index order) {
  if (!suits_stages({order, order})) return {};
  Methods methods{method_of(Eigh<T>{order, graded_range<T>(order)})};
  // Beyond this, a warp takes longer than the refinement of many single matrices does.
  constexpr Index largest_jacobi = 128;
  if (order <= largest_jacobi) methods.push_back(method_of(JacobiEigh<T>{order}));
  return methods;
}

template <class T> Plan eigh_plan(Index order, bool tests_symmetry) {
  Plan plan{eigh_methods<T>(order), tests_symmetry ? hermitian_test<T>(order) : nullptr};
  if (!plan.methods.empty() && !tests_symmetry && order <= tuning().one_task_eigh_order)
    plan.lone = plan.methods.front();
  return plan;
}

template <class T> Plan svd_plan(Shape a, Basis basis) {
  if (!suits_stages(a, basis)) return {};
  const bool is_full = basis == Basis::full;
  return with_lone_svd(
      a, {method_of(Svd<T>{a, is_full}), method_of(Svd<Wide<T>>{.shape = a, .is_full = is_full, .is_careful = true})});
}

template <class T> Plan polar_plan(Shape a) {
  if (!suits_stages(a) || a.cols > tuning().batch_order) return {};
  return with_lone_svd(
      a, {method_of(PolarFactors<T>{{a}}), method_of(PolarFactors<Wide<T>>{{.shape = a, .is_careful = true}})});
}

template <class T> Plan qr_plan(Shape a, Basis basis) {
  // Up to this width, Householder's chain of panels is the shorter one. A skinny matrix has a graph for its Gram
  // matrix.
  constexpr Index narrow_panels = 96, skinny_ratio = 16;
  const Index thin = basis == Basis::none ? 0 : std::min(a.rows, a.cols);
  Plan plan;
  if (suits_stages(a, basis)) plan.methods = {method_of(Qr<T>{a, basis == Basis::full ? a.rows : thin})};
  if (a.cols <= narrow_panels && !plan.methods.empty() && tuning().lone_order > 0)
    plan.lone = plan.methods.front();
  else if (a.cols <= std::min(a.rows, tuning().lone_cholesky_qr_order) && a.rows <= skinny_ratio * a.cols &&
           basis != Basis::full)
    plan.lone = method_of(CholeskyQr<T>{a});
  return plan;
}

template <class T> Methods least_squares_methods(Shape a, Index right_sides, std::optional<double> rcond) {
  using W = Wide<T>;
  if (!suits_stages(a)) return {};
  const RankRule rule = RankRule::of<T>(a, rcond);
  // FP64 has digits to spare for data in FP32.
  const RankLimits limits{rule.cutoff, rule.is_default ? even_ratio : INFINITY, std::is_same_v<T, W> ? 64.0 : 0x1p14};
  const double precision = std::min(epsilon<T>, rule.cutoff);
  return {method_of(LeastSquares<W>{{.shape = a, .precision = precision}, right_sides, limits}),
          method_of(LeastSquares<W>{{.shape = a, .is_careful = true}, right_sides, limits})};
}

#define INSTANTIATE(T)                     \
  template Methods eigh_methods<T>(Index); \
  template Plan eigh_plan<T>(Index, bool); \
  template Plan svd_plan<T>(Shape, Basis); \
  template Plan polar_plan<T>(Shape);      \
  template Plan qr_plan<T>(Shape, Basis);  \
  template Methods least_squares_methods<T>(Shape, Index, std::optional<double>);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched

#include "graphs/eigh/solver.hpp"

#include "graphs/base/diagonal.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/cholesky/cholesky.hpp"
#include "graphs/eigh/columns.hpp"
#include "graphs/eigh/graded.hpp"
#include "graphs/eigh/lost_rows.hpp"
#include "tasks/scopes.hpp"

namespace starla::core {

template <class T> Norms EighSolver<T>::reduce_by(const Matrix<T>& l, const Numbers& diagonal) {
  l_ = l;
  // In the units in which B has a unit diagonal, the smallest row of A tells how far down the entries fix eigenvalues.
  const Matrix<T> spare(a_.shape(), a_.tile_size());
  Scales units;
  for (const Number entry : diagonal) units.push_back(1 / std::sqrt(entry.real()));
  scale(Side::left, units, a_, spare);
  scale(Side::right, units, spare, spare);
  const long double least = a_.rows() > 0 ? std::ranges::min(row_scales(spare)) : 0;

  copy(a_, spare);
  trsm(Side::left, {}, l, a_);
  trsm(Side::right, {.op = Op::adjoint}, l, a_);
  fill_triangle(a_, Part::hermitian);
  found_.entries = norms_of(a_);
  if (refinement_ == RefineWhen::always || found_.entries.largest > 2 * harmless_range(a_.rows()) * least)
    original_ = spare;
  return found_.entries;
}

template <class T> void EighSolver<T>::solve(const EighPlan& plan) {
  if (l_.rows() == 0 && (refinement_ == RefineWhen::always || is_graded(a_, found_)))
    copy(a_, original_.emplace(a_.shape(), a_.tile_size()));
  if (original_)
    plan_for_refinement_.emplace(a_.rows(), a_.tile_size(), sizeof(T), vector_kind<T>(), plan.is_one_task)
        .require_room();
  values_ = system_.emplace(a_, found_.entries.squares.root(), original_ ? *plan_for_refinement_ : plan).values();
  if (!original_) return;
  write_unrefined_vectors(0, a_);
  fill_triangle(*original_, Part::hermitian);
  refine_by_levels(*original_, a_, values_, l_);
  has_lost_rows_ = l_.rows() == 0 && !recover_lost_rows(*original_, a_, values_);
}

template <class T> void EighSolver<T>::write_unrefined_vectors(Index first, const Matrix<T>& x) {
  system_->write_vectors(first, x);
  if (l_.rows() > 0) trsm(Side::left, {.op = Op::adjoint}, l_, x);
}

template <class T> void EighSolver<T>::write_vectors(Index first, const Matrix<T>& x) {
  if (!original_) return write_unrefined_vectors(first, x);
  if (x.cols() > 0 && &x(0, 0).handle() != &a_(0, 0).handle()) copy_columns(a_, {first, first + x.cols()}, x);
}

template <class T>
std::vector<long double> eigh_in_place(const Matrix<T>& a, const Matrix<T>& b, RefineWhen refinement) {
  const EighPlan plan(a.rows(), a.tile_size(), sizeof(T), vector_kind<T>());
  plan.require_room();
  EighSolver<T> solver(a, symmetry_norms_of(a), refinement);
  if (b.rows() > 0) {
    const Numbers diagonal = diagonal_of(b);
    potrf(b);
    if (!std::isfinite(solver.reduce_by(b, diagonal).largest))
      throw NumericalError("the eigenproblem has overflowed in its reduction by the mass matrix");
  }
  solver.solve(plan);
  solver.write_vectors(0, a);
  return solver.values();
}

#define INSTANTIATE(T)          \
  template class EighSolver<T>; \
  template std::vector<long double> eigh_in_place(const Matrix<T>&, const Matrix<T>&, RefineWhen);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

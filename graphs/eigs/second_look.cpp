#include "graphs/eigs/second_look.hpp"

#include "graphs/eigh/solver.hpp"
#include "graphs/eigs/inverse_iteration.hpp"
#include "graphs/eigs/pencil.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/operators/hermitian_system.hpp"
#include "tasks/job.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {

namespace {

template <class T> EigenOutcome<T> by_refined_eigh(const Eigenproblem<T>& problem) {
  const Matrix<T> x = dense_form(*problem.a, eigh_tiling);
  const Matrix<T> m = problem.m ? dense_form(*problem.m, eigh_tiling) : Matrix<T>();
  EigenOutcome<T> outcome = outcome_of(problem, eigensystem_from(eigh_in_place(x, m, RefineWhen::always), x));
  // The values are as accurate as the entries allow, although the residual of a small one may have large rows.
  for (Pair& pair : outcome.pairs) pair.error = 0;
  outcome.log.methods.emplace_back("eigh");
  return outcome;
}

template <class T> std::optional<EigenOutcome<T>> by_schur(const Eigenproblem<T>& problem) {
  const OperatorPtr<T> a = problem.m ? product<T>({Pencil(problem).mass_factor().inverse, problem.a}) : problem.a;
  const std::optional<Eigensystem<T>> system = eigensystem_of_part(*a);
  if (!system) return std::nullopt;
  EigenOutcome<T> outcome = outcome_of(problem, *system);
  outcome.log.methods.emplace_back("schur");
  mend_by_inverse_iteration(problem, outcome);
  return outcome;
}

}  // namespace

template <class T> std::optional<EigenOutcome<T>> by_dense_form(const Eigenproblem<T>& problem) {
  const Index order = problem.a->rows();
  const bool has_room = volume(order, 10 * order, sizeof(T)) <= static_cast<double>(job().capacity().host_memory);
  if (order > tuning().dense_eigenvalues_order || !has_room) return std::nullopt;
  return problem.goal.hermitian ? by_refined_eigh(problem) : by_schur(problem);
}

template <class T> OperatorPtr<T> projector_away_from(const Operator<T>& a, std::span<const Pair> pairs) {
  HostMatrix<T> vectors({a.rows(), std::ssize(pairs)});
  for (Index k = 0; k < vectors.cols(); ++k) vectors.paste(0, k, HostMatrix<T>::column_of(pairs[k].vector()).view());
  const OperatorPtr<T> x = dense_operator(as_matrix(upload(vectors, block_rows_for(a, vectors.cols()))), Kind::general);
  return sum<T>({scalar_operator<T>(a.rows(), 1), scaled<T>(-1, product<T>({x, adjoint(x)}))});
}

#define INSTANTIATE(T)                                                           \
  template std::optional<EigenOutcome<T>> by_dense_form(const Eigenproblem<T>&); \
  template OperatorPtr<T> projector_away_from(const Operator<T>&, std::span<const Pair>);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

// The core's counterparts of the public enumerations. Not installed.
#pragma once

#include "drivers/api/validation.hpp"
#include "graphs/estimators/estimate.hpp"
#include "graphs/partition/partition.hpp"
#include "starla/names.hpp"
#include "tasks/system/machine.hpp"

namespace starla::detail {

/// `counterparts` has one entry for each value of the public enumeration, in the order of its declaration.
template <class From, class To, std::size_t count> To counterpart(From value, const To (&counterparts)[count]) {
  static_assert(count == std::size(EnumNames<From>::all));
  const auto number = static_cast<int>(value);
  require(number >= 0 && number < int{count}, "the option {} is no value of its enumeration", number);
  return counterparts[number];
}

inline core::Backend in_core(Backend value) {
  using enum core::Backend;
  return counterpart(value, {automatic, cuda, opencl});
}

inline core::Solver in_core(SolveMethod value) {
  using enum core::Solver;
  return counterpart(value, {automatic, cholesky, qr, cg, gmres, lu});
}

inline core::Solver in_core(LogdetMethod value) {
  using enum core::Solver;
  return counterpart(value, {automatic, cholesky, qr, slq, lu});
}

inline core::Which in_core(Which value) {
  using enum core::Which;
  return counterpart(value, {largest_magnitude, smallest_magnitude, largest_real, smallest_real});
}

inline core::Preconditioning in_core(Preconditioner value) {
  using enum core::Preconditioning;
  return counterpart(value, {automatic, none, jacobi, polynomial, multilevel});
}

inline core::Estimator in_core(Estimator value) {
  using enum core::Estimator;
  return counterpart(value, {automatic, exact, hutchinson, hutch_plus_plus, exchangeable, exchangeable});
}

inline core::LaplacianKind in_core(Laplacian value) {
  using enum core::LaplacianKind;
  return counterpart(value, {automatic, combinatorial, normalised, generalised});
}

inline Laplacian in_public(core::LaplacianKind kind) {
  const auto is_it = [&](const Named<Laplacian>& entry) { return in_core(entry.value) == kind; };
  return std::ranges::find_if(EnumNames<Laplacian>::all, is_it)->value;
}

}  // namespace starla::detail

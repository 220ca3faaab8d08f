// The core's counterparts of the public enumerations. Not installed.
#pragma once

#include "graphs/estimators/estimate.hpp"
#include "graphs/partition/partition.hpp"
#include "starla/names.hpp"
#include "tasks/system/machine.hpp"

namespace starla::detail {

template <class From, class To> To counterpart(From value, std::initializer_list<std::pair<From, To>> pairs) {
  for (const auto& [from, to] : pairs) {
    if (from == value) return to;
  }
  throw Error(Error::Kind::input,
              "the option " + std::to_string(static_cast<int>(value)) + " is no value of its enumeration");
}

inline core::Backend in_core(Backend value) {
  using From = Backend;
  using To = core::Backend;
  return counterpart<From, To>(value,
                               {{From::automatic, To::automatic}, {From::cuda, To::cuda}, {From::opencl, To::opencl}});
}

inline core::Solver in_core(SolveMethod value) {
  using From = SolveMethod;
  using To = core::Solver;
  return counterpart<From, To>(value, {{From::automatic, To::automatic},
                                       {From::cholesky, To::cholesky},
                                       {From::lu, To::lu},
                                       {From::qr, To::qr},
                                       {From::cg, To::cg},
                                       {From::gmres, To::gmres}});
}

inline core::Solver in_core(LogdetMethod value) {
  using From = LogdetMethod;
  using To = core::Solver;
  return counterpart<From, To>(value, {{From::automatic, To::automatic},
                                       {From::cholesky, To::cholesky},
                                       {From::lu, To::lu},
                                       {From::qr, To::qr},
                                       {From::slq, To::slq}});
}

inline core::Which in_core(Which value) {
  using From = Which;
  using To = core::Which;
  return counterpart<From, To>(value, {{From::largest_magnitude, To::largest_magnitude},
                                       {From::smallest_magnitude, To::smallest_magnitude},
                                       {From::largest_real, To::largest_real},
                                       {From::smallest_real, To::smallest_real}});
}

inline core::Preconditioning in_core(Preconditioner value) {
  using From = Preconditioner;
  using To = core::Preconditioning;
  return counterpart<From, To>(value, {{From::automatic, To::automatic},
                                       {From::none, To::none},
                                       {From::jacobi, To::jacobi},
                                       {From::polynomial, To::polynomial},
                                       {From::multilevel, To::multilevel}});
}

inline core::Estimator in_core(Estimator value) {
  using From = Estimator;
  using To = core::Estimator;
  return counterpart<From, To>(value, {{From::automatic, To::automatic},
                                       {From::exact, To::exact},
                                       {From::hutchinson, To::hutchinson},
                                       {From::hutch_plus_plus, To::hutch_plus_plus},
                                       {From::xtrace, To::exchangeable},
                                       {From::xdiag, To::exchangeable}});
}

inline core::LaplacianKind in_core(Laplacian value) {
  using From = Laplacian;
  using To = core::LaplacianKind;
  return counterpart<From, To>(value, {{From::automatic, To::automatic},
                                       {From::combinatorial, To::combinatorial},
                                       {From::normalized, To::normalised},
                                       {From::generalized, To::generalised}});
}

inline Laplacian in_public(core::LaplacianKind kind) {
  const auto is_it = [&](const Named<Laplacian>& entry) { return in_core(entry.value) == kind; };
  return std::ranges::find_if(EnumNames<Laplacian>::all, is_it)->value;
}

}  // namespace starla::detail

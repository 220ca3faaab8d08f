// The names of the enumerations' values, as the command line, its JSON and Python spell them.
#pragma once

#include <string_view>

#include "starla/estimate.hpp"
#include "starla/partition.hpp"
#include "starla/simulate.hpp"
#include "starla/solve.hpp"
#include "starla/svd.hpp"

namespace starla {

template <class Enum> struct Named {
  Enum value;
  std::string_view name;
};

/// `all` has one entry for each value.
template <class Enum> struct EnumNames;

template <> struct EnumNames<Precision> {
  static constexpr Named<Precision> all[] = {{Precision::f64, "f64"},   {Precision::f32, "f32"},
                                             {Precision::f16, "f16"},   {Precision::bf16, "bf16"},
                                             {Precision::c128, "c128"}, {Precision::c64, "c64"}};
};

template <> struct EnumNames<Uplo> {
  static constexpr Named<Uplo> all[] = {{Uplo::lower, "lower"}, {Uplo::upper, "upper"}};
};

template <> struct EnumNames<Math> {
  static constexpr Named<Math> all[] = {{Math::automatic, "auto"},
                                        {Math::strict, "strict"},
                                        {Math::mixed, "mixed"},
                                        {Math::fast, "fast"},
                                        {Math::emulated, "emulated"}};
};

template <> struct EnumNames<Backend> {
  static constexpr Named<Backend> all[] = {
      {Backend::automatic, "auto"}, {Backend::cuda, "cuda"}, {Backend::opencl, "opencl"}};
};

template <> struct EnumNames<SolveMethod> {
  static constexpr Named<SolveMethod> all[] = {{SolveMethod::automatic, "auto"}, {SolveMethod::cholesky, "cholesky"},
                                               {SolveMethod::lu, "lu"},          {SolveMethod::qr, "qr"},
                                               {SolveMethod::cg, "cg"},          {SolveMethod::gmres, "gmres"}};
};

template <> struct EnumNames<LogdetMethod> {
  static constexpr Named<LogdetMethod> all[] = {{LogdetMethod::automatic, "auto"},
                                                {LogdetMethod::cholesky, "cholesky"},
                                                {LogdetMethod::lu, "lu"},
                                                {LogdetMethod::qr, "qr"},
                                                {LogdetMethod::slq, "slq"}};
};

template <> struct EnumNames<SvdMethod> {
  static constexpr Named<SvdMethod> all[] = {{SvdMethod::automatic, "auto"},
                                             {SvdMethod::two_stage, "two-stage"},
                                             {SvdMethod::gram, "gram"},
                                             {SvdMethod::randomized, "randomized"}};
};

template <> struct EnumNames<Which> {
  static constexpr Named<Which> all[] = {{Which::largest_magnitude, "LM"},
                                         {Which::smallest_magnitude, "SM"},
                                         {Which::largest_real, "LR"},
                                         {Which::smallest_real, "SR"}};
};

template <> struct EnumNames<EigMethod> {
  static constexpr Named<EigMethod> all[] = {{EigMethod::automatic, "auto"},
                                             {EigMethod::arnoldi, "arnoldi"},
                                             {EigMethod::lanczos, "lanczos"},
                                             {EigMethod::lobpcg, "lobpcg"}};
};

template <> struct EnumNames<Preconditioner> {
  static constexpr Named<Preconditioner> all[] = {{Preconditioner::automatic, "auto"},
                                                  {Preconditioner::none, "none"},
                                                  {Preconditioner::jacobi, "jacobi"},
                                                  {Preconditioner::polynomial, "polynomial"},
                                                  {Preconditioner::multilevel, "multilevel"}};
};

template <> struct EnumNames<Estimator> {
  static constexpr Named<Estimator> all[] = {
      {Estimator::automatic, "auto"},          {Estimator::exact, "exact"},   {Estimator::hutchinson, "hutchinson"},
      {Estimator::hutch_plus_plus, "hutch++"}, {Estimator::xtrace, "xtrace"}, {Estimator::xdiag, "xdiag"}};
};

template <> struct EnumNames<Probe> {
  static constexpr Named<Probe> all[] = {{Probe::rademacher, "rademacher"}, {Probe::normal, "normal"}};
};

template <> struct EnumNames<Laplacian> {
  static constexpr Named<Laplacian> all[] = {{Laplacian::automatic, "auto"},
                                             {Laplacian::combinatorial, "combinatorial"},
                                             {Laplacian::normalized, "normalized"},
                                             {Laplacian::generalized, "generalized"}};
};

template <> struct EnumNames<SimulatedJob> {
  static constexpr Named<SimulatedJob> all[] = {{SimulatedJob::cholesky, "cholesky"},
                                                {SimulatedJob::inverse, "inverse"},
                                                {SimulatedJob::lu, "lu"},
                                                {SimulatedJob::svd, "svd"},
                                                {SimulatedJob::eigh, "eigh"}};
};

/// Empty for a number that is no value of the enumeration.
template <class Enum> constexpr std::string_view enum_name(Enum value) {
  for (const Named<Enum>& entry : EnumNames<Enum>::all) {
    if (entry.value == value) return entry.name;
  }
  return {};
}

}  // namespace starla

// The routines around an LU or a QR of a square matrix, which they keep. Not installed.
#pragma once

#include "drivers/api/driver.hpp"
#include "graphs/base/clear.hpp"
#include "graphs/base/hermitian.hpp"
#include "graphs/factors/general_check.hpp"
#include "starla/solve.hpp"

namespace starla::detail {

inline LogDeterminant zero_determinant(const core::Singular& evidence, Report report) {
  if (!evidence.is_exact) report.warnings.emplace_back(evidence.what());
  return {-std::numeric_limits<double>::infinity(), 0.0, 0, true, std::move(report)};
}

/// Runs a routine on the general factor of A, in one graph with the factorisation, while A may still be arriving.
template <class T> class GeneralDriver {
 public:
  /// The jitter goes into the tiles of A.
  GeneralDriver(const Matrix& a, core::DenseMethod method, double jitter, const Options& options)
      : driver_(Operands(a), options),
        input_(take_in(a, tile_size_for(a, core::lu_tiling))),
        a_(shifted(input_.as<T>(), jitter)),
        factor_(a_, {method, options.seed}) {
    keep(a, input_);
  }

  Solution solve(const Matrix& right_side, const Destination& destination) {
    widen(right_side);
    const Input input = take_in(right_side, right_side_tile(right_side, a_.tile_size()));
    const core::Matrix<T>& b = input.as<T>();
    const core::Matrix<T> x(b.shape(), b.tile_size());
    const Delivery delivery{"solution", destination};
    typename core::GeneralFactor<T>::Solve pending;
    const auto start = [&] { pending = factor_.start_solve(b, x); };
    driver_.input(b).result(x, delivery);
    factor_with(2 * b.cols(), start, &input);
    if (naming(name(), [&] { return settle(); })) redo(x, delivery, start);
    core::Accuracy reached = pending.accuracy.get();
    if (!factor_.is_accurate(reached)) redo(x, delivery, [&] { reached = factor_.finish_solve(pending, reached); });

    describe_factor();
    const double ratio = core::check_ratio<T>(reached, a_.rows());
    const bool converged = Check{ratio}.passed();
    if (!converged) driver_.warn(core::unstable_solution(reached));
    Report report = driver_.finish([&] { return ratio; });
    return {driver_.adopt(x), reached.residual, converged, 0, std::move(report), reached.backward_error};
  }

  MatrixResult invert(const Destination& destination) {
    const core::Matrix<T> x(a_.shape(), a_.tile_size());
    const Delivery delivery{"inverse", destination};
    const auto start = [&] { factor_.invert(x); };
    driver_.result(x, delivery);
    factor_with(2 * a_.rows() / 3, start);
    if (naming(name(), [&] { return settle(); })) {
      core::clear(x);
      redo(x, delivery, start);
    }
    if (factor_.has_doubtful_scales()) redo(x, delivery, [&] { factor_.refine_inverse(x); });
    describe_factor();
    const auto check = [&] { return core::inverse_ratio(a_, norm_, x, driver_.result_norm(), driver_.options().seed); };
    return {driver_.adopt(x), driver_.finish(check)};
  }

  LogDeterminant logdet(bool allows_singular) {
    factor_with(0, [] {});
    try {
      settle();
    } catch (const core::Singular& evidence) {
      if (!allows_singular) throw core::NumericalError(name() + ": " + evidence.what());
      return zero_determinant(evidence, driver_.finish());
    }
    const auto [value, sign] = factor_.determinant();
    describe_factor();
    Report report = driver_.finish([&] { return core::factor_ratio(a_, norm_, factor_, driver_.options().seed); });
    const bool is_real = !core::is_complex<T> || core::is_safely_hermitian<T>(core::symmetry_norms_of(a_));
    return {value, is_real ? std::copysign(1.0, sign.real()) : sign, 0, true, std::move(report), is_real};
  }

 private:
  const std::string& name() const { return input_.name; }

  core::Matrix<T> shifted(const core::Matrix<T>& a, double jitter) {
    note_jitter(jitter, io::precision_for<T>, driver_.report().warnings);
    if (jitter > 0) core::shift(a, jitter);
    return a;
  }

  /// Factors A, and submits `rest` in the same graph. For the progress estimate, `rest` costs `columns`·n².
  void factor_with(core::Index columns, const std::function<void()>& rest, const Input* b = nullptr) {
    const auto validate = [&] {
      norm_ = input_.finite_norm();
      if (b != nullptr) b->validate();
    };
    driver_.input(a_).tiled_by(a_.tile_size()).validate(validate, input_.is_arriving);
    driver_.method("lu").run(core::volume(a_.rows(), a_.rows(), a_.rows() / 3 + columns), [&] {
      factor_.start();
      rest();
    });
  }

  /// Takes a better factor if the first one will not do, and tells whether it has. It throws for a singular A.
  bool settle() {
    bool has_changed = false;
    if (factor_.is_plainly_good()) return has_changed;
    driver_.run(0, [&] { has_changed = factor_.settle(); });
    factor_.require_nonsingular();
    return has_changed;
  }

  /// Runs a graph that improves the result, and writes that out again.
  void redo(const core::Matrix<T>& x, const Delivery& delivery, const std::function<void()>& graph) {
    naming(name(), [&] { driver_.result(x, delivery).run(0, graph); });
  }

  void describe_factor() { driver_.method(factor_.method()).warn(factor_.warnings()); }

  Driver driver_;
  Input input_;
  core::Matrix<T> a_;
  core::GeneralFactor<T> factor_;
  long double norm_ = 0;
};

/// Calls routine(the GeneralDriver for the working type of A).
template <class F>
auto with_general_factor(const Matrix& a, core::DenseMethod method, double jitter, const Options& options, F routine) {
  widen(a);
  return io::with_arithmetic_type(a.precision(),
                                  [&]<class T>(T) { return routine(GeneralDriver<T>(a, method, jitter, options)); });
}

}  // namespace starla::detail

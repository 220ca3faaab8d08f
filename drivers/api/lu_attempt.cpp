#include "drivers/api/attempts.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/blas/gemm.hpp"
#include "graphs/lu/lu_check.hpp"
#include "graphs/solvers/refine.hpp"

namespace starla::detail {
namespace {

/// An LU and what follows it, submitted while A may still be arriving. A itself stays as it is.
template <class T> class LuAttempt {
 public:
  LuAttempt(const Matrix& a, const Options& options)
      : owner_(Internals::of(a).runtime),
        name_(Internals::of(a).name),
        options_(options),
        math_(math_for(options, precision, warnings_)),
        input_(take_in(a, tile_size_for(a, core::lu_tiling))),
        a_(input_.as<T>()),
        packed_(a_.shape(), a_.tile_size()) {
    keep(a, input_);
  }

  std::optional<Solution> solve(const Matrix& right_side, const Destination& destination) {
    widen(right_side);
    const Input input = take_in(right_side, right_side_tile(right_side, a_.tile_size()));
    const core::Matrix<T>& b = input.as<T>();
    const core::Matrix<T> x(b.shape(), b.tile_size());
    const auto r = core::Matrix<T>::temporary(b.shape(), b.tile_size());
    const core::ColumnNorms b_norms(b);
    std::vector<core::ColumnNorms> norms;
    const auto start_residual = [&] {
      core::copy(b, r);
      core::gemm({.alpha = -1}, a_, x, r);
      norms = {core::ColumnNorms(r), core::ColumnNorms(x)};
    };
    const auto accuracy = [&] { return core::accuracy_of(norms[0].get(), norms[1].get(), b_norms.get(), norm_); };
    const auto vet_b = [&] { require_finite(input.norms.peek().entries, Internals::of(right_side).name, precision); };
    std::optional<Report> report = run(writing(x, destination).input(b), 2 * b.cols(), vet_b, [&] {
      lu_->solve(core::Op::none, b, x);
      start_residual();
    });
    if (!report) return std::nullopt;

    const double unit = core::growth<T>(a_.rows()) * core::epsilon<T>;
    core::Accuracy reached = accuracy();
    if (!(reached.residual <= core::default_tolerance<T> && reached.backward_error <= unit)) {
      report->seconds += writing(x, destination)
                             .run("", options_, 0,
                                  [&] {
                                    lu_->solve(core::Op::none, r, r);
                                    core::add({1, 1}, r, x);
                                    start_residual();
                                  })
                             .seconds;
      reached = accuracy();
    }
    if (!(reached.backward_error <= unit)) return std::nullopt;
    if (reached.residual > core::default_tolerance<T>)
      report->warnings.push_back(core::large_residual_warning(reached.residual));
    if (options_.check) report->check = Check{reached.backward_error / unit};
    return Solution{finish(x, destination, "solution"), reached.residual, true, 0, std::move(*report)};
  }

  std::optional<MatrixResult> invert(const Destination& destination) {
    const core::Matrix<T> x(a_.shape(), a_.tile_size());
    std::optional<Report> report = run(
        writing(x, destination), a_.rows(), [] {},
        [&] {
          core::shift(x, 1);
          lu_->solve(core::Op::none, x, x);
        });
    if (!report) return std::nullopt;
    Matrix inverse = finish(x, destination, "inverse");
    if (options_.check)
      report->check = Check{core::inverse_ratio(a_, norm_, x, written_.peek().entries.squares.root(), options_.seed)};
    return MatrixResult{std::move(inverse), std::move(*report)};
  }

  std::optional<LogDeterminant> logdet() {
    std::optional<Report> report = run(
        Operands(), 0, [] {}, [] {});
    if (!report) return std::nullopt;
    const core::LuQuality quality = lu_->quality();
    if (options_.check) {
      const std::vector<core::Index> pivots = lu_->pivots();
      report->check = Check{core::lu_ratio(a_, norm_, std::move(*lu_).unscaled(), pivots, options_.seed)};
    }
    const bool is_real = !core::is_complex<T> || core::is_safely_hermitian<T>(core::symmetry_norms_of(a_));
    return LogDeterminant{quality.log_determinant,
                          is_real ? std::copysign(1.0, quality.sign.real()) : quality.sign,
                          0,
                          true,
                          std::move(*report),
                          is_real};
  }

 private:
  static constexpr Precision precision = io::precision_for<T>;

  Operands writing(const core::Matrix<T>& x, const Destination& destination) {
    return Operands().output(x).followed_by([&] { written_ = destination.start_or_norms(x); }, destination.is_early());
  }

  /// `rest` costs as much as a solve with so many columns.
  std::optional<Report> run(Operands operands, core::Index columns, const std::function<void()>& vet_rest,
                            const std::function<void()>& rest) {
    const auto vet = [&] {
      const core::Norms entries = input_.norms.peek().entries;
      require_finite(entries, name_, precision);
      norm_ = entries.squares.root();
      vet_rest();
    };
    const double flops = core::arithmetic_cost<T>(core::volume(a_.rows(), a_.rows(), a_.rows() / 3 + columns)).flops;
    Report report =
        operands.input(a_).tiled_by(a_.tile_size()).vetted_by(vet, input_.is_arriving).run("lu", options_, flops, [&] {
          lu_.emplace(a_, packed_, math_, options_.seed);
          rest();
        });
    const core::LuQuality& quality = lu_->quality();
    if (quality.has_grown || core::is_nearly_singular<T>(quality.rcond)) return std::nullopt;
    if (quality.rcond < core::least_trusted_rcond<T>() && !core::row_equilibration(a_).empty()) return std::nullopt;
    append(report.warnings, warnings_);
    return report;
  }

  Matrix finish(const core::Matrix<T>& x, const Destination& destination, const char* what) const {
    require_no_overflow(written_.peek().entries, what, precision);
    destination.finish(x);
    return Internals::adopt(owner_, x);
  }

  Internals::Owner owner_;
  std::string name_;
  const Options& options_;
  std::vector<std::string> warnings_;
  core::Math math_;
  Input input_;
  core::Matrix<T> a_, packed_;
  long double norm_ = 0;
  std::optional<core::LuFactor<T>> lu_;
  core::PendingNorms written_;
};

template <class F> auto with_lu(const Matrix& a, const Options& options, F work) {
  widen(a);
  return io::with_arithmetic_type(a.precision(), [&]<class T>(T) { return work(LuAttempt<T>(a, options)); });
}

}  // namespace

std::optional<Solution> try_lu_solve(const Matrix& a, const Matrix& b, const Destination& x, const Options& options) {
  return with_lu(a, options, [&](auto&& lu) { return lu.solve(b, x); });
}

std::optional<MatrixResult> try_lu_inverse(const Matrix& a, const Destination& x, const Options& options) {
  return with_lu(a, options, [&](auto&& lu) { return lu.invert(x); });
}

std::optional<LogDeterminant> try_lu_logdet(const Matrix& a, const Options& options) {
  return with_lu(a, options, [](auto&& lu) { return lu.logdet(); });
}

}  // namespace starla::detail

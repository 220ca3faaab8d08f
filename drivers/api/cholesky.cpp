#include "starla/cholesky.hpp"

#include <fmt/format.h>

#include <optional>

#include "drivers/api/job.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/cholesky/cholesky.hpp"
#include "graphs/cholesky/cholesky_check.hpp"
#include "graphs/cholesky/singularity.hpp"
#include "tasks/sum.hpp"

namespace starla {
namespace {

using core::Index;
using core::Part;
using detail::Destination;
using detail::Internals;
using detail::Presence;

/// A 16-bit matrix is replaced by its FP32 copy.
void widen(const Matrix& matrix) {
  if (matrix.precision() == io::arithmetic_of(matrix.precision())) return;
  detail::validate(matrix);
  detail::widen_16_bits(matrix);
}

void require_solvable(const Matrix& a, const Matrix& b) {
  if (a.rows() != b.rows()) {
    throw Error(Error::Kind::input, fmt::format("A is {}x{} and B is {}x{}, but they need the same number of rows",
                                                a.rows(), a.cols(), b.rows(), b.cols()));
  }
  if (io::arithmetic_of(a.precision()) != io::arithmetic_of(b.precision())) {
    throw Error(Error::Kind::input, fmt::format("A is {} and B is {}, but they need the same precision",
                                                io::name_of(a.precision()), io::name_of(b.precision())));
  }
}

/// A matrix on its way to becoming a factor, and then that factor.
template <class T> class Factorisation {
 public:
  Factorisation(const Matrix& a, const Options& options, double jitter)
      : name_(Internals::of(a).name), options_(options), math_(detail::math_for(options, precision, warnings_)) {
    if (!(jitter >= 0 && jitter <= std::numeric_limits<core::Real<T>>::max())) {
      throw std::invalid_argument(fmt::format("the jitter must be finite and not negative, and is {}", jitter));
    }
    const Index tile_size = detail::tile_size_for(a, core::product_tiling);
    core::require_room(core::three_tiles({a.rows(), a.cols()}, sizeof(T))(tile_size));
    if (a.rows() != a.cols())
      throw detail::NotPositiveDefinite(Error::Kind::input,
                                        fmt::format("{} is {}x{}, not square", name_, a.rows(), a.cols()));
    unvetted_ = detail::take_in(a, tile_size, core::Intake::lower_pairs);
    detail::keep(a, *unvetted_);
    a_ = unvetted_->as<T>();
    is_one_call_ = a_.tile_rows() == 1 && !Internals::of(a).given_tile;
    if (jitter > 0) {
      core::shift(a_, jitter);
      warnings_.push_back(fmt::format("a jitter of {} was added to the diagonal", jitter));
    }
    singularity_.emplace(a_, options.seed);
    if (!options.check) return;
    core::runtime().wait();
    check_.emplace(a_, vet_input() + jitter, options.seed);
  }

  double logdet() const { return 2 * pivots_->log_sum; }

  Report factor(const Destination& lower) {
    core::PendingNorms written;
    const auto sequel = [&] {
      singularity_->start(a_);
      if (lower.is_early()) written = lower.start(a_, Part::lower);
    };
    Report report = run(detail::Operands().output(a_, Part::lower).followed_by(sequel, lower.is_early()), 0, [] {});
    if (is_nearly_singular())
      report.warnings.push_back(fmt::format("the matrix may be singular: {}", core::nearly_singular));
    if (check_) report.check = Check{check_->of_factor(a_)};
    if (lower.is_late()) clear_upper_triangle();
    lower.finish(a_);
    return report;
  }

  Report invert(const Destination& inverse) {
    // The way out writes the upper triangle too, so only a check needs it in tiles.
    const Part part = inverse.is_early() && !check_ ? Part::hermitian : Part::all;
    core::PendingNorms result;
    const auto sequel = [&] { result = inverse.is_early() ? inverse.start(a_, part) : core::start_norms(a_); };
    Report report = run(detail::Operands().output(a_).followed_by(sequel, inverse.is_early()), cube() / 3, [&] {
      core::potri(a_, math_);
      if (part == Part::all) core::fill_triangle(a_, Part::hermitian);
    });
    const long double norm = vet_result(result, "inverse", report);
    if (check_) report.check = Check{check_->of_inverse(a_, norm)};
    inverse.finish(a_);
    return report;
  }

  /// In the place of the right side.
  Report solve(const Matrix& right_side, const Destination& x) {
    widen(right_side);
    detail::retile(right_side, a_.tile_size());
    const detail::Input input = detail::take_in(right_side, a_.tile_size());
    detail::keep(right_side, input);
    const core::Matrix<T>& b = input.as<T>();
    const auto vet_right_side = [&] {
      const core::Norms entries = input.norms.peek().entries;
      detail::require_finite(entries, Internals::of(right_side).name, precision);
      return entries.squares.root();
    };
    if (check_) core::runtime().wait();
    const auto remembered = check_ ? std::optional(check_->remember(b, vet_right_side())) : std::nullopt;

    core::PendingNorms result;
    const auto sequel = [&] {
      if (!pivots_) singularity_->start(a_);
      result = x.is_early() ? x.start(b) : core::start_norms(b);
    };
    Report report = run(
        detail::Operands().input(b).output(b).followed_by(sequel, x.is_early()),
        core::volume(a_.rows(), a_.rows(), b.cols()), [&] { core::potrs(a_, b, math_); }, vet_right_side);
    if (is_nearly_singular())
      throw core::NumericalError(
          fmt::format("{} is singular in {}: {}", name_, io::name_of(precision), core::nearly_singular));
    const long double norm = vet_result(result, "solution", report);
    if (check_) report.check = Check{check_->of_solution(b, norm, *remembered)};
    x.finish(b);
    return report;
  }

  void clear_upper_triangle() {
    if (std::exchange(is_cleared_, true)) return;
    core::fill_triangle(a_, Part::lower);
    core::runtime().wait();
  }

 private:
  static constexpr Precision precision = io::precision_for<T>;

  double cube() const { return core::volume(a_.rows(), a_.rows(), a_.rows()); }

  bool is_nearly_singular() {
    if (singularity_) is_nearly_singular_ = std::exchange(singularity_, std::nullopt)->is_nearly_singular();
    return is_nearly_singular_;
  }

  /// Returns the Frobenius norm.
  long double vet_input() {
    const core::SymmetryNorms found = unvetted_->norms.peek();
    unvetted_.reset();
    detail::require_finite(found.entries, name_, precision);
    if (!core::is_nearly_hermitian<T>(found)) {
      const core::Norms& gaps = found.gaps;
      throw detail::NotPositiveDefinite(
          Error::Kind::input,
          fmt::format(
              "{0} is not {1}: the entry in row {2}, column {3} is {4:.3g} away from {5}that in row {3}, column {2}",
              name_, core::is_complex<T> ? "Hermitian" : "symmetric", gaps.where.row + 1, gaps.where.col + 1,
              2 * gaps.largest, core::is_complex<T> ? "the conjugate of " : ""));
    }
    return found.entries.squares.root();
  }

  /// Runs the factorisation, unless it has run, and `rest` in the same graph. `vet_rest` vets the other inputs.
  Report run(detail::Operands operands, double multiply_adds, const std::function<void()>& rest,
             const std::function<void()>& vet_rest = {}) {
    std::vector<core::Tile<core::DiagonalStatistics>> pivots;
    const double flops = core::arithmetic_cost<T>(multiply_adds + (pivots_ ? 0 : cube() / 6)).flops;
    const auto vet = [&] {
      if (unvetted_) vet_input();
      if (vet_rest) vet_rest();
    };
    operands.input(a_, Part::lower).vetted_by(vet, unvetted_ && unvetted_->is_arriving);
    Report report = operands.run("cholesky", options_, flops, [&] {
      if (!pivots_) pivots = core::potrf(a_, math_);
      rest();
    });
    if (is_one_call_ && !pivots_) detail::note_vendor("cholesky-cusolver", report);
    if (!pivots_) pivots_ = core::peek_sum(pivots);
    if (pivots_->first_failure != core::DiagonalStatistics::none) {
      throw detail::NotPositiveDefinite(
          Error::Kind::numerical, fmt::format("{} is not positive definite in {}: pivot {} is not positive", name_,
                                              io::name_of(precision), pivots_->first_failure + 1));
    }
    report.warnings.insert(report.warnings.end(), warnings_.begin(), warnings_.end());
    return report;
  }

  /// Refuses a result that overflowed, warns of one that may have no correct digit, and returns its norm.
  long double vet_result(const core::PendingNorms& result, const char* what, Report& report) const {
    const core::Norms entries = result.peek().entries;
    detail::require_no_overflow(entries, what, precision);
    const long double spread = static_cast<long double>(pivots_->largest) / pivots_->smallest;
    if (1 < spread * spread * core::epsilon<T>) {
      report.warnings.push_back(fmt::format(
          "the condition number is at least {:.1e}, so the {} may have no correct digit", spread * spread, what));
    }
    return entries.squares.root();
  }

  core::Matrix<T> a_;
  std::string name_;
  Options options_;
  std::vector<std::string> warnings_;
  core::Math math_;
  std::optional<detail::Input> unvetted_;
  std::optional<core::CholeskyCheck<T>> check_;
  std::optional<core::SingularityTest<T>> singularity_;  ///< until its verdict has been read
  std::optional<core::DiagonalStatistics> pivots_;
  bool is_one_call_ = false, is_nearly_singular_ = false, is_cleared_ = false;
};

using AnyFactorisation = std::variant<Factorisation<double>, Factorisation<float>, Factorisation<core::Complex<double>>,
                                      Factorisation<core::Complex<float>>>;

AnyFactorisation prepare(const Matrix& a, const Options& options, double jitter) {
  widen(a);
  return io::with_arithmetic_type(a.precision(),
                                  [&]<class T>(T) -> AnyFactorisation { return Factorisation<T>(a, options, jitter); });
}

/// job(the factorisation of A, the destination of a result like `like`), in one call.
template <class F>
Report run_job(const Matrix& a, const Matrix& like, const ArrayView* result, const Options& options, double jitter,
               F job) {
  Presence operands(a);
  if (&like != &a) operands.add(like);
  if (result != nullptr) operands.add(*result);
  return detail::call(Internals::of(a).runtime, operands, [&] {
    const Destination destination = result == nullptr ? Destination()
                                                      : Destination(*result, {like.rows(), like.cols()},
                                                                    io::arithmetic_of(a.precision()), {&a, &like});
    return std::visit([&](auto&& factorisation) { return job(factorisation, destination); },
                      prepare(a, options, jitter));
  });
}

Report run_solve(const Matrix& a, const Matrix& b, const ArrayView* x, const Options& options, double jitter) {
  require_solvable(a, b);
  return run_job(a, b, x, options, jitter,
                 [&](auto& factorisation, const Destination& to) { return factorisation.solve(b, to); });
}

Report run_inverse(const Matrix& a, const ArrayView* result, const Options& options, double jitter) {
  return run_job(a, a, result, options, jitter,
                 [](auto& factorisation, const Destination& to) { return factorisation.invert(to); });
}

}  // namespace

struct Cholesky::Data {
  Data(Matrix a, AnyFactorisation prepared) : lower(std::move(a)), factorisation(std::move(prepared)) {}
  Data(const Data&) = delete;
  Data& operator=(const Data&) = delete;
  ~Data() {
    const core::Runtime::Awake awake(core::runtime());
    factorisation.reset();
  }

  template <class F, class... More> auto use(F f, const More&... operands) const {
    return detail::call(Internals::of(lower).runtime, Presence(lower, operands...),
                        [&] { return std::visit(f, *factorisation); });
  }

  Matrix lower;
  mutable std::optional<AnyFactorisation> factorisation;
  Report report;
};

Cholesky::Cholesky(Matrix a, const Options& options, double jitter) {
  detail::call(Internals::of(a).runtime, Presence(a), [&] {
    AnyFactorisation prepared = prepare(a, options, jitter);
    data_ = std::make_unique<Data>(std::move(a), std::move(prepared));
    data_->report = data_->use([](auto& factorisation) { return factorisation.factor({}); });
  });
}

Cholesky::Cholesky(Cholesky&& other) noexcept = default;
Cholesky& Cholesky::operator=(Cholesky&& other) noexcept = default;
Cholesky::~Cholesky() = default;

const Cholesky::Data& Cholesky::data() const {
  if (!data_) throw Error(Error::Kind::input, "this factor has been moved from");
  return *data_;
}

const Report& Cholesky::report() const { return data().report; }

double Cholesky::logdet() const {
  return std::visit([](const auto& factorisation) { return factorisation.logdet(); }, *data().factorisation);
}

const Matrix& Cholesky::lower() const {
  data().use([](auto& factorisation) { factorisation.clear_upper_triangle(); });
  return data_->lower;
}

MatrixResult Cholesky::solve(Matrix b) const {
  require_solvable(data().lower, b);
  Report report = data_->use([&](auto& factorisation) { return factorisation.solve(b, {}); }, b);
  return {std::move(b), std::move(report)};
}

Report cholesky_into(Matrix a, const ArrayView& lower, const Options& options, double jitter) {
  return run_job(a, a, &lower, options, jitter,
                 [](auto& factorisation, const Destination& to) { return factorisation.factor(to); });
}

MatrixResult cholesky_solve(Matrix a, Matrix b, const Options& options, double jitter) {
  Report report = run_solve(a, b, nullptr, options, jitter);
  return {std::move(b), std::move(report)};
}

Report cholesky_solve_into(Matrix a, Matrix b, const ArrayView& x, const Options& options, double jitter) {
  return run_solve(a, b, &x, options, jitter);
}

MatrixResult inverse(Matrix a, const Options& options, double jitter) {
  Report report = run_inverse(a, nullptr, options, jitter);
  return {std::move(a), std::move(report)};
}

Report inverse_into(Matrix a, const ArrayView& result, const Options& options, double jitter) {
  return run_inverse(a, &result, options, jitter);
}

}  // namespace starla

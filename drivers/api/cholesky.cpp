#include "starla/cholesky.hpp"

#include <fmt/format.h>

#include <optional>

#include "drivers/api/job.hpp"
#include "graphs/cholesky.hpp"
#include "graphs/cholesky_check.hpp"
#include "graphs/entrywise.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/solvers/direct.hpp"
#include "tasks/sum.hpp"

namespace starla {
namespace {

using core::Index;
using core::Part;
using detail::Internals;

/// Visits the tiles in their arithmetic type. A 16-bit matrix is first replaced by its FP32 copy.
template <class F> auto visit_arithmetic(const Matrix& matrix, F f) {
  if (matrix.precision() != io::arithmetic_of(matrix.precision())) {
    const auto& data = Internals::of(matrix);
    detail::require_finite(std::visit([](const auto& tiles) { return core::survey(tiles); }, data.tiles), data.name,
                           matrix.precision());
    detail::widen_16_bits(matrix);
  }
  return io::with_arithmetic_type(matrix.precision(), [&]<class T>(T) { return f(detail::tiles_of<T>(matrix)); });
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

/// A validated matrix on its way to becoming a factor, and then that factor.
template <class T> class Factorisation {
 public:
  Factorisation(core::Matrix<T> a, std::string name, const Options& options, double jitter)
      : a_(std::move(a)),
        name_(std::move(name)),
        options_(options),
        math_(detail::math_for(options, precision, warnings_)) {
    if (!(jitter >= 0 && jitter <= std::numeric_limits<core::Real<T>>::max())) {
      throw std::invalid_argument(fmt::format("the jitter must be finite and not negative, and is {}", jitter));
    }
    core::require_room(core::three_tiles(a_.shape(), sizeof(T))(a_.tile_size()));
    const long double norm = validate();
    if (jitter > 0) {
      core::shift(a_, jitter);
      warnings_.push_back(fmt::format("a jitter of {} was added to the diagonal", jitter));
    }
    diagonal_ = core::diagonal_of(a_);
    if (options.check) check_.emplace(a_, norm + jitter, options.seed);
  }

  double logdet() const { return 2 * pivots_->log_sum; }

  Report factor() {
    Report report = run(detail::Operands().output(a_, Part::lower), 0, [] {});
    if (is_nearly_singular())
      report.warnings.push_back(fmt::format("the matrix may be singular: {}", core::nearly_singular));
    if (check_) report.check = Check{check_->of_factor(a_)};
    return report;
  }

  Report invert() {
    Report report = run(detail::Operands().output(a_), cube() / 3, [&] { core::invert(a_, math_); });
    const long double norm = vet_result(a_, "inverse", report);
    if (check_) report.check = Check{check_->of_inverse(a_, norm)};
    return report;
  }

  MatrixResult solve(Matrix right_side) {
    visit_arithmetic(right_side, [](const auto&) {});
    detail::retile(right_side, a_.tile_size());
    const core::Matrix<T>& b = detail::tiles_of<T>(right_side);
    const core::Findings entries = core::survey(b);
    detail::require_finite(entries, Internals::of(right_side).name, precision);
    const auto remembered = check_ ? std::optional(check_->remember(b, entries.squares.root())) : std::nullopt;

    Report report = run(detail::Operands().input(b).output(b), core::volume(a_.rows(), a_.rows(), b.cols()),
                        [&] { core::solve(a_, b, math_); });
    if (is_nearly_singular())
      throw core::NumericalError(
          fmt::format("{} is singular in {}: {}", name_, io::name_of(precision), core::nearly_singular));
    const long double norm = vet_result(b, "solution", report);
    if (check_) report.check = Check{check_->of_solution(b, norm, *remembered)};
    return {std::move(right_side), std::move(report)};
  }

  void clear_upper_triangle() {
    if (std::exchange(is_cleared_, true)) return;
    core::complete(a_, Part::lower);
    core::runtime().wait();
  }

 private:
  static constexpr Precision precision = io::precision_for<T>;

  double cube() const { return core::volume(a_.rows(), a_.rows(), a_.rows()); }

  /// Positive pivots do not rule that out.
  bool is_nearly_singular() {
    if (!is_nearly_singular_) is_nearly_singular_ = core::is_nearly_singular(a_, diagonal_, options_.seed);
    return *is_nearly_singular_;
  }

  /// Returns the Frobenius norm.
  long double validate() const {
    if (a_.rows() != a_.cols())
      throw detail::NotPositiveDefinite(Error::Kind::input,
                                        fmt::format("{} is {}x{}, not square", name_, a_.rows(), a_.cols()));
    const core::Findings entries = core::survey(a_);
    detail::require_finite(entries, name_, precision);
    const core::Findings gaps = core::asymmetry(a_);
    if (!core::is_nearly_hermitian<T>(gaps.squares.root(), entries.squares.root())) {
      throw detail::NotPositiveDefinite(
          Error::Kind::input,
          fmt::format(
              "{0} is not {1}: the entry in row {2}, column {3} is {4:.3g} away from {5}that in row {3}, column {2}",
              name_, core::is_complex<T> ? "Hermitian" : "symmetric", gaps.where.row + 1, gaps.where.col + 1,
              2 * gaps.worst, core::is_complex<T> ? "the conjugate of " : ""));
    }
    return entries.squares.root();
  }

  /// Runs the factorisation, unless it has run, and `rest` in the same graph.
  Report run(detail::Operands operands, double multiply_adds, const std::function<void()>& rest) {
    std::vector<core::Tile<core::Pivots>> pivots;
    const double flops = core::arithmetic_cost<T>(multiply_adds + (pivots_ ? 0 : cube() / 6)).flops;
    Report report = operands.input(a_, Part::lower).run("cholesky", options_, flops, [&] {
      if (!pivots_) pivots = core::factor(a_, math_);
      rest();
    });
    if (!pivots_) pivots_ = core::read_sum(pivots);
    if (pivots_->first_failure != core::Pivots::none) {
      throw detail::NotPositiveDefinite(
          Error::Kind::numerical, fmt::format("{} is not positive definite in {}: pivot {} is not positive", name_,
                                              io::name_of(precision), pivots_->first_failure + 1));
    }
    report.warnings.insert(report.warnings.end(), warnings_.begin(), warnings_.end());
    return report;
  }

  /// Refuses a result that overflowed, warns of one that may have no correct digit, and returns its norm.
  long double vet_result(const core::Matrix<T>& x, const char* what, Report& report) const {
    const core::Findings entries = core::survey(x);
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
  std::optional<core::CholeskyCheck<T>> check_;
  std::optional<core::Pivots> pivots_;
  core::Numbers diagonal_;
  std::optional<bool> is_nearly_singular_;
  bool is_cleared_ = false;
};

using AnyFactorisation = std::variant<Factorisation<double>, Factorisation<float>, Factorisation<core::Complex<double>>,
                                      Factorisation<core::Complex<float>>>;

AnyFactorisation prepare(const Matrix& a, const Options& options, double jitter) {
  return visit_arithmetic(a, [&]<class T>(const core::Matrix<T>& tiles) -> AnyFactorisation {
    return Factorisation<T>(tiles, Internals::of(a).name, options, jitter);
  });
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

  template <class F> auto use(F f) const {
    return detail::call(Internals::of(lower).runtime, [&] { return std::visit(f, *factorisation); });
  }

  Matrix lower;
  mutable std::optional<AnyFactorisation> factorisation;
  Report report;
};

Cholesky::Cholesky(Matrix a, const Options& options, double jitter) {
  detail::call(Internals::of(a).runtime, [&] {
    AnyFactorisation prepared = prepare(a, options, jitter);
    data_ = std::make_unique<Data>(std::move(a), std::move(prepared));
  });
  data_->report = data_->use([](auto& factorisation) { return factorisation.factor(); });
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
  return data_->use([&](auto& factorisation) { return factorisation.solve(std::move(b)); });
}

MatrixResult cholesky_solve(Matrix a, Matrix b, const Options& options, double jitter) {
  require_solvable(a, b);
  return detail::call(Internals::of(a).runtime, [&] {
    return std::visit([&](auto&& factorisation) { return factorisation.solve(std::move(b)); },
                      prepare(a, options, jitter));
  });
}

MatrixResult inverse(Matrix a, const Options& options, double jitter) {
  Report report = detail::call(Internals::of(a).runtime, [&] {
    return std::visit([](auto&& factorisation) { return factorisation.invert(); }, prepare(a, options, jitter));
  });
  return {std::move(a), std::move(report)};
}

}  // namespace starla

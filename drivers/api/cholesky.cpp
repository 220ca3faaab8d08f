#include "starla/cholesky.hpp"

#include "drivers/api/cholesky_driver.hpp"

namespace starla {
namespace {

using namespace detail;

using AnyCholesky = std::variant<CholeskyDriver<double>, CholeskyDriver<float>, CholeskyDriver<core::Complex<double>>,
                                 CholeskyDriver<core::Complex<float>>>;

AnyCholesky take_in_for_cholesky(const Matrix& a, const Options& options, double jitter) {
  widen(a);
  return io::with_arithmetic_type(a.precision(),
                                  [&]<class T>(T) -> AnyCholesky { return CholeskyDriver<T>(a, options, jitter); });
}

Report run_cholesky_solve(const Matrix& a, const Matrix& b, const ArrayView* x, const Options& options, double jitter) {
  require_right_side(a, b);
  return call(Operands(a, b, x, options, core::Workload::cholesky), [&] {
    const Destination to(x, shape_of(b), {&a, &b});
    return std::visit([&](auto&& cholesky) { return cholesky.solve(b, to); }, take_in_for_cholesky(a, options, jitter));
  });
}

}  // namespace

struct Cholesky::Data {
  Data(Matrix a, AnyCholesky prepared) : lower(std::move(a)), factorisation(std::move(prepared)) {}
  Data(const Data&) = delete;
  Data& operator=(const Data&) = delete;
  ~Data() {
    const core::Runtime::Awake awake(core::Runtime::current());
    factorisation.reset();
  }

  template <class F, class... More> auto use(F f, const More&... operands) const {
    return call(Operands(lower, operands...), [&] { return std::visit(f, *factorisation); });
  }

  Matrix lower;
  mutable std::optional<AnyCholesky> factorisation;
  Report report;
};

Cholesky::Cholesky(Matrix a, const Options& options, double jitter) {
  call(Operands(a, options, core::Workload::cholesky), [&] {
    AnyCholesky prepared = take_in_for_cholesky(a, options, jitter);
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
  require_right_side(data().lower, b);
  Report report = data_->use([&](auto& factorisation) { return factorisation.solve(b, {}); }, b);
  return {std::move(b), std::move(report)};
}

Report cholesky_into(Matrix a, const ArrayView& lower, const Options& options, double jitter) {
  return call(Operands(a, lower, options, core::Workload::cholesky), [&] {
    const Destination to(&lower, shape_of(a), {&a});
    return std::visit([&](auto&& cholesky) { return cholesky.factor(to); }, take_in_for_cholesky(a, options, jitter));
  });
}

MatrixResult cholesky_solve(Matrix a, Matrix b, const Options& options, double jitter) {
  Report report = run_cholesky_solve(a, b, nullptr, options, jitter);
  return {std::move(b), std::move(report)};
}

Report cholesky_solve_into(Matrix a, Matrix b, const ArrayView& x, const Options& options, double jitter) {
  return run_cholesky_solve(a, b, &x, options, jitter);
}

}  // namespace starla

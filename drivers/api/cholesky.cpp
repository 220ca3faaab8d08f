#include "starla/cholesky.hpp"

#include "drivers/api/cholesky_job.hpp"

namespace starla {
namespace {

using detail::CholeskyJob;
using detail::Destination;
using detail::Internals;
using detail::Presence;

using AnyJob = std::variant<CholeskyJob<double>, CholeskyJob<float>, CholeskyJob<core::Complex<double>>,
                            CholeskyJob<core::Complex<float>>>;

AnyJob prepare(const Matrix& a, const Options& options, double jitter) {
  detail::widen(a);
  return io::with_arithmetic_type(a.precision(),
                                  [&]<class T>(T) -> AnyJob { return CholeskyJob<T>(a, options, jitter); });
}

/// job(the factorisation of A, the destination of a result like `like`), in one call.
template <class F>
Report run_job(const Matrix& a, const Matrix& like, const ArrayView* result, const Options& options, double jitter,
               F job) {
  Presence operands(a);
  if (&like != &a) operands.add(like);
  operands.add(result);
  operands.add(options);
  return detail::call(Internals::of(a).runtime, operands, [&] {
    const auto destination = Destination::of(result, {like.rows(), like.cols()}, a.precision(), {&a, &like});
    return std::visit([&](auto&& factorisation) { return job(factorisation, destination); },
                      prepare(a, options, jitter));
  });
}

Report run_solve(const Matrix& a, const Matrix& b, const ArrayView* x, const Options& options, double jitter) {
  detail::require_right_side(a, b);
  return run_job(a, b, x, options, jitter,
                 [&](auto& factorisation, const Destination& to) { return factorisation.solve(b, to); });
}

}  // namespace

struct Cholesky::Data {
  Data(Matrix a, AnyJob prepared) : lower(std::move(a)), factorisation(std::move(prepared)) {}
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
  mutable std::optional<AnyJob> factorisation;
  Report report;
};

Cholesky::Cholesky(Matrix a, const Options& options, double jitter) {
  detail::call(Internals::of(a).runtime, Presence(a, options), [&] {
    AnyJob prepared = prepare(a, options, jitter);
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
  detail::require_right_side(data().lower, b);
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

}  // namespace starla

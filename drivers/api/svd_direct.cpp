// The two-stage and Gram methods, which work on a dense matrix in place.
#include <fmt/format.h>

#include "drivers/api/svd_internals.hpp"
#include "graphs/operators/centring.hpp"
#include "graphs/svd/factors_check.hpp"
#include "graphs/svd/gram.hpp"
#include "graphs/svd/polar.hpp"
#include "graphs/svd/singular_values.hpp"
#include "graphs/svd/singular_vectors.hpp"
#include "graphs/svd/values_check.hpp"

namespace starla::detail {
namespace {

using core::Index;

template <class T> void require_room_for_gram(const core::Matrix<T>& a) {
  const Index order = std::min(a.rows(), a.cols());
  core::require_room({3 * a.tile_bytes()});
  core::require_room_for_temporaries(core::volume(order, order, 4 * sizeof(T)), "the Gram matrix");
}

void warn_of_noise(const std::vector<long double>& values, double epsilon, Report& report) {
  const long double limit = values.empty() ? 0 : std::sqrt(epsilon) * values.front();
  const auto lost = std::ranges::count_if(values, [&](long double value) { return value <= 4 * limit; });
  if (lost == 0) return;
  report.warnings.push_back(fmt::format(
      "{} of the singular values lie near or under sqrt(eps) times the largest, {:.3g}, where the Gram route loses "
      "them and the orthogonality of their vectors; the two-stage method keeps both",
      lost, static_cast<double>(limit)));
}

template <class T> class Direct {
 public:
  Direct(const Matrix& a, long double norm, const SvdOptions& wanted, const Options& options, const SvdDestinations& to)
      : runtime_(Internals::of(a).runtime),
        name_(Internals::of(a).name),
        a_(tiles_of<T>(a)),
        wanted_(wanted),
        options_(options),
        to_(to),
        count_(svd_count(wanted, a_.shape(), name_)),
        is_gram_(wanted.method == SvdMethod::gram),
        may_choose_(wanted.method == SvdMethod::automatic && !Internals::of(a).given_tile &&
                    (!wanted.full_matrices || a.rows() == a.cols())),
        norm_(norm) {}

  Svd run() {
    math_ = math_for(options_, io::precision_for<T>, warnings_);
    const core::SvdPlan plan(a_.shape(), a_.tile_size(), sizeof(T), core::vector_kind<T>(wanted_.vectors), math_);
    if (!is_gram_) plan.require_room();
    if constexpr (!core::is_16_bit<T>) {
      if (is_gram_) require_room_for_gram(a_);
    }
    std::optional<core::Spread> spread;
    if constexpr (!core::is_16_bit<T>) {
      if (wanted_.center) norm_ = spread.emplace(core::centre_in_place(a_)).norm;
      if (wanted_.vectors) with_vectors(plan);
    }
    if (!wanted_.vectors) values_alone(plan);
    values_.resize(count_);
    if (is_gram_) warn_of_noise(values_, core::epsilon<T>, result_.report);
    result_.values = rounded_values(values_, io::precision_for<T>);
    if (spread) explain(*spread, a_.rows(), result_);
    return std::move(result_);
  }

 private:
  using Sum = core::Arithmetic<T>;

  void measure(const Operands& operands, const core::SvdPlan& plan, const core::Factors<Sum>* factors) {
    const Index m = plan.shape.rows;
    const Index n = plan.shape.cols;
    const double work =
        is_gram_ ? core::volume(n, n, 20 * n + (factors != nullptr ? 2 * m : m / 2)) : plan.multiply_adds();
    bool is_polar = false;
    result_.report = operands.run(is_gram_ ? "gram" : "two-stage", options_, core::arithmetic_cost<T>(work).flops, [&] {
      if constexpr (!core::is_16_bit<T>) {
        const bool tries_polar =
            may_choose_ && factors != nullptr && core::Residence::holds() && core::suits_polar_svd(a_, norm_);
        if (auto values = tries_polar ? core::polar_svd(a_, *factors) : std::nullopt) {
          values_ = std::move(*values);
          is_polar = true;
          return;
        }
        if (is_gram_) values_ = core::svd_by_gram(a_, norm_, factors != nullptr ? count_ : n, factors, math_);
        if (!is_gram_ && factors != nullptr) values_ = core::singular_vectors(a_, norm_, plan, *factors);
      }
      if (!is_gram_ && factors == nullptr) values_ = core::singular_values(a_, norm_, plan);
    });
    detail::append(result_.report.warnings, warnings_);
    if (is_polar) result_.report.method = "polar-cusolver";
    if (is_polar && math_ == core::Math::fast) note_strict(options_, "the polar method", result_.report);
  }

  void values_alone(const core::SvdPlan& plan) {
    std::optional<core::ValuesCheck<T>> check;
    if (options_.check) check.emplace(a_, norm_, options_.seed);
    measure(Operands().input(a_), plan, nullptr);
    if (check) result_.report.check = Check{check->of(values_)};
  }

  void with_vectors(const core::SvdPlan& plan) {
    const core::Factors<T> factors =
        allocate_factors<T>(runtime_, factor_shapes(wanted_, a_.shape(), count_), a_.tile_size(), result_);
    std::optional<core::FactorsCheck<T>> check;
    if (options_.check) check.emplace(a_, norm_, options_.seed);
    std::array<core::PendingNorms, 2> written;
    Operands operands = Operands().input(a_).output(factors.u).output(factors.vt);
    if (to_.are_early())
      operands.followed_by([&] { written = {to_.u.start(factors.u), to_.vt.start(factors.vt)}; }, true);
    measure(operands, plan, &factors);
    if (!check) return;
    values_.resize(count_);
    Svd::Ratios& ratios = result_.ratios.emplace(
        Svd::Ratios{check->of(values_, {factors.u.corner({a_.rows(), count_}), factors.vt.corner({count_, a_.cols()})}),
                    core::orthogonality_ratio(factors.u, core::Op::none, plan.shape.rows, options_.seed),
                    core::orthogonality_ratio(factors.vt, core::Op::adjoint, plan.shape.rows, options_.seed)});
    // The Gram route promises its derived factor only to ε times the condition number squared. That excuses its
    // orthogonality and, of fewer than all triplets, its product with Aᴴ. It never excuses A·V = U·Σ.
    const auto inverse_condition = static_cast<double>(count_ > 0 && norm_ > 0 ? values_.back() / values_.front() : 0);
    const double relief = is_gram_ ? inverse_condition * inverse_condition : 1;
    double of_adjoint = 0;
    if (is_gram_ && count_ < plan.shape.cols)
      of_adjoint = std::exchange(ratios.reconstruction, core::image_ratio(a_, norm_, values_, factors, options_.seed));
    const bool is_tall = plan.op == core::Op::none;
    result_.report.check = Check{
        std::max({ratios.reconstruction, of_adjoint * inverse_condition,
                  ratios.orthogonality_u * (is_tall ? relief : 1), ratios.orthogonality_v * (is_tall ? 1 : relief)})};
    if (std::isnan(ratios.orthogonality_u + ratios.orthogonality_v)) result_.report.check->ratio = NAN;
  }

  const Internals::Owner& runtime_;
  const std::string& name_;
  const core::Matrix<T>& a_;
  const SvdOptions& wanted_;
  const Options& options_;
  const SvdDestinations& to_;
  Index count_;
  bool is_gram_, may_choose_;
  long double norm_;
  core::Math math_ = core::Math::strict;
  std::vector<std::string> warnings_;
  std::vector<long double> values_;
  Svd result_;
};

}  // namespace

Svd direct_svd(const Matrix& a, const SvdOptions& wanted, const Options& options, const SvdDestinations& to) {
  const auto& data = Internals::of(a);
  const bool is_gram = wanted.method == SvdMethod::gram;
  svd_count(wanted, {a.rows(), a.cols()}, data.name);
  const long double norm = validate(a, svd_tiling_for(wanted)).entries.squares.root();
  if (is_gram || wanted.vectors || wanted.center) widen_16_bits(a);
  return std::visit(
      [&]<class T>(const core::Matrix<T>& tiles) {
        const bool is_cheap = wanted.vectors && tiles.bytes() < core::runtime().capacity().host_memory / 8;
        if (!data.given_tile && !is_gram && (tiles.tile_size() > 4096 || is_cheap))
          retile(a, svd_tiling_for(wanted)(tiles.shape(), sizeof(T), {}));
        return Direct<T>(a, norm, wanted, options, to).run();
      },
      data.tiles);
}

}  // namespace starla::detail

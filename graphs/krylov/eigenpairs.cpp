#include "graphs/krylov/eigenpairs.hpp"

#include "graphs/krylov/chebyshev.hpp"
#include "graphs/krylov/krylov_schur.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

/// Finds the eigenpairs of scale·A, whose norm is near 1.
template <class T> class Eigensolver {
 public:
  Eigensolver(const Operator<T>& a, long double gain, const EigenGoal& goal)
      : a_(a), goal_(goal), scale_(unit_scale<T>(gain)), spectrum_(goal.hermitian ? a.spectrum() : std::nullopt) {
    if (spectrum_) spectrum_ = {spectrum_->low * scale_, spectrum_->high * scale_};
    if (goal.which == Which::smallest_magnitude && spectrum_ && spectrum_->low >= 0) goal_.which = Which::smallest_real;
    if (goal.which == Which::smallest_magnitude && spectrum_ && spectrum_->high <= 0) goal_.which = Which::largest_real;
    if (goal_.which == Which::smallest_magnitude) spectrum_.reset();
  }

  Eigenpairs<T> solve() {
    search();
    if (result_.is_interior && a_.rows() <= tuning().whole_space_order && result_.restarts < goal_.max_restarts) {
      takes_whole_space_ = true;
      search();
    }
    // Rounding errors in a filter's long recurrence can keep the true residuals above a tight bound.
    const bool is_accurate =
        std::equal(result_.residuals.begin(), result_.residuals.end(), result_.bounds.begin(), std::less_equal());
    if (filter_ && result_.finished && !is_accurate && goal_.tolerance >= epsilon<T>) {
      filter_.reset();
      spectrum_.reset();
      search();
    }
    return std::move(result_);
  }

 private:
  double bound(Eigenvalue value) const { return residual_bound<T>(goal_, value, norm_); }

  Index first_basis_size() const {
    const Index n = a_.rows();
    const Index size = std::max(3 * goal_.count + 8, goal_.count + 30);
    return takes_whole_space_ || n <= 2 * size ||
                   (goal_.which == Which::smallest_magnitude && n <= tuning().whole_space_order)
               ? n
               : size;
  }

  /// Restarts until the basis grows. A filter's are expensive, so the whole space is soon the cheaper way.
  Index patience() const { return filter_ && a_.rows() <= tuning().whole_space_order ? 8 : 40; }

  Index grown(Index size) const {
    const Index n = a_.rows();
    if (n <= tuning().whole_space_order && (4 * size >= n || size > 100)) return n;
    return 2 * size <= std::min({n / 2, Index{320}, (Index{1} << 24) / n}) ? 2 * size : size;
  }

  Search<T> plain_search() {
    const auto apply = [this](const Vectors<T>& x, const Vectors<T>& y) {
      result_.products += x.cols();
      a_.apply({.alpha = scale_}, x, y);
    };
    const auto limit = [this](Eigenvalue value, double norm) { return std::max(bound(value), epsilon<T> * norm / 16); };
    return {apply, goal_.hermitian, goal_.count, score_for(goal_.which, goal_.tolerance), limit};
  }

  Search<T> filtered_search(const Vectors<T>& spare) {
    const auto apply = [this, spare](const Vectors<T>& x, const Vectors<T>& y) {
      result_.products += filter_->degree;
      filter_->apply(a_, scale_, x, y, spare);
    };
    // The filter is nowhere flatter, seen from a wanted value, than along the chord to the far end of the spectrum.
    const auto limit = [this](Eigenvalue image, double norm) {
      const double value = filter_->preimage(image.real());
      const double slope = (std::abs(image) - 1) / (std::abs(value - filter_->centre()) + filter_->radius());
      return std::max(bound(value) * slope, epsilon<T> * norm / 16);
    };
    return {apply, true, goal_.count, score_for(Which::largest_magnitude, goal_.tolerance), limit};
  }

  /// A filter of clearly higher degree, if the Ritz values allow one. By interlacing, there are at least as
  /// many eigenvalues beyond any Ritz value as there are Ritz values, so the wanted ones are never damped.
  std::optional<Chebyshev> sharper_filter(const KrylovSchur<T>& search) const {
    const std::vector<Eigenvalue> images = search.active().values();
    const Eigenvalue spare = images[goal_.count + goal_.count / 4 + 1];
    if (filter_ && std::abs(spare) <= 1) return std::nullopt;
    const auto value = [&](Eigenvalue image) { return filter_ ? filter_->preimage(image.real()) : image.real(); };
    const Score score = score_for(goal_.which);
    const double cut = score(value(spare));
    Interval damped = *spectrum_;
    if (goal_.which != Which::smallest_real) damped.high = std::min(damped.high, cut);
    if (goal_.which != Which::largest_real) damped.low = std::max(damped.low, -cut);
    const double margin = score(value(images[goal_.count - 1])) - cut;
    if (!(damped.low < damped.high && std::isfinite(damped.high - damped.low) && margin > 100 * epsilon<T> * norm_))
      return std::nullopt;
    const double gain = sizeof(Real<T>) == 8 ? 1000 : 30;
    const Chebyshev filter = Chebyshev::with_gain(damped, value(images.front()), gain, 41);
    return 2 * filter.degree > 3 * (filter_ ? filter_->degree : 3) ? std::optional(filter) : std::nullopt;
  }

  /// Where products are cheap, many of them for each orthogonalisation pay. Each new filter starts from the best
  /// vectors so far.
  void sharpen(Arnoldi<T>& process, std::optional<KrylovSchur<T>>& search) {
    const Vectors<T> spare = process.basis().another(1);
    while (spectrum_ && process.steps() < a_.rows() && result_.restarts + 1 < goal_.max_restarts &&
           search->residual(goal_.count) > 1e-4 * search->norm()) {
      const std::optional<Chebyshev> filter = sharper_filter(*search);
      if (!filter) return;
      filter_ = filter;
      HostMatrix<Wide<T>> weights({process.steps(), 1});
      for_each_entry(Cpu{}, {process.steps(), goal_.count},
                     [&](Index i, Index j) { weights(i) += search->active().z(i, j); });
      multiply({}, process.basis().columns(0, process.steps()), weights, spare);
      process.start(0, spare);
      ++result_.restarts;
      search.emplace(process, filtered_search(spare)).expand();
    }
  }

  void search() {
    const Index size = first_basis_size();
    Arnoldi<T> process(a_.rows(), block_rows_for(a_, size + 1), size, goal_.seed);
    process.start(0);
    std::optional<KrylovSchur<T>> search;
    search.emplace(process, plain_search()).expand();
    norm_ = search->norm();
    sharpen(process, search);
    for (Index cycle = 1;; ++cycle, ++result_.restarts) {
      if (!filter_) norm_ = search->norm();
      result_.is_interior =
          (result_.is_interior || may_be_interior(search->active().values())) && process.steps() < a_.rows();
      const bool is_last = result_.restarts >= goal_.max_restarts && process.steps() < a_.rows();
      result_.finished = is_last ? search->give_up() : search->contract();
      if (result_.finished || is_last) break;
      if (const Index larger = grown(process.steps()); cycle % patience() == 0 && larger > process.steps()) {
        search->enlarge(larger, block_rows_for(a_, larger + 1));
      }
      search->expand();
    }
    extract(process, search->found());
    if (!goal_.hermitian) estimate_errors(search->projection());
  }

  /// From Ritz values, best first. A Krylov space finds the far ends of the spectrum first, so where imaginary parts
  /// dominate, a rightmost value nearer to the real axis can stay hidden.
  bool may_be_interior(std::vector<Eigenvalue> values) const {
    const auto extent = [&](auto part) {
      const auto [low, high] = std::ranges::minmax(values, {}, part);
      return Interval{part(low), part(high)};
    };
    const auto real_part = [](Eigenvalue value) { return value.real(); };
    if (goal_.which == Which::smallest_magnitude)
      return !goal_.hermitian || (extent(real_part).low < -bound(0) && extent(real_part).high > bound(0));
    if (goal_.hermitian || goal_.which == Which::largest_magnitude) return false;
    values.resize((values.size() + 1) / 2);
    const Interval across = extent(real_part);
    const Interval up = extent([](Eigenvalue value) { return value.imag(); });
    constexpr double dominance = 8;  // a disc has 2
    return up.high - up.low > std::max(dominance * (across.high - across.low), 1e-3 * norm_);
  }

  /// How far the values move when the projected problem changes by as much as their residuals.
  void estimate_errors(const HostMatrix<Wide<T>>& projection) {
    const double size = std::ranges::max(result_.residuals) * scale_;
    result_.errors = result_.residuals;
    if (!(size > 0 && std::isfinite(size))) return;
    const std::vector<Eigenvalue> moved = perturbed_values(projection, size, 0);
    for (std::size_t k = 0; k < result_.values.size(); ++k)
      result_.errors[k] *= std::max(distance_to_nearest(moved, result_.values[k] * scale_) / size, 1.0);
  }

  /// The eigenvectors, and their residuals in A itself.
  void extract(const Arnoldi<T>& process, const Schur<Wide<T>>& found) {
    std::vector<Eigenvalue> values = found.values();
    const Index count = std::ssize(values);
    const Vectors<T> x = process.basis().another(count);
    const Vectors<T> residuals = x.another();
    multiply({}, process.basis().columns(0, count), found.eigenvectors(), x);
    plain_search().apply(x, residuals);
    if (goal_.hermitian) {
      const HostMatrix<Wide<T>> quotients = gram(x, residuals);
      const HostMatrix<Wide<T>> lengths = gram(x, x);
      for (Index k = 0; k < count; ++k) values[k] = real(quotients(k, k)) / real(lengths(k, k));
    }
    HostMatrix<Wide<T>> lambda({count, count});
    for (Index k = 0; k < count; ++k) {
      lambda(k, k) = convert<Wide<T>>(Complex<double>(values[k].real(), values[k].imag()));
      if (!is_complex<T> && values[k].imag() != 0) lambda(k, values[k].imag() > 0 ? k + 1 : k - 1) = values[k].imag();
    }
    multiply({-1, 1}, x, lambda, residuals);
    const std::vector<double> norms = column_norms(residuals);

    result_.vectors = x;
    result_.filter_degree = filter_ ? filter_->degree : 1;
    result_.values.clear();
    result_.residuals.clear();
    result_.bounds.clear();
    for (Index k = 0; k < count; ++k) {
      const double partner = is_complex<T> || values[k].imag() == 0 ? 0 : norms[values[k].imag() > 0 ? k + 1 : k - 1];
      result_.values.push_back(values[k] / scale_);
      result_.residuals.push_back(std::hypot(norms[k], partner) / scale_);
      result_.bounds.push_back(bound(values[k]) / scale_);
    }
  }

  const Operator<T>& a_;
  EigenGoal goal_;
  double scale_, norm_ = 0;
  std::optional<Interval> spectrum_;
  std::optional<Chebyshev> filter_;
  Eigenpairs<T> result_;
  bool takes_whole_space_ = false;
};

}  // namespace

Score score_for(Which which) {
  const double sign = which == Which::largest_magnitude || which == Which::largest_real ? 1 : -1;
  if (which == Which::largest_real || which == Which::smallest_real)
    return [sign](Eigenvalue value) { return sign * value.real(); };
  return [sign](Eigenvalue value) { return sign * std::abs(value); };
}

Score score_for(Which which, double tolerance) {
  if (which != Which::largest_magnitude) return score_for(which);
  return [bias = std::min(tolerance, 1e-4) / 20](Eigenvalue value) { return std::abs(value) + bias * value.real(); };
}

template <class T> Eigenpairs<T> eigenpairs(const Operator<T>& a, long double gain, const EigenGoal& goal) {
  return Eigensolver<T>(a, gain, goal).solve();
}

#define INSTANTIATE(T) template Eigenpairs<T> eigenpairs(const Operator<T>&, long double, const EigenGoal&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

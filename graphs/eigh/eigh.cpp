#include "graphs/eigh/eigh.hpp"

#include "codelets/base/errors.hpp"
#include "codelets/spectral/heevd.hpp"
#include "codelets/spectral/stedc.hpp"
#include "graphs/band/strips.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/equilibration.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/base/scaling.hpp"
#include "graphs/dc/real_bidiagonal.hpp"
#include "tasks/submit.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

/// The upper bidiagonal B with BᵀB = σ·I − T, where σ is Gershgorin's upper bound. Its right singular vectors are the
/// eigenvectors of T, in the same order. The diagonal dominates, so the factorisation is stable.
HostMatrix<double> shifted_cholesky_factor(const HostMatrix<double>& t) {
  const Index n = t.rows();
  const auto radius = [&](Index k) { return std::abs(t(k, 1)) + (k > 0 ? std::abs(t(k - 1, 1)) : 0); };
  double sigma = t(0) + radius(0);
  for (Index k = 1; k < n; ++k) sigma = std::max(sigma, t(k) + radius(k));
  HostMatrix<double> b(t.shape());
  for (Index k = 0; k < n; ++k) {
    const double pivot = sigma - t(k) - (k > 0 ? b(k - 1, 1) * b(k - 1, 1) : 0);
    b(k) = std::sqrt(std::max(pivot, std::abs(t(k, 1))));  // only rounding takes it below that
    b(k, 1) = t(k, 1) == 0 ? 0 : -t(k, 1) / b(k);
  }
  return b;
}

}  // namespace

template <class T>
HermitianEigensystem<T>::HermitianEigensystem(const Matrix<T>& a, long double norm, const EighPlan& plan)
    : plan_(plan), q1_(plan.reflectors), q2_(plan.chase) {
  if (plan.order == 0) return;
  const int exponent = scale_into_range(a, norm, Part::lower);
  std::optional<std::vector<double>> found = plan.is_one_task ? in_one_task(a) : std::nullopt;
  if (!found) found = in_two_stages(a);
  for (const long double value : *found) values_.push_back(std::ldexp(value, -exponent));
}

template <class T> std::optional<std::vector<double>> HermitianEigensystem<T>::in_one_task(const Matrix<T>& a) {
  const Tile<T> whole = a.tile_rows() == 1 ? a(0, 0) : Tile<T>(a.shape(), 0);
  if (a.tile_rows() > 1) submit({}, Clear<T>{}, whole);
  a.for_each_index([&](Index i, Index j) {
    if (i >= j && a.tile_rows() > 1) submit({}, Copy<T>{}, a(i, j), whole.block(a.origin(i, j), a(i, j).shape()));
  });
  const Tile<Real<T>> values({plan_.order, 1}, 0);
  const Tile<int> info = Tile<int>::summary(0);
  const Tile<T> original(a.shape(), 0);
  submit({}, Heevd<T>{plan_.vectors.has_value(), tuning().accepts_library_results ? library_allowance : 0}, whole,
         values, info, original, Tile<T>(has_full_gpus() ? Heevd<T>::work_for(plan_.order) : Shape{1, 1}, 0));
  const HostMatrix<Real<T>> found = download(values);
  int status = 0;
  info.read([&](In<int> value) { status = value(0); });
  if (status != 0) {
    plan_.require_room_for_stages();
    copy(Matrix<T>(original), a);
    return std::nullopt;
  }
  whole_ = whole;
  return std::vector<double>(&found(0), &found(0) + plan_.order);
}

template <class T> std::vector<double> HermitianEigensystem<T>::in_two_stages(const Matrix<T>& a) {
  StripReduction<T> first = reduce_by_strips(a, plan_.strips, plan_.reflectors, plan_.chase);  // A = Q₁·band·Q₁ᴴ
  ChasedBand<T> second = chase_bulges(std::move(first.band), plan_.chase);  // band = Q₂·T·Q₂ᴴ
  q1_ = std::move(first.q);
  q2_ = std::move(second.p);
  const RealBidiagonal<T> tridiagonal(second.bidiagonal, true);
  if (plan_.has_whole_stedc) return divide_and_conquer(tridiagonal.entries, tridiagonal.phases);
  const PendingEigenvalues values(tridiagonal.entries, std::numeric_limits<Real<T>>::digits, plan_.bisection);
  if (plan_.vectors) {
    band_vectors_.emplace(shifted_cholesky_factor(tridiagonal.entries), tridiagonal.phases, *plan_.vectors,
                          plan_.chase.streams_reflectors);
  }
  return values.get();
}

template <class T>
std::vector<double> HermitianEigensystem<T>::divide_and_conquer(HostMatrix<double> band, const Tile<T>& phases) {
  const StageScope stage(AlgorithmStage::divide_and_conquer);
  const Index n = plan_.order;
  double largest = 0;
  for_each_entry(Cpu{}, band.shape(), [&](Index i, Index j) { largest = std::max(largest, std::abs(band(i, j))); });
  const double scale = unit_scale<double>(largest);
  for_each_entry(Cpu{}, band.shape(), [&](Index i, Index j) { band(i, j) *= scale; });
  const Tile<double> entries = upload(band, n)[0];
  const Tile<Real<T>> z({round_up(n, 4), n}, 0);
  submit({}, Stedc<Real<T>>{}, entries, z.row_range(0, n),
         Tile<Real<T>>(has_full_gpus() ? Stedc<Real<T>>::work_for(n) : Shape{1, 1}, 0));
  band_vectors_.emplace(z.row_range(0, n), phases, *plan_.vectors, plan_.chase.streams_reflectors);
  band = download(entries);
  std::vector<double> values(n);
  for (Index k = 0; k < n; ++k) values[k] = band(k) / scale;
  return values;
}

template <class T> void HermitianEigensystem<T>::write_vectors(Index first, const Matrix<T>& x) {
  if (x.shape().size() == 0) return;
  if (whole_ && &x(0, 0).handle() == &whole_->handle()) return;
  if (whole_) return copy(Matrix<T>(whole_->block({0, first}, x.shape())), x);
  band_vectors_->write(Side::right, first, std::move(q2_), Op::none, x, &q1_);
}

template <class T> LargestEigenpairs<T>::LargestEigenpairs(const Matrix<T>& a, Index count) {
  const EighPlan plan(a.rows(), a.tile_size(), sizeof(T), vector_kind<T>(count > 0));
  plan.require_room();
  fill_triangle(a, Part::lower);
  const Norms norms = norms_of(a);
  if (!std::isfinite(norms.largest)) throw NumericalError("a projected eigenproblem has overflowed");
  HermitianEigensystem<T> system(a, norms.squares.root(), plan);
  values = system.values();
  vectors = count == a.rows() ? a : Matrix<T>::temporary({a.rows(), count}, a.tile_size());
  system.write_vectors(a.rows() - count, vectors);
}

#define INSTANTIATE(T)                    \
  template class HermitianEigensystem<T>; \
  template struct LargestEigenpairs<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

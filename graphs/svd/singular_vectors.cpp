#include "graphs/svd/singular_vectors.hpp"

#include "graphs/base/scaling.hpp"
#include "graphs/dc/band_vectors.hpp"
#include "graphs/dc/real_bidiagonal.hpp"
#include "graphs/qr/qr.hpp"
#include "graphs/svd/first_stage.hpp"
#include "tasks/submit.hpp"

namespace starla::core {
namespace {

/// Multiplies the vectors, which are the columns of op(X), by Q from the left.
template <class T> void back_transform(const BlockReflectors<T>& q, const typename Factors<T>::Columns& x) {
  const StageScope stage(AlgorithmStage::back_transformation);
  q.unmqr(x.op == Op::none ? Side::left : Side::right, x.op, x.matrix);
}

}  // namespace

template <class T>
std::vector<long double> singular_vectors(const Matrix<T>& a, long double norm, const SvdPlan& plan,
                                          const Factors<T>& factors) {
  const auto u = factors.of(Side::left, plan.op);
  const auto v = factors.of(Side::right, plan.op);
  if (plan.shape.cols == 0) {
    shift(u.matrix, 1);
    return {};
  }
  const int exponent = scale_into_range(a, norm);

  const auto qr = plan.qr ? std::optional(geqrf(a, *plan.qr)) : std::nullopt;  // op(A) = Q₀·R
  const auto [band, q1, p1] = first_stage(qr ? qr->r : a, plan);               // R = Q₁·band·P₁ᴴ
  auto [bidiagonal, q2, p2] = chase_bulges(band, plan.chase);                  // band = Q₂·bidiagonal·P₂ᴴ
  const RealBidiagonal<T> real(bidiagonal);
  const BandVectors<T> vectors(real.entries, real.phases, *plan.vectors, plan.chase.streams_reflectors);
  // A panel has all rows on one rank, so reflectors that fit it need no sums over ranks.
  const bool has_ranks = job().ranks().count() > 1;
  const bool takes_q1 = has_ranks && plan.band.shape.rows == plan.shape.cols;
  vectors.write(Side::left, 0, std::move(q2), u.op, u.matrix, takes_q1 ? &q1 : nullptr);
  if (!takes_q1) back_transform(q1, u);
  if (qr) back_transform(qr->q, u);
  if (plan.vectors->shared_scratch > 0) job().catch_up();  // or both sides' panels would take memory at once
  vectors.write(Side::right, 0, std::move(p2), v.op, v.matrix, has_ranks ? &p1 : nullptr);
  if (!has_ranks) back_transform(p1, v);

  std::vector<long double> values;
  for (const long double value : vectors.singular_values()) values.push_back(std::ldexp(value, -exponent));
  return values;
}

#define INSTANTIATE(T) \
  template std::vector<long double> singular_vectors(const Matrix<T>&, long double, const SvdPlan&, const Factors<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

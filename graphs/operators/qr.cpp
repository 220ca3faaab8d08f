#include "graphs/operators/qr.hpp"

#include <fmt/format.h>

#include "graphs/base/norms.hpp"
#include "graphs/blas/triangular.hpp"
#include "graphs/dense/scaled_qr.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/exact.hpp"

namespace starla::core {
namespace {

/// D·R⁻¹·(the first rows of Qᴴ).
template <class T> class QrInverse final : public Operator<T> {
 public:
  QrInverse(Shape shape, Index block_rows, ScaledQr<T> qr)
      : Operator<T>({"qr", shape, block_rows}), qr_(std::move(qr)) {}

  const ScaledQr<T>& qr() const { return qr_; }

 private:
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    const Vectors<T> work({this->cols(), x.cols()}, this->traits().block_rows);
    const Matrix<T> all = as_matrix(work);
    const Matrix<T> top = all.corner({this->rows(), x.cols()});
    if (x.rows() < work.rows()) clear(work);
    add({}, x, work);
    if (action.op == Op::none) {
      qr_.q().unmqr(Side::left, Op::adjoint, all);
      trsm(Side::left, qr_.triangle(), qr_.r(), top, action.math);
      scale(Side::left, qr_.d(), top, top);
    } else {
      scale(Side::left, qr_.d(), top, top);
      trsm(Side::left, qr_.triangle().under(Op::adjoint), qr_.r(), top, action.math);
      qr_.q().unmqr(Side::left, Op::none, all);
    }
    add(action.blend(), work, {0, y.rows()}, y, 0);
  }

  ScaledQr<T> qr_;
};

template <class T> Lengths nonzero_lengths(const Matrix<T>& m, Op op) {
  Lengths lengths = ColumnNorms(m, op).get();
  if (const auto zero = std::ranges::find(lengths, 0); zero != lengths.end())
    throw Singular(fmt::format("{} {} is zero", op == Op::none ? "column" : "row", zero - lengths.begin() + 1));
  return lengths;
}

LogDeterminant determinant_of(const Scales& diagonal) {
  return LogDeterminant::of(Numbers(diagonal.begin(), diagonal.end()));
}

}  // namespace

template <class T> Factor<T> by_qr(const Operator<T>& a, const Request& request) {
  const Matrix<T> m = dense_form(a, qr_tiling);
  require_finite_product(norms_of(m));
  // Scaling the rows of a tall matrix would change its least-squares problem.
  const Scales rows = a.is_square() ? unit_scales<T>(nonzero_lengths(m, Op::adjoint)) : Scales();
  scale(Side::left, rows, m, m);
  const QrPlan plan(m.shape(), Op::none, m.tile_size(), sizeof(T), true);
  plan.require_room();
  const auto inverse = std::make_shared<QrInverse<T>>(m.shape().under(Op::adjoint), m.tile_size(),
                                                      ScaledQr<T>(m, plan, nonzero_lengths(m, Op::none)));
  const ScaledQr<T>& qr = inverse->qr();

  const Numbers pivots = diagonal_of(qr.r());
  Lengths sines(pivots.size());  // of the angle between each column and those before it
  for (std::size_t k = 0; k < sines.size(); ++k)
    sines[k] = std::abs(pivots[k]) / (qr.lengths()[k] * (qr.d().empty() ? 1 : qr.d()[k]));
  const auto weakest = std::ranges::min_element(sines);
  if (!(std::min<long double>(*weakest, qr.smallest_singular_value(qr.lengths(), request.seed)) > 4 * epsilon<T>))
    throw Singular(fmt::format("to working precision, column {} depends on the others", weakest - sines.begin() + 1),
                   *weakest == 0);
  request.note("qr");
  if (!a.is_square()) return {inverse, nullptr};
  LogDeterminant own = LogDeterminant::of(pivots);
  own *= determinant_of(rows).power(-1);
  own *= determinant_of(qr.d()).power(-1);
  return {product<T>({inverse, diagonal_operator<T>({rows.begin(), rows.end()})}), [own, inverse] {
            return LogDeterminant{0, inverse->qr().q().determinant()} *= own;
          }};
}

#define INSTANTIATE(T) template Factor<T> by_qr(const Operator<T>&, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

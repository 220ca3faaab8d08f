#include "graphs/svd/singular_vectors.hpp"

#include "codelets/elementwise/clear.hpp"
#include "codelets/elementwise/scale.hpp"
#include "graphs/dc/bidiagonal_svd.hpp"
#include "graphs/dc/real_bidiagonal.hpp"
#include "graphs/qr/qr.hpp"
#include "graphs/svd/scaling.hpp"

namespace starla::core {
namespace {

/// The singular vectors of the band: those of the bidiagonal, taken back through the chase a panel at a time.
template <class T> class BandVectors {
 public:
  BandVectors(const Bidiagonal<T>& b, const SvdPlan& plan)
      : plan_(*plan.vectors),
        order_(b.order),
        streams_(plan.chase.streams_reflectors),
        real_(b),
        svd_(real_.entries, plan_.leaf_size) {}

  const std::vector<double>& values() const { return svd_.values(); }

  /// op(X) := [Q·(the bidiagonal's vectors on that side); 0].
  void write(Side side, const ChaseReflectors<T>& q, Op op, const Matrix<T>& x) const {
    x.for_each_index([&](Index i, Index j) {
      x(i, j).discard();
      if (region_of(x, {i, j}).under(op).rows.end <= order_) return;
      submit({}, Clear<T>{}, x(i, j));
      if (streams_) x(i, j).evict();
    });
    const std::vector<Range> runs = cuts(x.shape().under(op).cols, plan_.panel_width, plan_.panel_width);
    for (Index first = 0; first < std::ssize(runs); first += plan_.panels_at_once) {
      if (first > 0 || streams_) runtime().catch_up();  // the panels before free their memory
      std::vector<Tile<T>> panels;
      for (Index k = first; k < std::min(first + plan_.panels_at_once, std::ssize(runs)); ++k)
        panels.push_back(panel(side, runs[k], owner_of_block(k)));
      q.apply(panels);
      for (Index k = 0; k < std::ssize(panels); ++k) {
        const Region whole{{0, order_}, runs[first + k]};
        for (const Piece<T>& piece : pieces(x, whole.under(op))) {
          submit({}, Copy<T>{{.op = op}}, cut(panels[k], whole, piece.region.under(op)), piece.block);
          if (streams_) piece.block.evict();
        }
      }
    }
  }

 private:
  Tile<T> panel(Side side, Range cols, int owner) const {
    Tile<Real<T>> vectors({plan_.height, cols.size()}, owner);
    submit({}, Clear<Real<T>>{}, vectors);
    svd_.write_vectors(side, cols.begin, vectors);
    if constexpr (is_complex<T>) {
      Tile<T> turned(vectors.shape(), owner);
      const Tile<T> top = turned.row_range(0, order_);
      submit({}, Copy<Real<T>, T>{}, vectors, turned);
      submit({}, Scale<T>{Side::left}, real_.phases.block({0, side == Side::left ? 0 : 1}, {order_, 1}), top, top);
      return turned;
    } else {
      return vectors;
    }
  }

  const VectorPlan& plan_;
  Index order_;
  bool streams_;
  RealBidiagonal<T> real_;
  BidiagonalSvd<Real<T>> svd_;
};

/// The vectors, which are the columns of op(X), := Q·themselves.
template <class T> void back_transform(const BlockReflectors<T>& q, const typename Factors<T>::Columns& x) {
  q.unmqr(x.op == Op::none ? Side::left : Side::right, x.op, x.matrix);
}

}  // namespace

template <class T>
std::vector<long double> singular_vectors(const Matrix<T>& a, long double norm, const SvdPlan& plan,
                                          const Factors<T>& factors) {
  if (plan.shape.cols == 0) return {};
  const int exponent = scale_into_range(a, norm);
  const auto u = factors.of(Side::left, plan.op);
  const auto v = factors.of(Side::right, plan.op);

  const auto qr = plan.qr ? std::optional(geqrf(a, *plan.qr)) : std::nullopt;  // op(A) = Q₀·R
  const auto [band, q1, p1] = reduce_to_band(qr ? qr->r : a, plan.band);       // R = Q₁·band·P₁ᴴ
  const auto [bidiagonal, q2, p2] = chase_bulges(band, plan.chase);            // band = Q₂·bidiagonal·P₂ᴴ
  const BandVectors<T> vectors(bidiagonal, plan);
  vectors.write(Side::left, q2, u.op, u.matrix);
  back_transform(q1, u);
  if (qr) back_transform(qr->q, u);
  vectors.write(Side::right, p2, v.op, v.matrix);
  back_transform(p1, v);

  std::vector<long double> values;
  for (const long double value : vectors.values()) values.push_back(std::ldexp(value, -exponent));
  return values;
}

#define INSTANTIATE(T) \
  template std::vector<long double> singular_vectors(const Matrix<T>&, long double, const SvdPlan&, const Factors<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

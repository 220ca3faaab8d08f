#include "graphs/operators/qr.hpp"

#include <fmt/format.h>

#include "codelets/blas/gemm.hpp"
#include "codelets/elementwise/largest.hpp"
#include "codelets/elementwise/scale.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/direct.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/qr/panel_sweeps.hpp"

namespace starla::core {
namespace {

template <class T> using Panels = std::vector<typename PanelSweeps<T>::Reflectors>;

/// The first rows of Qᴴ, where Q is the product of I − V·T·Vᴴ over the panels.
template <class T> class Reflections final : public Operator<T> {
 public:
  Reflections(Shape shape, Panels<T> panels)
      : Operator<T>({"reflections", shape, shape.cols}), panels_(std::move(panels)) {}

 private:
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    const Vectors<T> work({this->cols(), x.cols()}, this->cols());
    require_room({(x.cols() + panels_.front().first.shape().cols) * this->cols() * Index{sizeof(T)}});
    if (x.rows() < work.rows()) clear(work);
    add({}, x, work);
    for (std::size_t k = 0; k < panels_.size(); ++k) {
      const auto& [v, t] = panels_[action.op == Op::none ? k : panels_.size() - 1 - k];
      const Tile<T> rows = work[0].row_range(work.rows() - v.shape().rows, v.shape().rows);
      const Tile<T> projection({v.shape().cols, x.cols()}, v.owner());
      const Tile<T> weights(projection.shape(), v.owner());
      submit({}, Gemm<T>{{.op_a = Op::adjoint, .beta = 0}}, v, rows, projection);
      submit({}, Gemm<T>{{.op_a = opposite(action.op), .beta = 0}}, t, projection, weights);
      submit({}, Gemm<T>{{.alpha = -1}}, v, weights, rows);
    }
    add(action.blend(), work, {0, y.rows()}, y, 0);
  }

  Panels<T> panels_;
};

/// Brings the largest entry in each row of op(M) near 1, by powers of two, which it returns.
template <class T> Numbers equilibrate(const Matrix<T>& m, Op op, const char* line) {
  const Vectors<T> sizes({m.shape().under(op).rows, 1}, m.tile_size());
  clear(sizes);
  m.for_each_index([&](Index i, Index j) { submit({}, Largest<T>{op}, m(i, j), sizes[op == Op::none ? i : j]); });
  Numbers factors = download(sizes).numbers();
  for (Number& factor : factors) {
    if (factor == 0.0) throw Singular(fmt::format("{} {} is zero", line, &factor - factors.data() + 1));
    factor = unit_scale<T>(factor.real());
  }
  const Vectors<T> d = upload(HostMatrix<T>::column_of(factors), m.tile_size());
  m.for_each_index([&](Index i, Index j) {
    submit({}, Scale<T>{op == Op::none ? Side::left : Side::right}, d[op == Op::none ? i : j], m(i, j), m(i, j));
  });
  return factors;
}

/// M = Aᴴ becomes Rᴴ, since the triangular kernels take lower triangles.
template <class T> Panels<T> triangularise(const Matrix<T>& m) {
  SvdPlan plan(m.shape(), m.tile_size(), sizeof(T));
  plan.op = Op::adjoint;
  plan.group = 0;
  require_room(plan.footprint());
  require_room_for_temporaries(static_cast<double>(m.bytes()), "the reflectors");
  const auto [rows, cols] = plan.shape;
  PanelSweeps<T> sweeps(m, plan, cols);
  Panels<T> panels;
  for (const Range run : cuts(cols, plan.wide, plan.wide))
    panels.push_back(sweeps.reflect(Op::adjoint, {{run.begin, rows}, {run.begin, cols}}, run.size()));
  sweeps.finish();
  return panels;
}

template <class T> Number determinant_of(const Panels<T>& panels) {
  Number sign = 1;
  for (const auto& panel : panels) {
    const Tile<T>& t = panel.second;
    for (const Number tau : diagonal_of(Matrix<T>(t.shape(), t.shape().rows, [&](Index, Index) { return t; }))) {
      if (tau != 0.0) sign *= -tau / std::conj(tau);
    }
  }
  return sign;
}

}  // namespace

template <class T> Factor<T> by_qr(const Operator<T>& a, const Request& request) {
  const Index n = a.cols();
  const Matrix<T> m = dense_form(a, Op::adjoint);
  require_finite_product(norms_of(m));
  const Numbers row_factors = a.is_square() ? equilibrate(m, Op::adjoint, "row") : Numbers(a.rows(), 1);
  const Numbers column_factors = equilibrate(m, Op::none, "column");
  const auto column_length = static_cast<double>(norms_of(m).squares.root()) / std::sqrt(n);
  const Panels<T> panels = triangularise(m);
  const Matrix<T> l({n, n}, m.tile_size(), [&](Index i, Index j) {
    return block_at(m, region_of(m, {i, j}) & region_at({}, {n, n}));
  });

  Numbers pivots = diagonal_of(l);
  for (Number& pivot : pivots) pivot = std::conj(pivot);
  const OperatorPtr<T> backward = adjoint(substitution(l));
  const auto weakest = std::ranges::min_element(pivots, {}, [](Number pivot) { return std::abs(pivot); });
  if (!(std::min(std::abs(*weakest), smallest_singular_value(*backward, request.seed)) >
        4 * epsilon<T> * column_length)) {
    throw Singular(fmt::format("to working precision, column {} depends on the others", weakest - pivots.begin() + 1));
  }
  request.note("qr");
  LogDeterminant own = LogDeterminant::of(pivots);
  own *= LogDeterminant::of(row_factors).power(-1);
  own *= LogDeterminant::of(column_factors).power(-1);
  return {product<T>({diagonal_operator<T>(column_factors), backward,
                      std::make_shared<Reflections<T>>(m.shape(), panels), diagonal_operator<T>(row_factors)}),
          [own, panels] {
            return LogDeterminant{0, determinant_of<T>(panels)} *= own;
          }};
}

#define INSTANTIATE(T) template Factor<T> by_qr(const Operator<T>&, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

#include "graphs/qr/qr.hpp"

#include "codelets/elementwise/scale.hpp"
#include "codelets/qr/real_diagonal.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/equilibration.hpp"
#include "graphs/base/vectors.hpp"
#include "graphs/qr/cholesky_qr.hpp"
#include "graphs/qr/panel_sweeps.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {
namespace {

template <class T> class QrTree {
 public:
  QrTree(const QrPlan& plan, BlockReflectors<Arithmetic<T>>& q)
      : plan_(plan), op_(plan.sweeps.op), cols_(plan.shape.cols), q_(q) {}

  /// `rows` are those of the whole matrix for which the rows of op(A) stand.
  Matrix<T> factor(const Matrix<T>& a, const RowRuns& rows) const {
    const Index height = a.shape().under(op_).rows;
    const Index size = a.tile_size();
    const Index group_rows = plan_.group * size;
    if (height <= group_rows) {
      factor_group(a, rows, 0);
      return with_zeros(a, std::min(height, cols_));
    }

    // A small R is copied to the stack, which frees its tile. A large one stays where it is, in whole tile rows.
    const bool is_copied = cols_ < size;
    const Index kept = is_copied ? cols_ : round_up(cols_, size);
    const std::vector<Range> groups = cuts(height, group_rows, group_rows);
    const Shape shape = Shape{(std::ssize(groups) - 1) * kept + std::min(kept, groups.back().size()), cols_}.under(op_);
    const Matrix<T> stack =
        is_copied ? Matrix<T>::temporary(shape, size / kept * kept)
                  : tile_rows_of(a, shape, [&](Index k) { return k * size / kept * plan_.group + k % (kept / size); });
    limit_groups_in_flight(a);
    RowRuns stacked_rows;
    for (const Range group : groups) {
      const Matrix<T> part =
          tile_rows_of(a, Shape{group.size(), cols_}.under(op_), [&](Index k) { return group.begin / size + k; });
      const RowRuns own = slice(rows, group);
      const Index r_rows = std::min(kept, group.size());
      if (group.size() > kept) factor_group(part, own, is_copied ? 0 : a.bytes() - part.bytes());
      if (is_copied) {
        const Region place = region_at({group.begin / group_rows * kept, 0}, {r_rows, cols_}).under(op_);
        submit({}, Copy<T>{{.part = group.size() > kept ? upper() : Part::all}}, part(0, 0).block({}, place.shape()),
               block_at(stack, place));
        part(0, 0).discard();
      } else if (group.size() > kept) {
        with_zeros(part, r_rows);
      }
      for (const Range run : slice(own, {0, r_rows})) stacked_rows.push_back(run);
    }
    return factor(stack, stacked_rows);
  }

 private:
  Part upper() const { return op_ == Op::none ? Part::upper : Part::lower; }

  /// A matrix whose tile row k is that of op(A) with the number source(k).
  template <class F> Matrix<T> tile_rows_of(const Matrix<T>& a, Shape shape, F source) const {
    return {shape, a.tile_size(),
            [&](Index i, Index j) { return op_ == Op::none ? a(source(i), j) : a(i, source(j)); }};
  }

  void factor_group(const Matrix<T>& a, const RowRuns& rows, Index other_bytes) const {
    const Index height = a.shape().under(op_).rows;
    const Index count = std::min(height, cols_);
    q_.start(rows, count);
    PanelSweeps<T> sweeps(a, plan_.sweeps, cols_, other_bytes);
    for (const Range panel : cuts(count, plan_.sweeps.panel, plan_.sweeps.panel))
      sweeps.eliminate(op_, {{panel.begin, height}, {panel.begin, cols_}}, panel.size(), q_);
    sweeps.finish();
  }

  /// The first rows of op(A), cleared below the diagonal.
  Matrix<T> with_zeros(const Matrix<T>& a, Index rows) const {
    Matrix<T> r = a.corner(Shape{rows, cols_}.under(op_));
    fill_triangle(r, upper());
    return r;
  }

  /// Limits how many groups are submitted ahead, since each takes memory for a panel.
  void limit_groups_in_flight(const Matrix<T>& a) const {
    if (all_gpus() > 0 && 4 * a.bytes() <= room_on_gpus()) return;
    const Capacity& capacity = job().capacity();
    const Index tasks_of_a_panel = 3 * plan_.group + 5;
    const Index workers = capacity.gpus > 0 ? capacity.gpus * capacity.streams : capacity.cpus;
    TileCache::limit_tasks_ahead(
        std::max<Index>(2 * workers * tasks_of_a_panel * ceil_div(cols_, plan_.sweeps.panel), 64));
  }

  const QrPlan& plan_;
  Op op_;
  Index cols_;
  BlockReflectors<Arithmetic<T>>& q_;
};

}  // namespace

template <class T> QrFactor<T> geqrf(const Matrix<T>& a, const QrPlan& plan) {
  if constexpr (!is_16_bit<T>) {
    if (auto qr = try_cholesky_qr(a, plan)) return std::move(*qr);
  }
  QrFactor<T> qr{{}, BlockReflectors<Arithmetic<T>>(plan.sweeps)};
  const Shape empty = Shape{0, plan.shape.cols}.under(plan.sweeps.op);
  qr.r = plan.shape.size() == 0 ? a.corner(empty) : QrTree<T>(plan, qr.q).factor(a, {{0, plan.shape.rows}});
  return qr;
}

template <class T> void make_diagonal_real(const Matrix<T>& q, const Matrix<T>& r) {
  if (!is_complex<T> || r.rows() == 0) return;
  const Vectors<T> phases({r.rows(), 1}, r.tile_size());
  for (Index k = 0; k < r.tile_rows(); ++k) {
    submit({}, RealDiagonal<T>{}, r(k, k), phases[k]);
    for (Index j = k + 1; j < r.tile_cols(); ++j)
      submit({}, Scale<T>{Side::left, Op::adjoint}, phases[k], r(k, j), r(k, j));
  }
  if (q.cols() > 0) scale(Side::right, as_matrix(phases), q, q);
}

#define INSTANTIATE(T)                                         \
  template QrFactor<T> geqrf(const Matrix<T>&, const QrPlan&); \
  template void make_diagonal_real(const Matrix<T>&, const Matrix<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)
template QrFactor<Half> geqrf(const Matrix<Half>&, const QrPlan&);

}  // namespace starla::core

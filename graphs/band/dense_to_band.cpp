#include "graphs/band/dense_to_band.hpp"

#include <numeric>
#include <span>

#include "codelets/elementwise/clear.hpp"
#include "codelets/elementwise/fill_triangle.hpp"
#include "graphs/qr/panel_sweeps.hpp"
#include "tasks/runtime.hpp"

namespace starla::core {
namespace {

/// The matrix made of some tile rows of op(A), of which only the last may be ragged.
template <class T> Matrix<T> stack(const Matrix<T>& a, Op op, std::span<const Index> tile_rows) {
  const auto tile = [&](Index row, Index col) {
    return op == Op::none ? a(tile_rows[row], col) : a(col, tile_rows[row]);
  };
  const Index last = std::ssize(tile_rows) - 1;
  const Shape shape{last * a.tile_size() + tile(last, 0).shape().under(op).rows, a.shape().under(op).cols};
  return Matrix<T>(shape.under(op), a.tile_size(),
                   [&](Index i, Index j) { return op == Op::none ? tile(i, j) : tile(j, i); });
}

template <class T>
void note(BlockReflectors<Arithmetic<T>>* log,
          [[maybe_unused]] const std::pair<Tile<T>, Tile<Arithmetic<T>>>& reflectors) {
  if constexpr (!is_16_bit<T>) {
    if (log != nullptr) log->add(reflectors);
  }
}

/// Leaves R, with zeros below, in the first tile rows of op(A).
template <class T>
void triangularise(const Matrix<T>& a, const SvdPlan& plan, Index other_bytes, BlockReflectors<Arithmetic<T>>* log) {
  const auto [m, n] = a.shape().under(plan.op);
  PanelSweeps<T> sweeps(a, plan, n, other_bytes);
  for (Index k = 0; k < n; k += plan.wide)
    note(log, sweeps.reflect(plan.op, {{k, m}, {k, n}}, std::min(plan.wide, n - k)));
  sweeps.finish();
  const bool upright = plan.op == Op::none;
  for (Index i = 0; i * a.tile_size() < n; ++i) {
    for (Index j = 0; j < i; ++j) submit({}, Clear<T>{}, upright ? a(i, j) : a(j, i));
    submit({}, FillTriangle<T>{upright ? Part::upper : Part::lower}, a(i, i));
  }
}

/// The same for a tall matrix, by a tree: groups of tile rows are factored on their own, then groups of their Rs.
template <class T>
void triangularise_by_groups(const Matrix<T>& a, const SvdPlan& plan, BlockReflectors<Arithmetic<T>>* log) {
  const Capacity& capacity = runtime().capacity();
  const Index r_rows = ceil_div(plan.shape.cols, a.tile_size());
  std::vector<Index> rows(ceil_div(plan.shape.rows, a.tile_size()));
  std::iota(rows.begin(), rows.end(), 0);
  // Every group that has been submitted takes memory for a panel.
  if (std::ssize(rows) > plan.group)
    runtime().narrow_task_window(64 * (capacity.cpus + capacity.gpus * capacity.streams));
  do {
    std::vector<Index> survivors;
    const Index level_bytes = a.bytes() / ceil_div(plan.shape.rows, a.tile_size()) * std::ssize(rows);
    for (Index first = 0; first < std::ssize(rows); first += plan.group) {
      const std::span<const Index> group(&rows[first], std::min(plan.group, std::ssize(rows) - first));
      const Matrix<T> part = stack(a, plan.op, group);
      if (std::ssize(group) > r_rows || first == 0) {
        if (log != nullptr)
          log->start({0, part.shape().under(plan.op).rows}, plan.shape.cols, {group.begin(), group.end()});
        triangularise(part, plan, std::max<Index>(level_bytes - part.bytes(), 0), log);
      }
      survivors.insert(survivors.end(), group.begin(), group.begin() + std::min(r_rows, std::ssize(group)));
    }
    rows = std::move(survivors);
  } while (std::ssize(rows) > r_rows);
}

}  // namespace

template <class T> void dense_to_band(const Matrix<T>& a, const SvdPlan& plan, Logs<Arithmetic<T>>* logs) {
  const Index n = plan.shape.cols;
  const Index m = plan.group > 0 ? n : plan.shape.rows;
  auto* const left = logs != nullptr ? &logs->left.sweeps : nullptr;
  auto* const right = logs != nullptr ? &logs->right.sweeps : nullptr;
  if (plan.group > 0) triangularise_by_groups(a, plan, left);
  if (logs != nullptr) {
    left->start({0, m}, n);
    right->start({plan.wide, n}, n - plan.wide);
  }
  // An LQ sweep is a QR sweep of the adjoint.
  PanelSweeps<T> sweeps(a, plan, plan.wide);
  for (Index k = 0; k < n; k += plan.wide) {
    const Index width = std::min(plan.wide, n - k);
    note(left, sweeps.reflect(plan.op, {{k, m}, {k, n}}, width));
    if (k + width < n) note(right, sweeps.reflect(opposite(plan.op), {{k + width, n}, {k, m}}, width));
  }
  sweeps.finish();
}

#define INSTANTIATE(T) template void dense_to_band(const Matrix<T>&, const SvdPlan&, Logs<Arithmetic<T>>*);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)
INSTANTIATE(Half)

}  // namespace starla::core

#include "graphs/qr/panel_sweeps.hpp"
#include "codelets/blas/gemm.hpp"
#include "codelets/elementwise/clear.hpp"
#include "codelets/elementwise/copy.hpp"
#include "codelets/qr/panel_qr.hpp"
#include "graphs/base/parcel.hpp"
#include "graphs/qr/subtract_reflected.hpp"

namespace starla::core {
namespace {

// Subtractions have priority 0, so that some are left to do while the next panel is factored.
constexpr Priority for_panel{3}, for_weights{2}, for_projection{1};

template <class T> Tile<T> rounded(Priority priority, const Tile<Arithmetic<T>>& exact) {
  if constexpr (is_16_bit<T>) {
    Tile<T> stored(exact.shape(), exact.owner());
    submit(priority, Copy<float, T>{}, exact, stored);
    return stored;
  } else {
    return exact;
  }
}

}  // namespace

template <class T>
PanelSweeps<T>::PanelSweeps(Matrix<T> a, const SweepPlan& plan, Index width, Index other_bytes)
    : a_(std::move(a)), plan_(plan), width_(width), other_bytes_(other_bytes) {}

template <class T> void PanelSweeps<T>::eliminate(Op op, Region block, Index columns, BlockReflectors<Sum>& q) {
  const Step step(block.cols.begin / plan_.panel);
  const Region panel{block.rows, {block.cols.begin, block.cols.begin + columns}};
  Reflection next{op, {block.rows, {panel.cols.end, block.cols.end}}};
  const Region rest = next.rest.under(op);
  const Region live = pending_.rest.empty() ? block.under(op) : pending_.rest.under(pending_.op);
  begin_sweep(live);
  Tile<Sum> t;
  std::tie(next.v, t) = factor_panel(op, panel, rest);

  const std::vector<Position> tiles = visiting_order(live);
  for (const Position tile : tiles) {
    if (cache_.keeps(a_(tile.row, tile.col))) subtract_pending(tile);
  }
  // The products Vᴴ·A, by first column and by rank. Each rank adds up its own tiles, so that none of them travels.
  std::map<Index, std::map<int, Tile<Sum>>> projections;
  for (const Position tile : tiles) {
    const Region whole = region_of(a_, tile);
    const Region part = (whole & rest).under(op);
    if (part.empty() && !(whole & panel.under(op)).empty()) continue;  // factor_panel has released it
    subtract_pending(tile);
    if (!part.empty()) {
      const Tile<T> entries = cut(a_(tile.row, tile.col), whole, whole & rest);
      const auto [x, is_new] =
          projections[part.cols.begin].try_emplace(entries.owner(), Shape{columns, part.cols.size()}, entries.owner());
      submit(for_projection, Gemm<T, Sum>{{.op_a = Op::adjoint, .op_b = op, .beta = is_new ? 0. : 1.}},
             next.v.row_range(part.rows.begin - block.rows.begin, part.rows.size()), entries, x->second);
    }
    release(tile, rest);
  }

  pending_ = std::move(next);
  subtracted_.clear();
  // The budget has room for two reflections. A third would make StarPU evict what is needed next.
  cache_.wait_for_room();
  while (!projections.empty()) {
    const auto parts = projections.extract(projections.begin());  // so that their memory is free for the next
    const Tile<Sum>& first = parts.mapped().begin()->second;
    const Tile<Sum> w(first.shape(), first.owner());
    for (const auto& [rank, x] : parts.mapped())
      submit(for_weights, Gemm<Sum>{{.op_a = Op::adjoint, .beta = rank == w.owner() ? 0. : 1.}}, t, x, w);
    pending_.w[parts.key()] = rounded<T>(for_weights, w);
  }
  if constexpr (!is_16_bit<T>) q.add(pending_.v, t);
}

template <class T> void PanelSweeps<T>::finish() {
  for (const Position tile : visiting_order(pending_.rest.under(pending_.op))) {
    subtract_pending(tile);
    release(tile, {});
  }
  pending_ = {};
}

/// Gathers the panel, factors it and puts R back.
template <class T>
auto PanelSweeps<T>::factor_panel(Op op, Region panel, Region still_needed) -> std::pair<Tile<T>, Tile<Sum>> {
  const auto [height, width] = panel.shape();
  const std::vector<Piece<T>> parts = pieces(a_, panel.under(op));
  // The owners of the diagonal are only some of the ranks.
  const int owner = rank_in_turn(panel.cols.begin / plan_.panel + (op == Op::none ? 0 : job().ranks().count() / 2));
  const Tile<Sum> v({std::max(height, width), width}, owner);
  const Tile<Sum> r({width, width}, owner);
  const Tile<Sum> t({width, width}, owner);
  const Region triangle = Region{{panel.rows.begin, panel.rows.begin + width}, panel.cols} & panel;

  if (height < width) submit(for_panel, Clear<Sum>{}, v);
  for (const Piece<T>& part : parts) {
    subtract_pending(part.index, for_panel);
    copy_by_parcel(for_panel, op, part.block, cut(v, panel, part.region.under(op)));
    if ((part.region & triangle.under(op)).empty()) release(part.index, still_needed);
  }
  submit(for_panel, PanelQr<Sum>{}, v, r, t);
  for (const Piece<T>& part : pieces(a_, triangle.under(op))) {
    submit(for_panel, Copy<Sum, T>{{.op = op}}, cut(r, triangle, part.region.under(op)), part.block);
    if ((region_of(a_, part.index) & still_needed).empty()) release(part.index, still_needed);
  }
  return {rounded<T>(for_panel, v), t};
}

template <class T> void PanelSweeps<T>::subtract_pending(Position tile, Priority priority) {
  const Region whole = region_of(a_, tile);
  const Region part = whole.under(pending_.op) & pending_.rest;
  if (part.empty() || !subtracted_.insert({tile.row, tile.col}).second) return;
  const Index top = part.rows.begin - pending_.rest.rows.begin;
  subtract_reflected(priority, pending_.op, pending_.v.row_range(top, part.rows.size()), top,
                     pending_.w.at(part.cols.begin), cut(a_(tile.row, tile.col), whole, part.under(pending_.op)));
}

template <class T> void PanelSweeps<T>::release(Position index, Region still_needed) {
  const Tile<T>& tile = a_(index.row, index.col);
  const Region whole = region_of(a_, index);
  const Region upright = whole.under(plan_.op);
  const bool is_live = !(whole & still_needed).empty();
  const bool is_wanted = upright.cols.end > upright.rows.begin && upright.cols.begin < upright.rows.end + width_;
  if (!is_live && !is_wanted) return tile.discard();
  cache_.release(tile, is_live ? NextUse::next_sweep : NextUse::next_stage);
  tile.retire();
}

/// The top rows are in the next panels, and the trailing corner lives longest. Keeping equally many tiles of both moves
/// the fewest bytes.
template <class T> void PanelSweeps<T>::begin_sweep(Region live) {
  if (!cache_.streams()) return;
  std::vector<Position> from_top;
  for (const Piece<T>& piece : pieces(a_, live)) from_top.push_back(piece.index);
  std::ranges::stable_sort(from_top, {}, &Position::row);
  std::vector<Position> from_corner = from_top;
  std::ranges::stable_sort(from_corner, std::greater(), [](Position tile) { return std::min(tile.row, tile.col); });

  constexpr Index spare_percent = 8;  // a margin on the estimate of the workspace
  Sweep sweep{.tile_bytes = a_.tile_bytes(),
              .workspace = plan_.workspace(live.shape()) * (100 + spare_percent) / 100,
              .other_bytes = other_bytes_};
  std::set<const Handle*> listed;
  for (std::size_t k = 0; k < from_top.size(); ++k) {
    for (const Position index : {from_corner[k], from_top[k]}) {
      const Handle* const tile = &a_(index.row, index.col).handle();
      if (listed.insert(tile).second) sweep.tiles.push_back(tile);
    }
  }
  cache_.begin_sweep(sweep);
}

/// Resident tiles are spread evenly among the streamed ones, so that the bus is never idle for long.
template <class T> std::vector<Position> PanelSweeps<T>::visiting_order(Region live) const {
  std::vector<Position> resident;
  std::vector<Position> streamed;
  for (const Piece<T>& piece : pieces(a_, live))
    (cache_.keeps(piece.block) ? resident : streamed).push_back(piece.index);
  std::vector<Position> order;
  for (std::size_t r = 0, s = 0; r + s < resident.size() + streamed.size();) {
    const bool streamed_is_behind = s < streamed.size() && s * resident.size() <= r * streamed.size();
    order.push_back(streamed_is_behind ? streamed[s++] : resident[r++]);
  }
  return order;
}

#define INSTANTIATE(T) template class PanelSweeps<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)
INSTANTIATE(Half)

}  // namespace starla::core

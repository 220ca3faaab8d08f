#include "graphs/lu/getrf.hpp"

#include "codelets/elementwise/copy.hpp"
#include "codelets/elementwise/scale.hpp"
#include "codelets/lu/equilibrate.hpp"
#include "graphs/base/parcel.hpp"
#include "graphs/base/relay.hpp"
#include "tasks/submit.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {
namespace {

/// A region of a matrix in one tile, with its rows scaled by `d` if there is one. With `parcels`, only the
/// blocks of the region cross between GPUs or ranks, and not the whole tiles that hold them.
template <class T> struct Gathered {
  Gathered(const Matrix<T>& a, Region part, Placement placement, Priority priority, const Tile<T>* d = nullptr,
           bool parcels = false)
      : region(part), uses_parcels(parcels) {
    // Columns a power of two apart would collide in a CPU's caches.
    const Index padding = all_gpus() == 0 && part.rows.size() % 128 == 0 ? 8 : 0;
    tile = Tile<T>({part.rows.size() + padding, part.cols.size()}, placement).row_range(0, part.rows.size());
    for (const Piece<T>& piece : pieces(a, region)) {
      send(priority, piece.block, cut(tile, region, piece.region), [&](const Tile<T>& target) {
        const Range rows = piece.region.rows;
        if (d == nullptr) return submit(priority, Copy<T>{}, piece.block, target);
        submit(priority, Scale<T>{Side::left}, d->row_range(rows.begin, rows.size()), piece.block, target);
      });
    }
  }

  Tile<T> rows_from(Index first) const { return cut(tile, region, {{first, region.rows.end}, region.cols}); }
  /// Writes the region back to `a`. With `sources`, row i is taken from row sources(i).
  void scatter(const Matrix<T>& a, const Tile<int>* sources, Priority priority) const {
    for (const Piece<T>& piece : pieces(a, region)) {
      send(priority, tile, piece.block, [&](const Tile<T>& target) {
        const Range rows = piece.region.rows;
        if (sources == nullptr) return submit(priority, Copy<T>{}, cut(tile, region, piece.region), target);
        submit(priority, PermuteRows<T>{region.rows.begin}, sources->row_range(rows.begin, rows.size()),
               cut(tile, region, {region.rows, piece.region.cols}), target);
      });
    }
    tile.discard();
  }

  template <class F> void send(Priority priority, const Tile<T>& from, const Tile<T>& to, const F& write) const {
    if (!uses_parcels || from.handle().layout().shape.size() <= to.shape().size()) return write(to);
    write_by_parcel(priority, from, to, job().gpus() > 1, write);
  }

  Region region;
  bool uses_parcels;
  Tile<T> tile;
};

template <class T> class LuSteps {
 public:
  LuSteps(const Matrix<T>& a, const Matrix<T>& lu, const LuPlan& plan, const Tile<T>* d)
      : a_(a),
        lu_(lu),
        d_(d),
        plan_(plan),
        n_(plan.order),
        count_(plan.panels()),
        // A, its panels and LU compete for the GPUs.
        cache_(TileCache::as_planned(plan.has_several_groups() || 3 * a.bytes() > room_on_gpus())),
        table_({n_, count_ + 1}, 0),
        result_{Vectors<T>({n_, 1}, plan.width), table_.block({}, {n_, 1}), {}, {}, {}} {}

  Pivoting<T> run() && {
    if (&a_(0, 0).handle() != &lu_(0, 0).handle()) lu_.discard();
    // The tiles of half a panel may be on their way at a time. More would push the group off the GPU.
    if (plan_.has_several_groups()) TileCache::limit_tasks_ahead(a_.tile_rows() / 2 + plan_.group + 2);
    const std::vector<Range> groups = cuts(count_, plan_.group, plan_.group);
    for (const Range group : groups) factor(group);
    // The columns of L that earlier groups have stored still lack the later interchanges.
    for (Index k = groups.back().begin - 1; k >= 0; --k) store(k, reload(k), true);
    return std::move(result_);
  }

 private:
  Range columns(Index k) const { return {k * plan_.width, std::min(n_, (k + 1) * plan_.width)}; }
  Placement place_of(Index k) const { return place({0, k}, {1, count_}); }
  /// Earlier panels come first, so that each is ready as soon as it can be.
  Priority urgency(Index k, Lane lane = Lane::bulk) const {
    return plan_.has_several_groups() ? Priority{} : Priority{count_ - k, count_ > 1 ? lane : Lane::any};
  }

  void factor(Range group) {
    std::vector<Gathered<T>> panels;
    for (Index j = group.begin; j < group.end; ++j) {
      // A streamed factorisation has no room for parcels.
      const Gathered<T>& panel =
          panels.emplace_back(a_, Region{{0, n_}, columns(j)}, place_of(j), urgency(j), d_, !cache_.streams());
      panel.tile.handle().set_index({0, j});
      release(a_, panel.region);
      submit(urgency(j), EquilibrateColumns<T>{}, panel.tile, result_.column_scales[j], summary(result_.of_scaling, j));
    }
    for (Index k = 0; k < group.end; ++k) {
      const Step step(k);
      const Gathered<T> l = k < group.begin ? reload(k) : panels[k - group.begin];
      const Index first = columns(k).begin;
      if (k < group.begin) {
        release(lu_, l.region);
      } else {
        const Tile<int>& moves = result_.moves.emplace_back(Shape{2 * columns(k).size(), 2}, l.tile.owner());
        submit(urgency(k, Lane::critical), Getrf<T>{first}, l.tile, moves, summary(result_.of_panels, k));
        submit(urgency(k), TrackRows{first}, moves, table_.block({}, {n_, k + 2}));
      }
      // A factorisation in groups has no room for the copies.
      const Relay<T> lower(l.rows_from(first), plan_.has_several_groups() ? -1 : count_ - 1 - k,
                           {count_ + 1, Lane::any});
      for (Index j = std::max(k + 1, group.begin); j < group.end; ++j) {
        const Tile<T> target = panels[j - group.begin].rows_from(first);
        submit(urgency(j, j == k + 1 ? Lane::critical : Lane::bulk), LuUpdate<T>{j == k + 1}, result_.moves[k],
               lower.beside(target), target);
      }
      k < group.begin ? l.tile.discard() : l.tile.retire();
    }
    for (Index k = group.begin; k < group.end; ++k) {
      store(k, panels[k - group.begin], group.end == count_);
      panels[k - group.begin].tile = {};
    }
    if (plan_.has_several_groups()) job().catch_up();  // the next group needs this one's memory
  }

  Gathered<T> reload(Index k) const { return {lu_, {{columns(k).begin, n_}, columns(k)}, place_of(k), urgency(k)}; }

  void store(Index k, const Gathered<T>& panel, bool is_final) const {
    const Tile<int> sources = table_.block({0, k + 1}, {n_, 1});
    panel.scatter(lu_, is_final && k + 1 < count_ ? &sources : nullptr, urgency(k, Lane::any));
    release(lu_, panel.region);
  }

  /// Releases the tiles whose last columns lie in this region.
  void release(const Matrix<T>& a, Region region) const {
    for (const Piece<T>& piece : pieces(a, region)) {
      if (piece.region.cols.end != region_of(a, piece.index).cols.end) continue;
      // Unless the tile leaves at once, StarPU would make room by evicting the group.
      cache_.release(piece.block, plan_.has_several_groups() ? NextUse::next_sweep : NextUse::later);
      piece.block.retire();
    }
  }

  const Tile<LuStatistics>& summary(std::vector<Tile<LuStatistics>>& list, Index k) const {
    return list.emplace_back(Tile<LuStatistics>::summary(place_of(k).rank));
  }

  const Matrix<T>& a_;
  const Matrix<T>& lu_;
  const Tile<T>* d_;
  const LuPlan& plan_;
  Index n_, count_;
  TileCache cache_;
  Tile<int> table_;  ///< as TrackRows keeps it
  Pivoting<T> result_;
};

}  // namespace

template <class T> Pivoting<T> getrf(const Matrix<T>& a, const Matrix<T>& lu, const LuPlan& plan, const Tile<T>* d) {
  return plan.order == 0 ? Pivoting<T>() : LuSteps<T>(a, lu, plan, d).run();
}

template <class T> void permute_rows(const Tile<int>& sources, const Matrix<T>& from, const Matrix<T>& to) {
  if (to.bytes() == 0) return;
  const bool is_in_place = &from(0, 0).handle() == &to(0, 0).handle();
  if (!is_in_place && from.tile_rows() == 1 && from.tile_size() == to.tile_size()) {
    return to.for_each_index([&](Index i, Index j) { submit({}, PermuteRows<T>{}, sources, from(i, j), to(i, j)); });
  }
  const TileCache cache(2 * to.bytes(), to.tile_bytes());
  // Every strip that has been submitted may take memory.
  const Index width = affordable_columns(to.tile_size(), 1, to.rows() * Index{sizeof(T)}, 16);
  const Index at_once = std::max<Index>(room_for_temporaries() / 4 / (to.rows() * width * Index{sizeof(T)}), 1);
  Index count = 0;
  for (const Range cols : cuts(to.cols(), width, to.tile_size())) {
    if (++count % at_once == 0) job().catch_up();
    const Region strip{{0, to.rows()}, cols};
    Gathered<T>(from, strip, {to(0, cols.begin / to.tile_size()).owner()}, {}).scatter(to, &sources, {});
  }
}

#define INSTANTIATE(T)                                                                           \
  template Pivoting<T> getrf(const Matrix<T>&, const Matrix<T>&, const LuPlan&, const Tile<T>*); \
  template void permute_rows(const Tile<int>&, const Matrix<T>&, const Matrix<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

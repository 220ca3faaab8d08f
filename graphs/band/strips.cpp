#include "graphs/band/strips.hpp"

#include <deque>
#include <map>

#include "codelets/band/delayed_update.hpp"
#include "codelets/blas/gemm.hpp"
#include "codelets/elementwise/rendezvous.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/parcel.hpp"

namespace starla::core {
namespace {

/// The trailing matrix, held as S − L·Rᴴ with S in strips of columns. Where the strips are spread over GPUs or ranks,
/// each update lags one reflection behind. Its factors travel during the product of the next reflection, and it runs
/// while the panel after that is factored.
template <class T> class Strips {
 public:
  struct Reflection {
    Tile<T> head;  ///< the rows of the panel that were skipped
    Tile<T> r, v, t, u;
  };

  Strips(const Matrix<T>& a, Op op, const StripPlan& plan, Index other_bytes)
      : plan_(plan),
        other_bytes_(other_bytes),
        factors_{padded({plan.shape.rows, plan.factor_columns()}), padded({plan.shape.cols, plan.factor_columns()})},
        correction_(padded({plan.shape.rows, plan.panel})) {
    const Capacity& capacity = job().capacity();
    const Index ranks = job().ranks().count();
    const Index holders = capacity.gpus - plan.panel_gpus;
    lanes_ = ranks * (capacity.gpus == 0 ? capacity.cpus : std::max<Index>(holders, 2));
    for (const Tile<T>& factor : factors_) submit({}, Clear<T>{}, factor);
    const auto placement = [&](Index k) {
      return Placement{rank_in_turn(k),
                       capacity.gpus > 1 ? static_cast<int>(plan.panel_gpus + k / ranks % holders) : -1};
    };
    for (const Range cols : cuts(plan.shape.cols, plan.strip_width, plan.strip_width)) {
      const Region region{{plan.is_hermitian ? cols.begin : 0, plan.shape.rows}, cols};
      strips_.push_back({region, padded(region.shape(), placement(std::ssize(strips_)))});
    }
    begin_sweep();
    for (Index k = 0; k < std::ssize(strips_); ++k) {
      const Shape shape = strips_[k].region.shape();
      if (is_streamed(k)) strips_[k].tile = cache_.temporary<T>(aligned(shape), placement(k)).block({}, shape);
      strips_[k].tile.handle().set_index({0, k});
      fill(a, op, k);
    }
  }

  /// Factors the panel `block` of op(the trailing matrix), but for its first `skipped` rows.
  Reflection factor(Op op, Region block, Index skipped) {
    const auto [height, width] = block.shape();
    const Index rest = height - skipped;
    const Tile<T> panel = padded({skipped + std::max(rest, width), width});
    if (rest < width) submit(urgent, Clear<T>{}, panel);
    for (const Strip& strip : strips_) {
      const Region part = block.under(op) & strip.region;
      if (!part.empty())
        copy_by_parcel(urgent, op, cut(strip.tile, strip.region, part), cut(panel, block, part.under(op)), true);
    }
    Reflection h{panel.row_range(0, skipped),
                 {{width, width}, home_rank_},
                 panel.row_range(skipped, std::max(rest, width)),
                 {{width, width}, home_rank_},
                 padded({std::max<Index>(rest, 1), width}).row_range(0, rest)};
    submit(urgent, UpdatedPanelQr<T>{skipped}, panel, delayed(op, block.rows), delayed(opposite(op), block.cols), h.r,
           h.t, h.u);
    // The band's owner would otherwise fetch the whole panel.
    if (skipped > 0 && home_rank_ != CompactBand<T>::owner) {
      h.head = {h.head.shape(), home()};
      submit(urgent, Copy<T>{}, panel.row_range(0, skipped), h.head);
    }
    if (!sent_.empty() && sent_.front().left.shape().cols < used_) finish_update();
    return h;
  }

  /// Reflects the block `rest` of op(the trailing matrix) from the left, or a Hermitian one from both sides.
  void reflect(Op op, Region rest, const Reflection& h) {
    const Index width = h.u.shape().cols;
    const Shape product{rest.cols.size(), width};
    const Tile<T> correction = correction_.block({}, product);
    submit(urgent, DelayedProduct<T>{}, delayed(op, rest.rows), delayed(opposite(op), rest.cols), h.u, correction);
    const std::array<Tile<T>, 2> parts = multiply(opposite(op), rest.under(op), h.u, correction);

    const Index count = plan_.is_hermitian ? 2 * width : width;
    const auto next = [&](Op side, Range rows) {
      return factor_of(side).block({rows.begin, used_}, {rows.size(), count});
    };
    submit(urgent, DelayUpdate<T>{plan_.is_hermitian}, h.v, h.u, parts[0], parts[1], next(op, rest.rows),
           next(opposite(op), rest.cols));
    used_ += count;
    if (plan_.is_spread) return send_factors(rest.under(op));
    if (used_ < 2 * plan_.delay) return;
    update(rest.under(op), [&](Index, Region part) {
      return std::pair(delayed(Op::none, part.rows), delayed(Op::adjoint, part.cols));
    });
    used_ = 0;
  }

  /// Drops the strips that end before this column.
  void advance(Index column) {
    for (; first_ < std::ssize(strips_) && strips_[first_].region.cols.end <= column; ++first_) strips_[first_] = {};
    if (first_ < std::ssize(strips_) && rank_in_turn(first_) != home_rank_) move_home(rank_in_turn(first_), column);
    cache_.wait_for_room();
    begin_sweep();
  }

 private:
  struct Strip {
    Region region;
    Tile<T> tile;
  };
  /// Copies of some columns of the factors, with only the rows that their readers need.
  struct SentFactors {
    Region live;
    Tile<T> left;
    std::map<Index, Tile<T>> of_lanes = {};   ///< the right factor's rows for all strips of a lane
    std::map<Index, Tile<T>> of_strips = {};  ///< each strip's block of those rows
  };
  static constexpr Priority urgent{2};

  /// Where the panels and the delayed factors lie.
  Placement home() const { return {home_rank_, job().capacity().gpus > 1 ? 0 : -1}; }
  /// The lanes of a rank hold its strips, which are dealt out back and forth, since they shrink.
  Index lane_of_strip(Index k) const {
    const Index ranks = job().ranks().count();
    return (k / ranks * ranks + rank_in_turn(k)) % lanes_;
  }
  /// GEMM is faster on aligned columns.
  static Shape aligned(Shape shape) { return {round_up(shape.rows, 16), shape.cols}; }
  static Tile<T> padded(Shape shape, Placement placement) {
    return Tile<T>(aligned(shape), placement).block({}, shape);
  }
  Tile<T> padded(Shape shape) const { return padded(shape, home()); }

  /// The owner of a strip factors its panels, so the delayed factors move to it. Their rows before `first` are done.
  void move_home(int rank, Index first) {
    const Placement before = home();
    home_rank_ = rank;
    correction_ = padded(correction_.shape());
    for (Tile<T>& factor : factors_) {
      const Tile<T> old = std::exchange(factor, padded(factor.shape()));
      submit(urgent, Clear<T>{}, factor);
      const Shape live{old.shape().rows - first, used_};
      if (live.size() == 0) continue;
      const Tile<T> parcel(live, before);
      submit(urgent, Copy<T>{}, old.block({first, 0}, live), parcel);
      submit(urgent, Copy<T>{}, parcel, factor.block({first, 0}, live));
    }
  }
  /// The delayed factor that has as many rows as op(A).
  const Tile<T>& factor_of(Op op) const { return factors_[op == Op::none ? 0 : 1]; }
  Tile<T> delayed(Op op, Range rows) const { return factor_of(op).block({rows.begin, 0}, {rows.size(), used_}); }

  void fill(const Matrix<T>& a, Op op, Index k) const {
    const auto& [region, tile] = strips_[k];
    cache_.wait_for_room();
    for (const Piece<T>& piece : pieces(a, region.under(op))) {
      if (plan_.is_hermitian && piece.index.row < piece.index.col) continue;
      submit({}, Copy<T>{{.op = op}}, piece.block, cut(tile, region, piece.region.under(op)));
    }
    if (plan_.is_hermitian) submit({}, FillTriangle<T>{Part::hermitian}, tile.row_range(0, region.cols.size()));
    for (const Piece<T>& piece : pieces(a, Region{{0, plan_.shape.rows}, region.cols}.under(op))) {
      if (region_of(a, piece.index).under(op).cols.end <= region.cols.end)
        piece.block.discard();
      else
        cache_.release(piece.block, NextUse::later);
    }
    release(k);
  }

  /// The last strips live longest, so they are best worth keeping. The first strip holds the panels and always stays.
  void begin_sweep() {
    constexpr Index leaving = 2;
    const Index gpus = all_gpus() - plan_.panel_gpus;
    // Even if no strip streams, the tiles of A that fill the strips take the room of a few.
    Sweep sweep{.tile_bytes = plan_.strip_bytes(),
                .workspace = plan_.workspace() + other_bytes_ + plan_.strip_bytes(),
                .other_bytes = (leaving + 1) * plan_.strip_bytes() * gpus,
                .most_leaving = leaving,
                .gpus = gpus};
    for (Index k = std::ssize(strips_) - 1; k > first_; --k) sweep.tiles.push_back(&strips_[k].tile.handle());
    if (sweep.tiles.empty()) cache_ = TileCache::as_planned(false);
    cache_.begin_sweep(sweep);
  }
  bool is_streamed(Index k) const { return k > first_ && !cache_.keeps(strips_[k].tile); }
  void release(Index k) const {
    if (k > first_) cache_.release(strips_[k].tile, NextUse::next_sweep);
  }

  /// Calls f(the strip's number, its block, the block's region) for each strip's share of `live`. The strips that stay
  /// on the GPUs come first.
  template <class F> void for_each_share(Region live, F f) const {
    for (const bool streamed : {false, true}) {
      for (Index k = first_; k < std::ssize(strips_); ++k) {
        const Region part = live & strips_[k].region;
        if (part.empty() || streamed != is_streamed(k)) continue;
        f(k, cut(strips_[k].tile, strips_[k].region, part), part);
        release(k);
      }
    }
  }

  /// Computes op(the block `live` of S)·U + `correction`, as two parts to be added. A lane is a set of strips whose
  /// tasks run in turn, and each lane has a sum of its own.
  std::array<Tile<T>, 2> multiply(Op op, Region live, const Tile<T>& u, const Tile<T>& correction) {
    std::map<Index, Tile<T>> sums{{!plan_.is_spread && lanes_ > 1 ? 1 : -1, correction}};
    Index shares = 0;
    for_each_share(live, [&](Index k, const Tile<T>& block, Region part) {
      const Index lane = plan_.is_spread ? lane_of_strip(k) : shares++ % lanes_;
      const bool starts = !sums.contains(lane);
      if (starts) sums[lane] = lane_sum(lane, correction.shape(), block.owner());
      submit({1, Lane::any, block.handle().gpu()},
             StripProduct<T>{op, plan_.is_hermitian, part.cols.begin - live.cols.begin, starts}, block, u, sums[lane]);
    });
    // An update that started now would hold up the products, for which the next panel waits.
    for (const auto& [lane, sum] : sums) {
      if (!has_several_gpus() || sent_.empty() || !sent_.front().of_lanes.contains(lane)) continue;
      submit({urgent.value, Lane::any, gpu_of_lane(lane)}, Rendezvous<T, InOut<T>>{}, sum,
             sent_.front().of_lanes[lane]);
    }
    std::vector<Tile<T>> parts;
    parts.reserve(2 * sums.size());
    for (const auto& [lane, sum] : sums) parts.push_back(sum);
    if (job().ranks().count() > 1) parts = sums_of_ranks(parts);
    for (std::size_t k = 0; k + 2 < parts.size(); k += 2) {
      submit(urgent, Add<T>{{1, 1}}, parts[k + 1], parts[k]);
      parts.push_back(Tile<T>(parts[k]));
    }
    return {parts[parts.size() - 2], parts.back()};
  }

  /// Adds up each rank's lanes where they lie. The correction stays first, and the ranks follow from the home on.
  std::vector<Tile<T>> sums_of_ranks(const std::vector<Tile<T>>& parts) const {
    const int ranks = job().ranks().count();
    std::map<int, Tile<T>> by_distance{{-1, parts.front()}};
    for (auto part = parts.begin() + 1; part != parts.end(); ++part) {
      const auto [sum, is_first] = by_distance.try_emplace((home_rank_ - part->owner() + ranks) % ranks, *part);
      if (!is_first) submit(urgent, Add<T>{{1, 1}}, *part, sum->second);
    }
    std::vector<Tile<T>> sums;
    sums.reserve(2 * by_distance.size());
    for (const auto& [distance, sum] : by_distance) sums.push_back(sum);
    return sums;
  }

  /// The tile for a lane's sum. A sum that travels has no spare rows, and lies on the panels' GPU, where it need not
  /// wait for an update.
  Tile<T> lane_sum(Index lane, Shape shape, int rank) {
    if (plan_.is_spread) return padded(shape, {rank, home().gpu});
    if (!lane_sums_.contains(lane)) lane_sums_[lane] = padded(correction_.shape());
    return lane_sums_[lane].block({}, shape);
  }

  /// Subtracts L·Rᴴ from the strips. `factors` gives the rows of L and R for a strip's share.
  template <class F> void update(Region live, F factors) const {
    for_each_share(live, [&](Index k, const Tile<T>& block, Region part) {
      const auto [left, right] = factors(k, part);
      submit({k == first_ ? 1 : 0, Lane::any, block.handle().gpu()}, Gemm<T>{{.op_b = Op::adjoint, .alpha = -1}}, left,
             right, block);
    });
  }

  /// Sends the delayed factors to the lanes, once they have enough columns for an update.
  void send_factors(Region live) {
    const Index first = sent_.empty() ? 0 : sent_.front().left.shape().cols;
    const Index count = used_ - first;
    if (count < 2 * plan_.delay || live.empty()) return;
    const auto pack = [&](Op op, Range rows, const Tile<T>& parcel) {
      submit({1}, Copy<T>{}, factor_of(op).block({rows.begin, first}, {rows.size(), count}), parcel);
    };
    SentFactors& sent = sent_.emplace_back(SentFactors{live, padded({live.rows.size(), count})});
    pack(Op::none, live.rows, sent.left);
    for (Index lane = 0; lane < lanes_; ++lane) {
      std::vector<std::pair<Index, Range>> shares;
      Index rows = 0;
      for (Index k = first_; k < std::ssize(strips_); ++k) {
        if (const Region part = live & strips_[k].region; lane_of_strip(k) == lane && !part.empty())
          rows += shares.emplace_back(k, part.cols).second.size();
      }
      if (rows == 0) continue;
      const Tile<T>& parcel = sent.of_lanes[lane] = padded({rows, count});
      for (const auto& [k, cols] : shares)
        pack(Op::adjoint, cols, sent.of_strips[k] = parcel.row_range(rows -= cols.size(), cols.size()));
      // An empty task brings L to the lane's GPU now. StarPU would fetch it only when the update is ready.
      if (has_several_gpus())
        submit({-1, Lane::any, gpu_of_lane(lane)}, Rendezvous<T, Out<T>>{}, sent.left, Tile<T>({1, 1}, 0));
    }
  }

  static bool has_several_gpus() { return job().gpus() > 1 && job().ranks().count() == 1; }
  int gpu_of_lane(Index lane) const { return static_cast<int>(plan_.panel_gpus + lane); }

  void finish_update() {
    const SentFactors sent = std::move(sent_.front());
    sent_.pop_front();
    update(sent.live, [&](Index k, Region part) {
      return std::pair(sent.left.row_range(part.rows.begin - sent.live.rows.begin, part.rows.size()),
                       sent.of_strips.at(k));
    });
    const Index applied = sent.left.shape().cols;
    used_ -= applied;
    for (const Op op : {Op::none, Op::adjoint}) {
      const Range rows = sent.live.under(op).rows;
      submit(urgent, Copy<T>{}, factor_of(op).block({rows.begin, applied}, {rows.size(), used_}), delayed(op, rows));
    }
  }

  const StripPlan& plan_;
  Index other_bytes_;
  int home_rank_ = rank_in_turn(0);
  std::array<Tile<T>, 2> factors_;
  Tile<T> correction_;
  std::map<Index, Tile<T>> lane_sums_;
  std::vector<Strip> strips_;
  std::deque<SentFactors> sent_;  ///< in the order of their columns
  Index lanes_ = 1;
  Index used_ = 0;   ///< the columns of the factors that are in use
  Index first_ = 0;  ///< the first strip that has not been dropped
  TileCache cache_ = TileCache::for_sweeps();
};

template <class T> void reduce_hermitian(Strips<T>& strips, const StripPlan& plan, StripReduction<T>& result) {
  const Index n = plan.shape.cols;
  result.q.start({{plan.panel, n}}, n - plan.panel);
  for (Index k = 0; k < n; k += plan.panel) {
    const Step step(k / plan.panel);
    const Range rest{std::min(k + plan.panel, n), n};
    const auto h = strips.factor(Op::none, {{k, n}, {k, rest.begin}}, rest.begin - k);
    result.band.put(Op::adjoint, {k, k}, h.head);
    if (rest.size() == 0) break;
    strips.reflect(Op::none, {rest, rest}, h);
    result.band.put(Op::adjoint, {k, rest.begin}, h.r.row_range(0, std::min(plan.panel, rest.size())));
    result.q.add(h.v, h.t);
    strips.advance(rest.begin);
  }
}

template <class T> void reduce_general(Strips<T>& strips, const StripPlan& plan, StripReduction<T>& result) {
  const auto [m, n] = plan.shape;
  result.q.start({{0, m}}, n);
  result.p.start({{plan.panel, n}}, n - plan.panel);
  for (Index k = 0; k < n; k += plan.panel) {
    const Step step(k / plan.panel);
    const Range panel{k, std::min(k + plan.panel, n)};
    const Range rest{panel.end, n};
    const auto left = strips.factor(Op::none, {{k, m}, panel}, 0);
    if (rest.size() > 0) strips.reflect(Op::none, {{k, m}, rest}, left);
    result.band.put(Op::none, {k, k}, left.r);
    result.q.add(left.v, left.t);
    if (rest.size() == 0) break;
    const auto right = strips.factor(Op::adjoint, {rest, panel}, 0);
    strips.reflect(Op::adjoint, {rest, {panel.end, m}}, right);
    result.band.put(Op::adjoint, {k, rest.begin}, right.r.row_range(0, std::min(plan.panel, rest.size())));
    result.p.add(right.v, right.t);
    strips.advance(rest.begin);
  }
}

}  // namespace

template <class T>
StripReduction<T> reduce_by_strips(const Matrix<T>& a, const StripPlan& plan, const SweepPlan& reflectors,
                                   const ChasePlan& chase) {
  const StageScope stage(AlgorithmStage::reduction);
  StripReduction<T> result{CompactBand<T>(chase), BlockReflectors<T>(reflectors), BlockReflectors<T>(reflectors)};
  Strips<T> strips(a, reflectors.op, plan,
                   chase.band_bytes(plan.panel) + 2 * plan.shape.rows * reflectors.block * plan.element_bytes);
  (plan.is_hermitian ? reduce_hermitian<T> : reduce_general<T>)(strips, plan, result);
  return result;
}

#define INSTANTIATE(T) \
  template StripReduction<T> reduce_by_strips(const Matrix<T>&, const StripPlan&, const SweepPlan&, const ChasePlan&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

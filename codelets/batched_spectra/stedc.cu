// Divide and conquer (Cuppen, 1981; Gu and Eisenstat, 1995), from leaves of one row. Each step serves all nodes of a
// level in all members, and the host decides nothing. So deflation saves roots, but does not shrink the products.
#include <bit>

#include "codelets/batched_spectra/stages.hpp"
#include "codelets/batched_spectra/steps.cuh"
#include "codelets/spectral/secular_root.hpp"

namespace starla::core::batched {
namespace {

/// Two halves that are merged. The first one is empty in a node of one row.
struct MergedRows {
  int begin, middle, end;
};

/// 2^depth nodes of nearly equal sizes.
struct MergeLevel {
  int order, depth;

  STARLA_HD int nodes() const { return 1 << depth; }
  STARLA_HD int largest() const { return (order + nodes() - 1) >> depth; }
  STARLA_HD MergedRows node(int p) const {
    const int end = (p + 1) * order >> depth;
    return {p * order >> depth, std::min((2 * p + 1) * order >> (depth + 1), end - 1), end};
  }
  STARLA_HD MergedRows node_of(int i) const { return node((((i + 1) << depth) - 1) / order); }
};

/// A merge is the eigenproblem of diag(d) + z·zᵀ, in the basis of the vectors of its halves.
struct alignas(16) Pole {
  double d, z;
};

/// So many threads share the sums of one root.
template <int width> struct NodePoles {
  static constexpr int lanes = width;

  const Pole* first;
  int count, lane;

  template <class T> __device__ static T total(T part) { return warp_sum<lanes>(part); }

  __device__ double d(int k) const { return first[k].d; }
  __device__ double z(int k) const { return first[k].z; }
  __device__ static double distance(double pole, double origin, double shift) { return pole - origin - shift; }
  __device__ double distance(int k, SecularRoot root) const { return distance(d(k), root.origin, root.shift); }

  /// To within an ulp or two, for a normal y. An exact division has a branch, which keeps those of a loop from
  /// overlapping.
  __device__ static double divide(double x, double y) {
    double guess = 0;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(y));
    const double error = 1 - y * guess;
    return x * (guess + guess * (error + error * error));
  }
};

/// Moves all of z from one vector to another that has nearly the same pole.
struct DeflatingRotation {
  int from, to;
  double cosine, sine;
};

struct Deflation {
  int poles, rotations;
};

template <class R> struct MergeArrays {
  MergeLevel level;
  Packed<double> band;
  Packed<R> halves, mixing;  ///< the vectors of a node are `halves` times those in `mixing`
  Packed<Pole> sorted, poles;
  Packed<int> sorted_sources, sources;  ///< the column of `halves` for each of those
  Packed<int> places;                   ///< the rank of each root
  Packed<SecularRoot> roots;
  Packed<double> weights;
  Packed<DeflatingRotation> rotations;
  Packed<Deflation> deflations;  ///< in the first row of each node
};

/// The steps of a level, with so many lanes for each root. A node's poles come first in its rows, and what it has
/// deflated comes last.
template <class R, int lanes> struct Merges : MergeArrays<R> {
  using Arrays = MergeArrays<R>;
  using Arrays::band, Arrays::deflations, Arrays::halves, Arrays::level, Arrays::mixing, Arrays::places, Arrays::poles,
      Arrays::roots, Arrays::rotations, Arrays::sorted, Arrays::sorted_sources, Arrays::sources, Arrays::weights;

  /// Neighbouring threads write neighbouring entries of `mixing`, whether they have one vector each or share it.
  static constexpr Op mixing_op = lanes == 1 ? Op::adjoint : Op::none;
  __device__ R& weight(int k, int source, int place) const {
    return lanes == 1 ? mixing(k, place, source) : mixing(k, source, place);
  }

  __device__ NodePoles<lanes> poles_of(int k, MergedRows node, int lane) const {
    return {&poles(k, node.begin), deflations(k, node.begin).poles, lane};
  }

  /// Puts value i among those of both halves, with the entry of its vector that the halves are coupled by.
  __device__ void sort(int k, int i) const {
    const MergedRows node = level.node_of(i);
    const double* const d = &band(k, 0);
    const bool is_upper = i < node.middle;
    int low = is_upper ? node.middle : node.begin, high = is_upper ? node.end : node.middle;
    while (low < high) {
      const int middle = (low + high) / 2;
      (is_upper ? d[middle] < d[i] : d[middle] <= d[i]) ? low = middle + 1 : high = middle;
    }
    sorted(k, i + low - node.middle) = {d[i], halves(k, is_upper ? node.middle - 1 : node.middle, i)};
    sorted_sources(k, i + low - node.middle) = i;
  }

  /// Goes through the sorted values, as LAPACK's laed2 does. The lanes only share the loads.
  __device__ void deflate(int k, MergedRows node, int lane) const {
    if (node.begin == node.end) return;
    const double coupling = node.middle > node.begin ? band(k, node.middle - 1, 1) : 0;
    const double rho = std::fabs(coupling);
    const double root = std::sqrt(rho);
    const double largest = std::fmax(-sorted(k, node.begin).d, sorted(k, node.end - 1).d);
    const double tolerance = epsilon<R> * std::fmax(std::fmax(largest, rho), 0x1p-40);
    Deflation found{};
    int deflated = node.end;
    const auto put = [&](int i, Pole pole, int source) {
      if (lane == 0) poles(k, i) = pole, sources(k, i) = source;
    };
    Pole held{}, loaded{};
    int held_source = -1, loaded_source = 0;
    for (int i = node.begin; i < node.end; ++i) {
      const int turn = (i - node.begin) % lanes;
      if (turn == 0 && i + lane < node.end) loaded = sorted(k, i + lane), loaded_source = sorted_sources(k, i + lane);
      const auto of_turn = [&](auto value) { return lanes == 1 ? value : shuffle(value, turn); };
      const int source = of_turn(loaded_source);
      const double entry = of_turn(loaded.z);
      Pole pole{of_turn(loaded.d), (source < node.middle || coupling > 0 ? root : -root) * entry};
      if (!(rho * std::fabs(entry) > tolerance)) {
        put(--deflated, pole, source);
        continue;
      }
      const double squares = held.z * held.z + pole.z * pole.z;
      const double gap = pole.d - held.d;
      if (held_source >= 0 && std::fabs(gap * held.z * pole.z) <= tolerance * squares) {
        const double length = std::sqrt(squares);
        const double sine = held.z / length;
        if (lane == 0) rotations(k, node.begin + found.rotations) = {held_source, source, pole.z / length, sine};
        ++found.rotations;
        put(--deflated, {held.d + gap * sine * sine, 0}, held_source);
        pole = {pole.d - gap * sine * sine, length};
      } else if (held_source >= 0) {
        put(node.begin + found.poles++, held, held_source);
      }
      held = pole;
      held_source = source;
    }
    if (held_source >= 0) put(node.begin + found.poles++, held, held_source);
    if (lane == 0) deflations(k, node.begin) = found;
  }

  __device__ void find_root(int k, int i, int lane) const {
    const MergedRows node = level.node_of(i);
    const SecularEquation<NodePoles<lanes>> equation{poles_of(k, node, lane)};
    const int own = i - node.begin;
    const SecularRoot root = own < equation.poles.count ? equation.root(own) : SecularRoot{poles(k, i).d, 0};
    if (lane == 0) roots(k, i) = root;
  }

  /// Sorts the roots, and finds the z for which they are exact, so that the vectors are orthogonal.
  __device__ void rank_and_weigh(int k, int i, int lane) const {
    const MergedRows node = level.node_of(i);
    const SecularRoot* const all = &roots(k, node.begin);
    const NodePoles<lanes> kept = poles_of(k, node, lane);
    const int own = i - node.begin;
    const double value = all[own].origin + all[own].shift;
    int before = 0;
#pragma unroll 4
    for (int l = lane; l < node.end - node.begin; l += lanes) {
      const double other = all[l].origin + all[l].shift;
      before += other < value || (other == value && l < own);
    }
    const int place = node.begin + kept.total(before);
    if (own < kept.count) {
      double product = lane == 0 ? -kept.distance(own, all[kept.count - 1]) : 1;
#pragma unroll 4
      for (int l = lane; l + 1 < kept.count; l += lanes)
        product *= kept.divide(kept.distance(own, all[l]), kept.d(own) - kept.d(l < own ? l : l + 1));
      for (int distance = 1; distance < lanes; distance *= 2) product *= shuffle(product, lane ^ distance);
      if (lane == 0) weights(k, i) = std::copysign(std::sqrt(product), kept.z(own));
    }
    if (lane == 0) places(k, i) = place, band(k, place) = value;
  }

  __device__ void write_vector(int k, int i, int lane) const {
    const MergedRows node = level.node_of(i);
    const NodePoles<lanes> kept = poles_of(k, node, lane);
    const SecularRoot root = roots(k, i);
    const double* __restrict__ const z = &weights(k, node.begin);
    const int* __restrict__ const from = &sources(k, node.begin);
    R* __restrict__ const vector = &weight(k, 0, places(k, i));
    const int step = lanes == 1 ? mixing.ld : 1, own = i - node.begin;
    const int terms = own < kept.count ? kept.count : 0;
    double squares = 0;
#pragma unroll 4
    for (int l = lane; l < terms; l += lanes) squares += abs_squared(kept.divide(z[l], kept.distance(l, root)));
    const double scale = rsqrt(kept.total(squares));
#pragma unroll 4
    for (int l = lane; l < terms; l += lanes)
      vector[from[l] * step] = kept.divide(scale * z[l], kept.distance(l, root));
    for (int l = terms + lane; l < node.end - node.begin; l += lanes) vector[from[l] * step] = l == own ? 1 : 0;
    if (lanes > 1) __syncwarp();
    for (int l = deflations(k, node.begin).rotations - 1; lane == 0 && l >= 0; --l) {
      const DeflatingRotation rotation = rotations(k, node.begin + l);
      const double x = vector[rotation.from * step];
      const double y = vector[rotation.to * step];
      vector[rotation.from * step] = rotation.cosine * x + rotation.sine * y;
      vector[rotation.to * step] = rotation.cosine * y - rotation.sine * x;
    }
  }

  /// Entry (i, j) of the vectors of i's node, where j counts from its first column.
  __device__ void mix(int k, int i, int j, Packed<R> merged) const {
    const MergedRows node = level.node_of(i);
    if (node.begin + j >= node.end) return;
    const bool is_upper = i < node.middle;
    R sum = 0;
#pragma unroll 4
    for (int l = is_upper ? node.begin : node.middle; l < (is_upper ? node.middle : node.end); ++l)
      sum += halves(k, i, l) * weight(k, l, node.begin + j);
    merged(k, i, node.begin + j) = sum;
  }
};

template <int lanes, class R> void merge_level(Gpu& gpu, const MergeArrays<R>& arrays, Packed<R> merged) {
  const Merges<R, lanes> merges{arrays};
  const MergeLevel level = merges.level;
  const int count = merged.count, n = level.order;
  for_each_index(gpu, count, n, 1, [=] __device__(int k, int i, int) { merges.sort(k, i); });
  for_each_index(gpu, count, lanes * level.nodes(), 1,
                 [=] __device__(int k, int i, int) { merges.deflate(k, level.node(i / lanes), i % lanes); });
  for_each_index(gpu, count, lanes * n, 1,
                 [=] __device__(int k, int i, int) { merges.find_root(k, i / lanes, i % lanes); });
  for_each_index(gpu, count, lanes * n, 1,
                 [=] __device__(int k, int i, int) { merges.rank_and_weigh(k, i / lanes, i % lanes); });
  for_each_index(gpu, count, lanes * n, 1,
                 [=] __device__(int k, int i, int) { merges.write_vector(k, i / lanes, i % lanes); });
  // cuBLAS takes a launch for each half, which only a few large ones repay.
  if (level.largest() <= (level.nodes() > 8 ? 384 : (count > 1 ? 32 : 128))) {
    for_each_index(gpu, count, level.order, level.largest(),
                   [=] __device__(int k, int i, int j) { merges.mix(k, i, j, merged); });
    return;
  }
  for (int p = 0; p < level.nodes(); ++p) {
    const MergedRows node = level.node(p);
    const int size = node.end - node.begin;
    for (const auto& [first, end] : {std::pair(node.begin, node.middle), std::pair(node.middle, node.end)}) {
      const int half = end - first;
      const Packed<R> weights = lanes == 1 ? merges.mixing.block(node.begin, first, size, half)
                                           : merges.mixing.block(first, node.begin, half, size);
      multiply(gpu, {.op_b = merges.mixing_op, .beta = 0}, merges.halves.block(first, first, half, half), weights,
               merged.block(first, node.begin, half, size));
    }
  }
}

}  // namespace

template <class R> void stedc(Gpu& gpu, Packed<double> band, Packed<R> z, PackedScratch scratch) {
  const int n = z.rows;
  const int depth = std::bit_width(static_cast<unsigned>(n - 1));
  Packed<R> halves = scratch.take<R>(n, n);
  if (depth % 2 == 0) std::swap(halves, z);  // the levels write to the two in turn
  for_each_index(gpu, z.count, n, 1, [=] __device__(int k, int i, int) {
    band(k, i) -= (i > 0 ? std::fabs(band(k, i - 1, 1)) : 0) + (i + 1 < n ? std::fabs(band(k, i, 1)) : 0);
    halves(k, i, i) = 1;
  });
  MergeArrays<R> merges{.band = band,
                        .halves = halves,
                        .mixing = scratch.take<R>(n, n),
                        .sorted = scratch.take<Pole>(n),
                        .poles = scratch.take<Pole>(n),
                        .sorted_sources = scratch.take<int>(n),
                        .sources = scratch.take<int>(n),
                        .places = scratch.take<int>(n),
                        .roots = scratch.take<SecularRoot>(n),
                        .weights = scratch.take<double>(n),
                        .rotations = scratch.take<DeflatingRotation>(n),
                        .deflations = scratch.take<Deflation>(n)};
  for (merges.level = {n, depth - 1}; merges.level.depth >= 0; --merges.level.depth) {
    // A thread for each root fills a GPU only where there are many roots, or short sums.
    const bool takes_warps = merges.level.largest() >= std::max(16, z.count * n / 256);
    (takes_warps ? merge_level<warp_size, R> : merge_level<1, R>)(gpu, merges, z);
    std::swap(merges.halves, z);
  }
}

template <class R> Index stedc_bytes(Index count, Index order) {
  return 2 * packed_bytes<R>(count, order, order) + 2 * packed_bytes<Pole>(count, order) +
         3 * packed_bytes<int>(count, order) + packed_bytes<SecularRoot>(count, order) +
         packed_bytes<double>(count, order) + packed_bytes<DeflatingRotation>(count, order) +
         packed_bytes<Deflation>(count, order);
}

template Index stedc_bytes<float>(Index, Index);
template Index stedc_bytes<double>(Index, Index);
template void stedc(Gpu&, Packed<double>, Packed<float>, PackedScratch);
template void stedc(Gpu&, Packed<double>, Packed<double>, PackedScratch);

}  // namespace starla::core::batched

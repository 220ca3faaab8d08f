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

struct NodePoles {
  const Pole* first;
  int count;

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

/// The steps of a level. A node's poles come first in its rows, and what it has deflated comes last.
template <class R> struct Merges {
  MergeLevel level;
  Packed<double> band;
  Packed<R> halves, mixing;  ///< the vectors of a node are halves·mixingᵀ
  Packed<Pole> poles;
  Packed<int> sources, places;  ///< the column of `halves` for each pole, and the rank of each root
  Packed<SecularRoot> roots;
  Packed<double> weights;
  Packed<DeflatingRotation> rotations;
  Packed<Deflation> deflations;  ///< in the first row of each node

  __device__ NodePoles poles_of(int k, MergedRows node) const {
    return {&poles(k, node.begin), deflations(k, node.begin).poles};
  }

  /// Goes through the values of both halves in ascending order, as LAPACK's laed2 does.
  __device__ void deflate(int k, MergedRows node) const {
    if (node.begin == node.end) return;
    const double* const d = &band(k, 0);
    const int last_above = max(node.middle - 1, node.begin);
    const double coupling = node.middle > node.begin ? band(k, last_above, 1) : 0;
    const double rho = std::fabs(coupling);
    const double root = std::sqrt(rho);
    const double largest =
        std::fmax(std::fmax(-d[node.begin], d[last_above]), std::fmax(-d[node.middle], d[node.end - 1]));
    const double tolerance = epsilon<R> * std::fmax(std::fmax(largest, rho), 0x1p-40);
    Deflation found{};
    int deflated = node.end;
    const auto put = [&](int i, Pole pole, int source) {
      poles(k, i) = pole;
      sources(k, i) = source;
    };
    Pole held{};
    int held_source = -1;
    for (int upper = node.begin, lower = node.middle; upper < node.middle || lower < node.end;) {
      const bool is_upper = lower == node.end || (upper < node.middle && d[upper] <= d[lower]);
      const int source = is_upper ? upper++ : lower++;
      const double entry = halves(k, is_upper ? last_above : node.middle, source);
      Pole pole{d[source], (is_upper || coupling > 0 ? root : -root) * entry};
      if (!(rho * std::fabs(entry) > tolerance)) {
        put(--deflated, pole, source);
        continue;
      }
      const double squares = held.z * held.z + pole.z * pole.z;
      const double gap = pole.d - held.d;
      if (held_source >= 0 && std::fabs(gap * held.z * pole.z) <= tolerance * squares) {
        const double length = std::sqrt(squares);
        const double sine = held.z / length;
        rotations(k, node.begin + found.rotations++) = {held_source, source, pole.z / length, sine};
        put(--deflated, {held.d + gap * sine * sine, 0}, held_source);
        pole = {pole.d - gap * sine * sine, length};
      } else if (held_source >= 0) {
        put(node.begin + found.poles++, held, held_source);
      }
      held = pole;
      held_source = source;
    }
    if (held_source >= 0) put(node.begin + found.poles++, held, held_source);
    deflations(k, node.begin) = found;
  }

  __device__ void find_root(int k, int i) const {
    const MergedRows node = level.node_of(i);
    const SecularEquation<NodePoles> equation{poles_of(k, node)};
    const int own = i - node.begin;
    roots(k, i) = own < equation.poles.count ? equation.root(own) : SecularRoot{poles(k, i).d, 0};
  }

  /// Sorts the roots, and finds the z for which they are exact, so that the vectors are orthogonal.
  __device__ void rank_and_weigh(int k, int i) const {
    const MergedRows node = level.node_of(i);
    const SecularRoot* const all = &roots(k, node.begin);
    const int own = i - node.begin;
    const double value = all[own].origin + all[own].shift;
    int place = node.begin;
#pragma unroll 4
    for (int l = 0; l < node.end - node.begin; ++l) {
      const double other = all[l].origin + all[l].shift;
      place += other < value || (other == value && l < own);
    }
    const NodePoles kept = poles_of(k, node);
    if (own < kept.count) {
      double product = -kept.distance(own, all[kept.count - 1]);
#pragma unroll 4
      for (int l = 0; l + 1 < kept.count; ++l)
        product *= kept.divide(kept.distance(own, all[l]), kept.d(own) - kept.d(l < own ? l : l + 1));
      weights(k, i) = std::copysign(std::sqrt(product), kept.z(own));
    }
    places(k, i) = place;
    band(k, place) = value;
  }

  __device__ void write_vector(int k, int i) const {
    const MergedRows node = level.node_of(i);
    const NodePoles kept = poles_of(k, node);
    const SecularRoot root = roots(k, i);
    const double* __restrict__ const z = &weights(k, node.begin);
    const int* __restrict__ const from = &sources(k, node.begin);
    R* __restrict__ const vector = &mixing(k, places(k, i));
    const int own = i - node.begin;
    const int terms = own < kept.count ? kept.count : 0;
    double squares = 0;
#pragma unroll 4
    for (int l = 0; l < terms; ++l) squares += abs_squared(kept.divide(z[l], kept.distance(l, root)));
    const double scale = rsqrt(squares);
#pragma unroll 4
    for (int l = 0; l < terms; ++l) vector[from[l] * mixing.ld] = kept.divide(scale * z[l], kept.distance(l, root));
    for (int l = terms; l < node.end - node.begin; ++l) vector[from[l] * mixing.ld] = l == own ? 1 : 0;
    for (int l = deflations(k, node.begin).rotations - 1; l >= 0; --l) {
      const DeflatingRotation rotation = rotations(k, node.begin + l);
      const double x = vector[rotation.from * mixing.ld];
      const double y = vector[rotation.to * mixing.ld];
      vector[rotation.from * mixing.ld] = rotation.cosine * x + rotation.sine * y;
      vector[rotation.to * mixing.ld] = rotation.cosine * y - rotation.sine * x;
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
      sum += halves(k, i, l) * mixing(k, node.begin + j, l);
    merged(k, i, node.begin + j) = sum;
  }
};

template <class R> void merge_level(Gpu& gpu, Merges<R> merges, Packed<R> merged) {
  const MergeLevel level = merges.level;
  const int count = merged.count;
  for_each_index(gpu, count, level.nodes(), 1, [=] __device__(int k, int p, int) { merges.deflate(k, level.node(p)); });
  for_each_index(gpu, count, level.order, 1, [=] __device__(int k, int i, int) { merges.find_root(k, i); });
  for_each_index(gpu, count, level.order, 1, [=] __device__(int k, int i, int) { merges.rank_and_weigh(k, i); });
  for_each_index(gpu, count, level.order, 1, [=] __device__(int k, int i, int) { merges.write_vector(k, i); });
  // cuBLAS takes a launch for each half, which only a few large ones repay.
  if (level.nodes() > 8 || level.largest() <= 32) {
    for_each_index(gpu, count, level.order, level.largest(),
                   [=] __device__(int k, int i, int j) { merges.mix(k, i, j, merged); });
    return;
  }
  for (int p = 0; p < level.nodes(); ++p) {
    const MergedRows node = level.node(p);
    const int size = node.end - node.begin;
    for (const auto& [first, end] : {std::pair(node.begin, node.middle), std::pair(node.middle, node.end)}) {
      const int half = end - first;
      multiply(gpu, {.op_b = Op::adjoint, .beta = 0}, merges.halves.block(first, first, half, half),
               merges.mixing.block(node.begin, first, size, half), merged.block(first, node.begin, half, size));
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
  Merges<R> merges{.band = band,
                   .halves = halves,
                   .mixing = scratch.take<R>(n, n),
                   .poles = scratch.take<Pole>(n),
                   .sources = scratch.take<int>(n),
                   .places = scratch.take<int>(n),
                   .roots = scratch.take<SecularRoot>(n),
                   .weights = scratch.take<double>(n),
                   .rotations = scratch.take<DeflatingRotation>(n),
                   .deflations = scratch.take<Deflation>(n)};
  for (merges.level = {n, depth - 1}; merges.level.depth >= 0; --merges.level.depth) {
    merge_level(gpu, merges, z);
    std::swap(merges.halves, z);
  }
}

template <class R> Index stedc_bytes(Index count, Index order) {
  return 2 * packed_bytes<R>(count, order, order) + packed_bytes<Pole>(count, order) +
         2 * packed_bytes<int>(count, order) + packed_bytes<SecularRoot>(count, order) +
         packed_bytes<double>(count, order) + packed_bytes<DeflatingRotation>(count, order) +
         packed_bytes<Deflation>(count, order);
}

template Index stedc_bytes<float>(Index, Index);
template Index stedc_bytes<double>(Index, Index);
template void stedc(Gpu&, Packed<double>, Packed<float>, PackedScratch);
template void stedc(Gpu&, Packed<double>, Packed<double>, PackedScratch);

}  // namespace starla::core::batched

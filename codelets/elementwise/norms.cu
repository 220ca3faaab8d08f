// The CUDA bodies that take norms, and perhaps copy the entries on the way. A block of threads takes a square patch at
// a time through shared memory, so that both sides are reached in their own order.
#include "codelets/base/launch.cuh"
#include "codelets/elementwise/exchange.hpp"

namespace starla::core {
namespace {

constexpr int patch_edge = warp_size;
constexpr int patch_share = patch_edge * patch_edge / detail::block_threads;

template <class T> struct Patch {
  T entries[patch_edge][patch_edge + 1];

  __device__ T& operator()(int i, int j) { return entries[j][i]; }
};

/// f(k, i, j) for this thread's entries of a patch. Neighbouring lanes get neighbours in a row, or in a column.
template <class F> __device__ void for_own_entries(bool by_rows, F f) {
#pragma unroll
  for (int k = 0; k < patch_share; ++k) {
    const int lane = threadIdx.x % patch_edge;
    const int line = threadIdx.x / patch_edge + k * patch_edge / patch_share;
    f(k, by_rows ? line : lane, by_rows ? lane : line);
  }
}

/// The part of a patch that lies inside the matrix.
struct Extent {
  int rows, cols;

  __device__ bool holds(int i, int j) const { return i < rows && j < cols; }
  /// patch := from. All loads start before the first is needed.
  template <class T> __device__ void load(Strided<const T> from, Patch<T>& patch) const {
    T own[patch_share];
    for_own_entries(from.is_by_rows(), [&](int k, int i, int j) { own[k] = holds(i, j) ? from(i, j) : T{}; });
    for_own_entries(from.is_by_rows(), [&](int k, int i, int j) { patch(i, j) = own[k]; });
  }
  /// f(i, j) for this thread's entries.
  template <class F> __device__ void visit(bool by_rows, F f) const {
    for_own_entries(by_rows, [&](int, int i, int j) {
      if (holds(i, j)) f(i, j);
    });
  }
  /// to(i, j) := entry(i, j).
  template <class T, class F> __device__ void store(Strided<T> to, F entry) const {
    visit(to.is_by_rows(), [&](int i, int j) { to(i, j) = entry(i, j); });
  }
};

template <class Sum, class F>
__global__ __launch_bounds__(detail::block_threads) void patch_kernel(Shape shape, Sum* sums, F add) {
  Sum sum{};
  for (Index left = Index{blockIdx.y} * patch_edge; left < shape.cols; left += Index{gridDim.y} * patch_edge) {
    for (Index top = Index{blockIdx.x} * patch_edge; top < shape.rows; top += Index{gridDim.x} * patch_edge) {
      const auto inside = [](Index rest) { return static_cast<int>(min(rest, Index{patch_edge})); };
      add(sum, Position{top, left}, Extent{inside(shape.rows - top), inside(shape.cols - left)});
      __syncthreads();
    }
  }
  detail::store_block_sum(sum, sums);
}

/// add(sum, corner, extent) for every patch, with partial sums joined by += in a fixed order.
template <class Sum, class F> void sum_patches(Gpu& gpu, Shape shape, Sum* result, F add) {
  constexpr Index most = 1024;  // blocks, each with a sum to be joined
  const Index across =
      std::min<Index>(ceil_div(shape.cols, patch_edge), std::max<Index>(32, most / ceil_div(shape.rows, patch_edge)));
  const dim3 grid(std::min(ceil_div(shape.rows, patch_edge), most / across), across);
  detail::sum_over_grid(gpu, grid, result, [&](Sum* sums) {
    patch_kernel<<<grid, detail::block_threads, 0, gpu.stream()>>>(shape, sums, add);
  });
}

/// Takes the norms of `from`, and copies it to `to` unless that is null.
template <class T> struct BlockCopy {
  Strided<const T> from;
  Strided<T> to;
  Position origin;

  __device__ void operator()(Norms& sum, Index i, Index j) const {
    const T entry = from(i, j);
    sum.add(widen(entry), origin + Position{i, j});
    if (to.data != nullptr) to(i, j) = entry;
  }
  __device__ void operator()(Norms& sum, Position corner, Extent extent) const {
    __shared__ Patch<T> patch;
    extent.load(from.from(corner), patch);
    __syncthreads();
    if (to.data != nullptr) extent.store(to.from(corner), [&](int i, int j) { return patch(i, j); });
    extent.visit(false, [&](int i, int j) { sum.add(widen(patch(i, j)), origin + corner + Position{i, j}); });
  }
};

/// Compares a block with its mirror image, and copies each unless its target is null. The image and its target are
/// given transposed.
template <class T> struct PairCopy {
  Strided<const T> from, mirror;
  Strided<T> lower, upper;
  Position origin;

  __device__ void operator()(SymmetryNorms& sum, Position corner, Extent extent) const {
    const Position at = origin + corner;
    if (at.row < at.col) return;
    const bool is_diagonal = at.row == at.col;
    __shared__ Patch<T> own, image;
    extent.load(from.from(corner), own);
    extent.load(mirror.from(corner), image);
    __syncthreads();
    if (lower.data != nullptr) extent.store(lower.from(corner), [&](int i, int j) { return own(i, j); });
    if (upper.data != nullptr && !is_diagonal)
      extent.store(upper.from(corner), [&](int i, int j) { return image(i, j); });
    extent.visit(false, [&](int i, int j) {
      const Position place = at + Position{i, j};
      sum.entries.add(widen(own(i, j)), place);
      if (!is_diagonal) sum.entries.add(widen(image(i, j)), place.transposed());
      if (is_diagonal && i == j) sum.least_diagonal = fmin(sum.least_diagonal, static_cast<double>(abs1(own(i, j))));
      const T gap = half_gap(own(i, j), image(i, j));
      if (gap == T(0)) return;
      sum.gaps.add(widen(gap), place);
      if (!is_diagonal) sum.gaps.squares.add(widen(gap));
    });
  }
};

/// Writes both triangles of the matrix that a block on or below the diagonal stands for.
template <class T> struct TriangleCopy {
  Strided<const T> from;
  Strided<T> whole;
  Position origin;
  Part part;

  __device__ void operator()(Norms& sum, Position corner, Extent extent) const {
    const Position at = origin + corner;
    if (at.row < at.col) return;
    __shared__ Patch<T> patch;
    extent.load(from.from(corner), patch);
    __syncthreads();
    const In<T> staged{&patch(0, 0), patch_edge, patch_edge, patch_edge + 1};
    const auto entry = [&](int i, int j) { return entry_of(staged, at.row == at.col ? part : Part::all, i, j); };
    extent.store(whole.from(at), entry);
    if (at.row > at.col)
      extent.store(whole.transposed().from(at),
                   [&](int i, int j) { return part == Part::lower ? T{} : conj(patch(i, j)); });
    extent.visit(false, [&](int i, int j) { sum.add(widen(entry(i, j)), at + Position{i, j}); });
  }
};

}  // namespace

template <class T>
void copy_with_norms(Gpu& gpu, Strided<const T> from, Strided<T> to, Shape shape, Position origin, Norms* result) {
  if (shape.cols < patch_edge / 2)
    sum_entries(gpu, shape, result, BlockCopy<T>{from, to, origin});
  else
    sum_patches(gpu, shape, result, BlockCopy<T>{from, to, origin});
}

template <class T>
void copy_pair_with_norms(Gpu& gpu, Strided<const T> whole, View<T> lower, View<T> upper, Position origin,
                          SymmetryNorms* result) {
  sum_patches(gpu, lower.shape(), result,
              PairCopy<T>{whole.from(origin), whole.transposed().from(origin), strided(lower),
                          strided(upper).transposed(), origin});
}

template <class T>
void copy_triangle_with_norms(Gpu& gpu, In<T> from, Strided<T> whole, Part part, Position origin, Norms* result) {
  sum_patches(gpu, from.shape(), result, TriangleCopy<T>{strided(from), whole, origin, part});
}

template <class T> void Lange<T>::cuda(Gpu& gpu, In<T> a, Out<Norms> norms) const {
  copy_with_norms<T>(gpu, strided(a), {}, a.shape(), origin, norms.data);
}

template <class T> void Asymmetry<T>::cuda(Gpu& gpu, In<T> a, In<T> mirror, Out<SymmetryNorms> result) const {
  sum_patches(gpu, a.shape(), result.data, PairCopy<T>{strided(a), strided(mirror).transposed(), {}, {}, origin});
}

#define INSTANTIATE(T)                                                                           \
  template void Lange<T>::cuda(Gpu&, In<T>, Out<Norms>) const;                                   \
  template void copy_with_norms<T>(Gpu&, Strided<const T>, Strided<T>, Shape, Position, Norms*); \
  template void copy_triangle_with_norms<T>(Gpu&, In<T>, Strided<T>, Part, Position, Norms*);
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)
#define INSTANTIATE_PAIRS(T)                                                      \
  template void Asymmetry<T>::cuda(Gpu&, In<T>, In<T>, Out<SymmetryNorms>) const; \
  template void copy_pair_with_norms<T>(Gpu&, Strided<const T>, View<T>, View<T>, Position, SymmetryNorms*);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE_PAIRS)

}  // namespace starla::core

#include "codelets/base/launch.cuh"
#include "codelets/lu/laswp.hpp"

namespace starla::core {
namespace {

/// A block of threads takes one column at a time.
template <class T> __global__ void laswp_kernel(In<int> moves, View<T> a) {
  extern __shared__ int4 laswp_memory[];
  T* const held = reinterpret_cast<T*>(laswp_memory);
  for (Index j = blockIdx.x; j < a.cols; j += gridDim.x) {
    for (Index k = threadIdx.x; k < moves.rows; k += blockDim.x) held[k] = a(moves(k, 1), j);
    __syncthreads();
    for (Index k = threadIdx.x; k < moves.rows; k += blockDim.x) a(moves(k, 0), j) = held[k];
  }
}

}  // namespace

template <class T> void laswp(Gpu& gpu, In<int> moves, View<T> a) {
  const Index threads = std::min<Index>(round_up(moves.rows, warp_size), 512);
  laswp_kernel<T><<<std::min<Index>(a.cols, 4096), threads, moves.rows * sizeof(T), gpu.stream()>>>(moves, a);
  check_launch("laswp");
}

void TrackRows::cuda(Gpu& gpu, In<int> moves, InOut<int> table) const { run(gpu, moves, table); }

template <class T> void PermuteRows<T>::cuda(Gpu& gpu, In<int> sources, In<T> from, Out<T> to) const {
  for_each_entry(gpu, to.shape(), *this, sources, from, to);
}

#define INSTANTIATE(T)                            \
  template void laswp<T>(Gpu&, In<int>, View<T>); \
  template void PermuteRows<T>::cuda(Gpu&, In<int>, In<T>, Out<T>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

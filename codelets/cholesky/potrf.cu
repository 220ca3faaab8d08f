#include "codelets/backend/triangular.hpp"
#include "codelets/base/launch.cuh"
#include "codelets/cholesky/potrf.hpp"

namespace starla::core {

template <class T> void Potrf<T>::cuda(Gpu& gpu, InOut<T> a, Out<DiagonalStatistics> pivots) const {
  const Gpu::Urgent urgent(gpu);
  Gpu::Workspace workspace(gpu);
  // cuSOLVER fills the GPU with blocks that wait for each other. Narrow panels take longer, and leave most of it free.
  const Index width = shares_gpu ? std::min<Index>(a.rows, 512) : a.rows;
  int* info = workspace.take<int>(ceil_div(a.rows, width)).data;
  for (Index k = 0; k < a.rows; k += width) {
    const Index size = std::min(width, a.rows - k);
    const Index rest = a.rows - k - size;
    potrf<T>(gpu, a.block(k, k, size, size), info + k / width);
    if (rest == 0) break;
    const View<T> panel = a.block(k + size, k, rest, size);
    trsm<T>(gpu, Side::right, {.op = Op::adjoint}, a.block(k, k, size, size), panel);
    herk<T>(gpu, Uplo::lower, Op::none, -1, panel, a.block(k + size, k + size, rest, rest));
  }
  sum_entries(gpu, {a.rows, 1}, pivots.data, *this, In<T>(a), info, width);
}

#define INSTANTIATE(T) template void Potrf<T>::cuda(Gpu&, InOut<T>, Out<DiagonalStatistics>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

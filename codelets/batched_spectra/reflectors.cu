#include "codelets/backend/triangular.hpp"
#include "codelets/batched_spectra/stages.hpp"
#include "codelets/batched_spectra/steps.cuh"

namespace starla::core::batched {
namespace {

/// C := Aᴴ·B. cuBLAS adds the terms of a sum one after another, so rounding errors of one sign, as in a matrix of ones,
/// would grow with the number of rows.
template <class T> void inner_products(Gpu& gpu, Packed<T> a, Packed<T> b, Packed<T> c) {
  constexpr int longest_sum = 512;
  for (int top = 0; top < a.rows; top += longest_sum) {
    const int rows = std::min(longest_sum, a.rows - top);
    multiply(gpu, {.op_a = Op::adjoint, .beta = top > 0 ? 1 : 0}, a.block(top, 0, rows, a.cols),
             b.block(top, 0, rows, b.cols), c);
  }
}

/// Y := V·T, where T⁻¹ is the upper triangle of Vᴴ·V with half of its diagonal (Joffrain et al., 2006).
template <class T> void divide_by_gram(Gpu& gpu, Packed<T> v, Packed<T> gram, Packed<T> y) {
  for_each_index(gpu, v.count, v.rows, 1, [=] __device__(int k, int i, int) {
    T row[widest_panel];
#pragma unroll
    for (int j = 0; j < widest_panel; ++j) row[j] = j < v.cols ? v(k, i, j) : T(0);
#pragma unroll
    for (int j = 0; j < widest_panel; ++j) {
      if (j == v.cols) break;
      const T* const column = &gram(k, 0, j);
#pragma unroll
      for (int l = 0; l < j; ++l) row[j] -= row[l] * column[l];
      row[j] = row[j] * (2 / std::fmax(real(column[j]), Real<T>(1)));
    }
#pragma unroll
    for (int j = 0; j < widest_panel; ++j) {
      if (j < v.cols) y(k, i, j) = row[j];
    }
  });
}

}  // namespace

template <class T>
Reflectors<T>::Reflectors(Gpu& gpu, int rows, int cols, PackedScratch& scratch)
    : v(scratch.take<T>(rows, cols)), y(scratch.take<T>(rows, cols)), width(widest_panel) {
  fill_bytes(gpu, v, 0);
}

template <class T> void Reflectors<T>::close_panel(Gpu& gpu, int first, int cols, PackedScratch scratch) const {
  const Packed<T> panel = v.block(first, first, v.rows - first, cols);
  const Packed<T> gram = scratch.take<T>(cols, cols);
  inner_products(gpu, panel, panel, gram);
  divide_by_gram(gpu, panel, gram, y.from(first, first));
}

template <class T>
void Reflectors<T>::apply_panel(Gpu& gpu, Op op, int first, int cols, Packed<T> c, PackedScratch scratch) const {
  const auto panel = [&](Packed<T> all) { return all.block(first, first, c.rows, cols); };
  const Packed<T> weights = scratch.take<T>(cols, c.cols);
  inner_products(gpu, panel(op == Op::none ? v : y), c, weights);
  multiply(gpu, {.alpha = -1}, panel(op == Op::none ? y : v), weights, c);
}

template <class T> void Reflectors<T>::unmqr(Gpu& gpu, Packed<T> c, bool is_diagonal, PackedScratch scratch) const {
  for (int first = round_up(v.cols, width) - width; first >= 0; first -= width)
    apply_panel(gpu, Op::none, first, std::min(width, v.cols - first), c.from(first, is_diagonal ? first : 0), scratch);
}

template <class T> void Reflectors<T>::unmqr_lone(Gpu& gpu, Packed<T> c, PackedScratch scratch) const {
  const Packed<T> room = scratch.take<T>(lone_panel, lone_panel + c.cols);
  for (int first = round_up(v.cols, lone_panel) - lone_panel; first >= 0; first -= lone_panel) {
    const int cols = std::min(+lone_panel, v.cols - first);
    const Packed<T> panel = v.block(first, first, v.rows - first, cols), rows = c.from(first, 0);
    const Packed<T> gram = room.block(0, 0, cols, cols), weights = room.block(0, lone_panel, cols, c.cols);
    inner_products(gpu, panel, panel, gram);
    inner_products(gpu, panel, rows, weights);
    for_each_index(gpu, 1, cols, 1,
                   [=] __device__(int, int j, int) { gram(0, j, j) = std::fmax(real(gram(0, j, j)), Real<T>(1)) / 2; });
    core::trsm<T>(gpu, Side::left, {Uplo::upper}, gram.first(), weights.first());
    multiply(gpu, {.alpha = -1}, panel, weights, rows);
  }
}

template <class T> void Reflectors<T>::ungqr(Gpu& gpu, Packed<T> c, PackedScratch scratch) const {
  for_each_index(gpu, c, [=] __device__(int k, int i, int j) { c(k, i, j) = i == j ? 1 : 0; });
  unmqr(gpu, c, true, scratch);
}

template <class T> Index Reflectors<T>::bytes(Index count, Index rows, Index cols, Index applied_cols) {
  return 2 * packed_bytes<T>(count, rows, cols) +
         packed_bytes<T>(count, std::min<Index>(cols, widest_panel), std::max(cols, applied_cols));
}

#define INSTANTIATE(T) template struct Reflectors<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core::batched

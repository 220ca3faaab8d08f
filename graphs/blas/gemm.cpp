#include "graphs/blas/gemm.hpp"

#include "codelets/blas/gemm.hpp"
#include "codelets/blas/herk.hpp"
#include "codelets/blas/tall_product.hpp"
#include "codelets/elementwise/clear.hpp"
#include "graphs/base/blocks.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/sums.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {

bool is_tall_skinny(const Product& product, Shape result, Index inner) {
  const Index width = std::max(result.rows, result.cols);
  return product.op_a == Op::adjoint && product.op_b == Op::none && width <= skinny_width && inner > width;
}

/// With Part::lower, B is A, and the cells above the diagonal are left undefined.
template <class T>
static void multiply_part(Part part, const Product& product, const Matrix<T>& a, const Matrix<T>& b,
                          const Matrix<Arithmetic<T>>& c) {
  using Sum = Arithmetic<T>;
  const Op op = product.op_a;
  const std::vector<Range> inner = cuts(a.shape().under(op).cols, a.tile_size(), b.tile_size());
  const auto compute = [&](Region cell) {
    const Tile<Sum> result = block_at(c, cell);
    const auto left = [&](Range k) { return block_at(a, Region{cell.rows, k}.under(op)); };
    const auto right = [&](Range k) { return block_at(b, Region{k, cell.cols}.under(product.op_b)); };
    const auto scale_by_beta = [&] {
      if (product.beta == 0)
        submit({}, Clear<Sum>{}, result);
      else
        submit({}, Add<Sum>{{.alpha = product.beta}}, result, result);
    };
    if (inner.empty() || product.alpha == 0) {
      scale_by_beta();
    } else if (is_tall_skinny(product, c.shape(), inner.back().end)) {
      RunningSum<Wide<T>> sum;
      for (const Range k : inner) {
        const Tile<T> rows = left(k);
        const Tile<Wide<T>> part(cell.shape(), rows.owner());
        submit({}, TallProduct<T>{}, rows, right(k), part);
        sum.add(part);
      }
      sum.finish({product.alpha, product.beta}, result);
    } else if (part == Part::lower && cell.rows.begin == cell.cols.begin && !is_16_bit<T>) {
      scale_by_beta();
      if constexpr (!is_16_bit<T>) {
        for (const Range k : inner) submit({}, Herk<T>{Uplo::lower, op, product.alpha.re}, left(k), result);
      }
    } else {
      Product step = product;
      for (const Range k : inner) {
        submit({}, Gemm<T, Sum>{step}, left(k), right(k), result);
        step.beta = 1;
      }
    }
  };
  const TileCache cache(a.bytes() + b.bytes() + c.bytes(), std::max({a.tile_bytes(), b.tile_bytes(), c.tile_bytes()}));
  if (product.beta == 0) c.discard();
  for (const Range cols : cuts(c.cols(), b.tile_size(), c.tile_size())) {
    for (const Range rows : cuts(c.rows(), a.tile_size(), c.tile_size())) {
      if (part == Part::all || rows.begin >= cols.begin) compute({rows, cols});
    }
  }
}

template <class T>
void gemm(const Product& product, const Matrix<T>& a, const Matrix<T>& b, const Matrix<Arithmetic<T>>& c) {
  multiply_part(Part::all, product, a, b, c);
}

template <class T> void hermitian_product(const Product& product, const Matrix<T>& a, const Matrix<Arithmetic<T>>& c) {
  multiply_part(Part::lower, product, a, a, c);
  fill_triangle(c, Part::hermitian);
}

#define INSTANTIATE(T)                                                                                  \
  template void gemm(const Product&, const Matrix<T>&, const Matrix<T>&, const Matrix<Arithmetic<T>>&); \
  template void hermitian_product(const Product&, const Matrix<T>&, const Matrix<Arithmetic<T>>&);
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)

}  // namespace starla::core

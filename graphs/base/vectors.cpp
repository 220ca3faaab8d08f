#include "graphs/base/vectors.hpp"

#include "codelets/blas/gemm.hpp"
#include "codelets/blas/rotate.hpp"
#include "codelets/blas/tall_product.hpp"
#include "codelets/elementwise/clear.hpp"
#include "codelets/elementwise/column_dots.hpp"
#include "codelets/elementwise/copy.hpp"
#include "codelets/elementwise/generate.hpp"
#include "codelets/elementwise/scale.hpp"
#include "codelets/elementwise/shift.hpp"
#include "codelets/elementwise/signs.hpp"
#include "graphs/base/equilibration.hpp"
#include "graphs/base/sums.hpp"
#include "tasks/scopes.hpp"
#include "tasks/sum.hpp"

namespace starla::core {
namespace {

/// Calls visit(block of x, block of y) for each run of rows that lies in one block of both. It pairs `rows` of x with
/// the rows of y from `first_row` on.
template <class T, class F>
void for_each_overlap(const Vectors<T>& x, Range rows, const Vectors<T>& y, Index first_row, F visit) {
  for (Index i = rows.begin, k = first_row, count = 0; i < rows.end && x.cols() > 0; i += count, k += count) {
    count = std::min({rows.end - i, x.block_rows() - i % x.block_rows(), y.block_rows() - k % y.block_rows()});
    const auto part = [&](const Vectors<T>& v, Index row) {
      return v[row / v.block_rows()].row_range(row % v.block_rows(), count);
    };
    visit(part(x, i), part(y, k));
  }
}

/// Calls visit(block of A, block of x) likewise, for the columns of A from `first_column` on.
template <class T, class F>
void for_each_overlap(const Matrix<T>& a, Index first_column, const Vectors<T>& x, F visit) {
  for (Index k = 0; k < x.blocks(); ++k) {
    const Region whole{x.rows_of(k), {first_column, first_column + x.cols()}};
    for (const Piece<T>& piece : pieces(a, whole)) visit(piece.block, cut(x[k], whole, piece.region));
  }
}

template <class T> std::vector<Tile<Norms>> block_norms(const Vectors<T>& x) {
  std::vector<Tile<Norms>> parts;
  for (Index k = 0; k < x.blocks(); ++k) {
    submit({}, Lange<T>{{x.rows_of(k).begin, 0}}, x[k], parts.emplace_back(Tile<Norms>::summary(x[k].owner())));
  }
  return parts;
}

template <class Codelet, class T>
HostMatrix<Wide<T>> sum_over_blocks(Codelet codelet, const Vectors<T>& x, const Vectors<T>& y, Shape shape) {
  std::vector<Tile<Wide<T>>> parts;
  for (Index k = 0; k < std::min(x.blocks(), y.blocks()); ++k)
    submit({}, codelet, x[k], y[k], parts.emplace_back(shape, x[k].owner()));
  add_up(parts);
  return parts.empty() ? HostMatrix<Wide<T>>(shape) : download(parts.front());
}

}  // namespace

int owner_of_block(Index block) { return static_cast<int>(block % job().ranks().count()); }

template <class T>
Vectors<T>::Vectors(Shape shape, Index block_rows) : shape_(shape), block_rows_(std::max<Index>(block_rows, 1)) {
  for (Index k = 0; k * block_rows_ < rows() && cols() > 0; ++k)
    blocks_.emplace_back(Shape{rows_of(k).size(), cols()}, owner_of_block(k));
}

template <class T> Vectors<T> Vectors<T>::columns(Index first, Index count) const {
  Vectors part = *this;
  part.shape_.cols = count;
  for (Tile<T>& block : part.blocks_) block = block.block({0, first}, {block.shape().rows, count});
  if (count == 0) part.blocks_.clear();
  return part;
}

template <class T> void clear(const Vectors<T>& x) {
  for (Index k = 0; k < x.blocks(); ++k) submit({}, Clear<T>{}, x[k]);
}

template <class T> void generate(const Formula& formula, const Vectors<T>& x, Index first_column) {
  for (Index k = 0; k < x.blocks(); ++k) submit({}, Generate<T>{formula, {x.rows_of(k).begin, first_column}}, x[k]);
}

template <class T> void fill_signs(const Vectors<T>& x, std::uint64_t seed, Index first_column) {
  for (Index k = 0; k < x.blocks(); ++k) submit({}, Signs<T>{seed, {x.rows_of(k).begin, first_column}}, x[k]);
}

template <class T> void fill_units(const Vectors<T>& x, Index first_column) {
  clear(x);
  for (Index k = 0; k < x.blocks(); ++k) {
    const Range columns{first_column, first_column + x.cols()};
    const Range ones = x.rows_of(k) & columns;
    if (ones.size() > 0) submit({}, Shift<T>{1}, cut(x[k], {x.rows_of(k), columns}, {ones, ones}));
  }
}

template <class T> Vectors<T> upload(const HostMatrix<T>& entries, Index block_rows) {
  Vectors<T> x(entries.shape(), block_rows);
  for (Index k = 0; k < x.blocks(); ++k) {
    x[k].write(
        [&](View<T> block) { copy<T, T>(Cpu{}, entries.view().row_range(x.rows_of(k).begin, block.rows), block); });
  }
  return x;
}

template <class T> Matrix<T> as_matrix(const Vectors<T>& x) {
  // Many short vectors would be cut into a task each.
  const Index size = x.blocks() == 1 ? std::max(x.block_rows(), x.cols()) : x.block_rows();
  return {x.shape(), size, [&](Index i, Index j) {
            return x[i].block({0, j * size}, {x[i].shape().rows, std::min(size, x.cols() - j * size)});
          }};
}

template <class T> void copy(const Vectors<T>& from, const Vectors<T>& to) {
  for_each_overlap(from, {0, from.rows()}, to, 0,
                   [](const Tile<T>& source, const Tile<T>& target) { submit({}, Copy<T>{}, source, target); });
}

template <class T> void copy(const Matrix<T>& from, const Vectors<T>& to, Index first_column) {
  for_each_overlap(from, first_column, to,
                   [](const Tile<T>& source, const Tile<T>& target) { submit({}, Copy<T>{}, source, target); });
}

template <class T> void copy(const Vectors<T>& from, const Matrix<T>& to, Index first_column) {
  for_each_overlap(to, first_column, from,
                   [](const Tile<T>& target, const Tile<T>& source) { submit({}, Copy<T>{}, source, target); });
}

template <class T> void add(Blend blend, const Vectors<T>& x, Range rows, const Vectors<T>& y, Index first_row) {
  for_each_overlap(x, rows, y, first_row,
                   [&](const Tile<T>& term, const Tile<T>& sum) { submit({}, Add<T>{blend}, term, sum); });
}

template <class T> void add(Blend blend, const Vectors<T>& x, const Vectors<T>& y) {
  add(blend, x, {0, x.rows()}, y, 0);
}

template <class T> Vectors<T> in_blocks_of(Index block_rows, const Vectors<T>& x) {
  if (x.has_blocks_of(block_rows)) return x.with_block_rows(block_rows);
  Vectors<T> twin(x.shape(), block_rows);
  copy(x, twin);
  return twin;
}

template <class T> void multiply(Blend blend, const Vectors<T>& x, const HostMatrix<Wide<T>>& z, const Vectors<T>& y) {
  const Tile<T> factor = rounded_tile<T>(z);
  for (Index k = 0; k < x.blocks(); ++k)
    submit({}, Gemm<T>{{.alpha = blend.alpha, .beta = blend.beta}}, x[k], factor, y[k]);
}

template <class T> void scale_columns(Blend blend, const Vectors<T>& x, const Numbers& factors, const Vectors<T>& y) {
  const Tile<T> diagonal = rounded_tile<T>(HostMatrix<Wide<T>>::column_of(factors));
  for (Index k = 0; k < x.blocks(); ++k) submit({}, Scale<T>{Side::right, Op::none, blend}, diagonal, x[k], y[k]);
}

template <class T> void rotate(const Vectors<T>& x, const HostMatrix<Wide<T>>& z) {
  const Tile<T> factor = rounded_tile<T>(z);
  for (Index k = 0; k < x.blocks(); ++k) submit({}, Rotate<T>{}, x[k], factor);
}

template <class T> HostMatrix<Wide<T>> gram(const Vectors<T>& x, const Vectors<T>& y) {
  return sum_over_blocks(TallProduct<T>{}, x, y, {x.cols(), y.cols()});
}

template <class T> Numbers column_dots(const Vectors<T>& x, const Vectors<T>& y) {
  return sum_over_blocks(ColumnDots<T>{}, x, y, {x.cols(), 1}).numbers();
}

template <class T> Norms norms_of(const Vectors<T>& x) { return read_sum(block_norms(x)); }

template <class T> std::vector<double> column_norms(const Vectors<T>& x) {
  const Lengths lengths = ColumnNorms(as_matrix(x)).get();
  return {lengths.begin(), lengths.end()};
}

template <class T> HostMatrix<T> download(const Tile<T>& tile) {
  HostMatrix<T> entries(tile.shape());
  tile.read([&](In<T> value) { entries.paste(0, 0, value); });
  job().wait();
  return entries;
}

template <class T> HostMatrix<T> download(const Vectors<T>& x) {
  HostMatrix<T> entries(x.shape());
  for (Index k = 0; k < x.blocks(); ++k) x[k].read([&](In<T> value) { entries.paste(x.rows_of(k).begin, 0, value); });
  job().wait();
  return entries;
}

#define INSTANTIATE(T)                                                                             \
  template class Vectors<T>;                                                                       \
  template void fill_signs(const Vectors<T>&, std::uint64_t, Index);                               \
  template void fill_units(const Vectors<T>&, Index);                                              \
  template Vectors<T> upload(const HostMatrix<T>&, Index);                                         \
  template Matrix<T> as_matrix(const Vectors<T>&);                                                 \
  template void add(Blend, const Vectors<T>&, Range, const Vectors<T>&, Index);                    \
  template void scale_columns(Blend, const Vectors<T>&, const Numbers&, const Vectors<T>&);        \
  template Numbers column_dots(const Vectors<T>&, const Vectors<T>&);                              \
  template void clear(const Vectors<T>&);                                                          \
  template void generate(const Formula&, const Vectors<T>&, Index);                                \
  template void copy(const Vectors<T>&, const Vectors<T>&);                                        \
  template void copy(const Matrix<T>&, const Vectors<T>&, Index);                                  \
  template void copy(const Vectors<T>&, const Matrix<T>&, Index);                                  \
  template void add(Blend, const Vectors<T>&, const Vectors<T>&);                                  \
  template Vectors<T> in_blocks_of(Index, const Vectors<T>&);                                      \
  template void multiply(Blend, const Vectors<T>&, const HostMatrix<Wide<T>>&, const Vectors<T>&); \
  template void rotate(const Vectors<T>&, const HostMatrix<Wide<T>>&);                             \
  template HostMatrix<Wide<T>> gram(const Vectors<T>&, const Vectors<T>&);                         \
  template Norms norms_of(const Vectors<T>&);                                                      \
  template std::vector<double> column_norms(const Vectors<T>&);                                    \
  template HostMatrix<T> download(const Tile<T>&);                                                 \
  template HostMatrix<T> download(const Vectors<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

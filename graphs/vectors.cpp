#include "graphs/vectors.hpp"

#include "codelets/clear.hpp"
#include "codelets/copy.hpp"
#include "codelets/gemm.hpp"
#include "codelets/generate.hpp"
#include "codelets/rotate.hpp"
#include "codelets/tall_product.hpp"
#include "graphs/sums.hpp"
#include "tasks/sum.hpp"

namespace starla::core {
namespace {

/// visit(block of x, block of y) for the runs of rows that lie in one block of each.
template <class T, class F> void for_each_overlap(const Vectors<T>& x, const Vectors<T>& y, F visit) {
  for (const Range rows : cuts(x.cols() > 0 ? x.rows() : 0, x.block_rows(), y.block_rows())) {
    const auto part = [&](const Vectors<T>& v) {
      return v[rows.begin / v.block_rows()].row_range(rows.begin % v.block_rows(), rows.size());
    };
    visit(part(x), part(y));
  }
}

/// visit(block of A, block of x) likewise, for the columns of A from `first_column` on.
template <class T, class F>
void for_each_overlap(const Matrix<T>& a, Index first_column, const Vectors<T>& x, F visit) {
  for (Index k = 0; k < x.blocks(); ++k) {
    const Region whole{x.rows_of(k), {first_column, first_column + x.cols()}};
    for (const Piece<T>& piece : pieces(a, whole)) visit(piece.block, cut(x[k], whole, piece.region));
  }
}

template <class T> Tile<T> upload(const HostMatrix<Wide<T>>& z) {
  const Tile<T> tile(z.shape(), 0);
  tile.write([&](View<T> entries) { copy<Wide<T>, T>(Cpu{}, z.view(), entries); });
  return tile;
}

template <class T> std::vector<Tile<Findings>> survey_blocks(const Vectors<T>& x) {
  std::vector<Tile<Findings>> parts;
  for (Index k = 0; k < x.blocks(); ++k) {
    submit({}, Survey<T>{{x.rows_of(k).begin, 0}}, x[k], parts.emplace_back(Shape{1, 1}, x[k].owner()));
  }
  return parts;
}

}  // namespace

int owner_of_block(Index block) { return static_cast<int>(block % runtime().ranks().count()); }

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

template <class T> void copy(const Vectors<T>& from, const Vectors<T>& to) {
  for_each_overlap(from, to,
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

template <class T> void add(Blend blend, const Vectors<T>& x, const Vectors<T>& y) {
  for_each_overlap(x, y, [&](const Tile<T>& term, const Tile<T>& sum) { submit({}, Add<T>{blend}, term, sum); });
}

template <class T> Vectors<T> in_blocks_of(Index block_rows, const Vectors<T>& x) {
  if (x.has_blocks_of(block_rows)) return x;
  const Vectors<T> twin(x.shape(), block_rows);
  copy(x, twin);
  return twin;
}

template <class T> void multiply(Blend blend, const Vectors<T>& x, const HostMatrix<Wide<T>>& z, const Vectors<T>& y) {
  const Tile<T> factor = upload<T>(z);
  for (Index k = 0; k < x.blocks(); ++k)
    submit({}, Gemm<T>{{.alpha = blend.alpha, .beta = blend.beta}}, x[k], factor, y[k]);
}

template <class T> void rotate(const Vectors<T>& x, const HostMatrix<Wide<T>>& z) {
  const Tile<T> factor = upload<T>(z);
  for (Index k = 0; k < x.blocks(); ++k) submit({}, Rotate<T>{}, x[k], factor);
}

template <class T> HostMatrix<Wide<T>> gram(const Vectors<T>& x, const Vectors<T>& y) {
  std::vector<Tile<Wide<T>>> parts;
  for (Index k = 0; k < std::min(x.blocks(), y.blocks()); ++k) {
    submit({}, TallProduct<T>{}, x[k], y[k], parts.emplace_back(Shape{x.cols(), y.cols()}, x[k].owner()));
  }
  add_up(parts);
  return parts.empty() ? HostMatrix<Wide<T>>({x.cols(), y.cols()}) : download(parts.front());
}

template <class T> Findings survey(const Vectors<T>& x) { return read_sum(survey_blocks(x)); }

template <class T> std::vector<double> column_norms(const Vectors<T>& x) {
  std::vector<std::vector<Tile<Findings>>> parts(x.cols());
  for (Index j = 0; j < x.cols(); ++j) parts[j] = survey_blocks(x.columns(j, 1));
  std::vector<double> norms(x.cols());
  for (Index j = 0; j < x.cols(); ++j) norms[j] = static_cast<double>(read_sum(parts[j]).squares.root());
  return norms;
}

template <class T> HostMatrix<T> download(const Tile<T>& tile) {
  HostMatrix<T> entries(tile.shape());
  tile.read([&](In<T> value) { entries.paste(0, 0, value); });
  runtime().wait();
  return entries;
}

template <class T> HostMatrix<T> download(const Vectors<T>& x) {
  HostMatrix<T> entries(x.shape());
  for (Index k = 0; k < x.blocks(); ++k) x[k].read([&](In<T> value) { entries.paste(x.rows_of(k).begin, 0, value); });
  runtime().wait();
  return entries;
}

#define INSTANTIATE(T)                                                                             \
  template class Vectors<T>;                                                                       \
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
  template Findings survey(const Vectors<T>&);                                                     \
  template std::vector<double> column_norms(const Vectors<T>&);                                    \
  template HostMatrix<T> download(const Tile<T>&);                                                 \
  template HostMatrix<T> download(const Vectors<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

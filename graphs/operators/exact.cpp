#include "graphs/operators/exact.hpp"

#include <numeric>

#include "codelets/elementwise/copy.hpp"
#include "graphs/base/norms.hpp"
#include "graphs/eigh/schur_form.hpp"
#include "graphs/eigh/solver.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/balance.hpp"
#include "graphs/operators/hermitian_system.hpp"
#include "tasks/job.hpp"
#include "tasks/room.hpp"
#include "tasks/submit.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

/// A GPU fills a narrow strip in less time than its tasks take.
Index entry_strip_bytes() {
  return std::max(tuning().entry_strip_bytes, has_full_gpus() ? room_for_temporaries() / 256 : 0);
}

template <class T> Vectors<T> in_one_block(const Operator<T>& a) {
  Vectors<T> whole(a.shape(), a.rows());
  write_dense(a, as_matrix(whole));
  require_finite_product(norms_of(whole));
  return whole;
}

template <class T> Eigensystem<T> by_schur_form(const Operator<T>& a) {
  auto entries = HostMatrix<Wide<T>>::copy_of(download(in_one_block(a)).view());
  const OsborneBalance balance({entries.shape(), [&](const auto& visit) {
                                  for_each_entry(Cpu{}, entries.shape(), [&](Index i, Index j) {
                                    visit(i, j, std::abs(as_number(entries(i, j))));
                                  });
                                }});
  for_each_entry(Cpu{}, entries.shape(), [&](Index i, Index j) { entries(i, j) = balance.entry(i, j, entries(i, j)); });
  const Balancing<Wide<T>> balancing(entries);  // it permutes a reducible matrix to triangular blocks
  const Schur<Wide<T>> schur = schur_form(entries, false);
  const auto vectors = std::make_shared<HostMatrix<Wide<T>>>(schur.z * schur.eigenvectors());
  balancing.undo(*vectors);
  const auto vector = [vectors, values = schur.values(), exponents = balance.exponents](Index k) {
    const double side = is_complex<T> ? 0 : values[k].imag();
    const Index first = side < 0 ? k - 1 : k;
    Numbers x = vectors->block(0, first, vectors->rows(), 1).numbers();
    for (Index i = 0; i < vectors->rows() && side != 0; ++i)
      x[i].imag(std::copysign(1, side) * real((*vectors)(i, first + 1)));
    return scaled_back(std::move(x), exponents);
  };
  return {schur.values(), vector, nullptr, [entries] { return perturbed_values(entries, 0, 4 * epsilon<double>); }};
}

}  // namespace

double length_of(const Numbers& x) {
  SquareSum squares;
  for (const Number entry : x) squares.add(from_number(entry));
  return static_cast<double>(squares.root());
}

Numbers normalised(Numbers x) {
  const double norm = length_of(x);
  for (Number& entry : x) entry /= norm;
  return x;
}

template <class T> void write_dense(const Operator<T>& a, const Matrix<T>& target, Part part) {
  if (target.shape().size() == 0) return;
  const Index width = strip_width(a, std::min<Index>(target.cols(), 2048), entry_strip_bytes());
  const Vectors<T> strip({target.rows(), width}, block_rows_for(a, width));
  for (const Range columns : cuts(target.cols(), width, width)) {
    a.write_columns(Op::none, columns.begin, strip.columns(0, columns.size()));
    for (Index k = 0; k < strip.blocks(); ++k) {
      const Region whole{strip.rows_of(k), columns};
      for (const Piece<T>& piece : pieces(target, whole)) {
        if (part == Part::all || piece.index.row >= piece.index.col)
          submit({}, Copy<T>{}, cut(strip[k], whole, piece.region), piece.block);
      }
    }
    job().wait();  // or the temporaries of all strips would exist at once
  }
}

template <class T> Matrix<T> dense_form(const Operator<T>& a, Tiling tiling) {
  require_possible(a.shape(), sizeof(T));
  Matrix<T> target(a.shape(),
                   tiling != nullptr ? tiling(a.shape(), sizeof(T), {}) : square_tiling(a.shape(), sizeof(T)));
  write_dense(a, target);
  return target;
}

template <class T> Numbers diagonal_by_products(const Operator<T>& a, Index offset) {
  const Index length = a.diagonal_length(offset);
  require_room_for_numbers(length, "the diagonal");
  const Index width = strip_width(a, std::min<Index>(length, 1024), entry_strip_bytes());
  const Vectors<T> strip({a.rows(), width}, block_rows_for(a, width));
  Numbers entries;
  for (const Range run : cuts(length, width, width)) {
    const Vectors<T> columns = strip.columns(0, run.size());
    a.write_columns(Op::none, run.begin + std::max<Index>(offset, 0), columns);
    const Numbers part = diagonal_of(as_matrix(columns), std::min<Index>(offset, 0) - run.begin);
    entries.insert(entries.end(), part.begin(), part.end());
  }
  return entries;
}

template <class T> std::optional<Numbers> diagonal_of_part(const Operator<T>& a, Index offset) {
  if (a.diagonal_length(offset) == 0) return Numbers();
  std::optional<Numbers> entries = a.diagonal(offset);
  if (!entries && a.diagonal_length(offset) <= tuning().exact_diagonal_order) entries = diagonal_by_products(a, offset);
  return entries;
}

template <class T> std::optional<Number> trace_of_part(const Operator<T>& a) {
  if (const auto sum = a.trace(); sum || a.rows() > tuning().exact_diagonal_order) return sum;
  const Numbers entries = diagonal_by_products(a, 0);
  return std::accumulate(entries.begin(), entries.end(), Number());
}

template <class T> Eigensystem<T> by_eigh(const Operator<T>& a) {
  const Matrix<T> entries = dense_form(a, eigh_tiling);
  require_finite_product(norms_of(entries));
  return eigensystem_from(eigh_in_place(entries, {}, RefineWhen::graded), entries);
}

template <class T> std::optional<Eigensystem<T>> eigensystem_by_rule(const Operator<T>& a) {
  if (!a.is_square()) return std::nullopt;
  if (!a.traits().is_diagonal && a.rows() > 0) return a.eigensystem();
  const auto unit = [n = a.rows()](Index k) {
    Numbers x(n);
    x[k] = 1;
    return x;
  };
  return Eigensystem<T>{diagonal_of_part(a, 0).value_or(Numbers()), unit,
                        [n = a.rows()] { return scalar_operator<T>(n, 1); }};
}

template <class T> std::optional<Eigensystem<T>> eigensystem_of_part(const Operator<T>& a) {
  if (auto system = eigensystem_by_rule(a); system || !a.is_square()) return system;
  if (a.is_hermitian()) return a.rows() <= tuning().dense_eigh_order ? std::optional(by_eigh(a)) : std::nullopt;
  if (a.rows() > tuning().dense_schur_order || !fits({2 * a.shape().size() * Index{sizeof(T)}})) return std::nullopt;
  return by_schur_form(a);
}

#define INSTANTIATE(T)                                                            \
  template Eigensystem<T> by_eigh(const Operator<T>&);                            \
  template void write_dense(const Operator<T>&, const Matrix<T>&, Part);          \
  template Matrix<T> dense_form(const Operator<T>&, Tiling);                      \
  template Numbers diagonal_by_products(const Operator<T>&, Index);               \
  template std::optional<Numbers> diagonal_of_part(const Operator<T>&, Index);    \
  template std::optional<Number> trace_of_part(const Operator<T>&);               \
  template std::optional<Eigensystem<T>> eigensystem_by_rule(const Operator<T>&); \
  template std::optional<Eigensystem<T>> eigensystem_of_part(const Operator<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

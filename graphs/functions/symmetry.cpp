#include "graphs/functions/symmetry.hpp"

#include "graphs/base/hermitian.hpp"
#include "graphs/functions/square_matrices.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/operators/sparse.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

double magnification(const MatrixFunction& f) { return std::max(std::abs(f.exponent), 1.0); }

/// What a difference between the triangles is compared with. The relative error of an exponential is the absolute one
/// of its argument.
long double scale_of_gaps(const MatrixFunction& f, long double norm) {
  constexpr long double tolerated_norm = 16;
  return f.kind == MatrixFunction::Kind::exp ? std::min(norm, tolerated_norm) : norm / magnification(f);
}

/// Whether it can turn a difference of a few rounding errors into many, relative to the whole result.
bool magnifies_asymmetry(const MatrixFunction& f) { return f.kind == MatrixFunction::Kind::log || f.is_high_power(); }

template <class T> bool stays_hermitian(const MatrixFunction& f, const Csr<T>& a) {
  SquareSum squares;
  a.for_each_entry([&](Index i, Index j, T entry) { squares.add(widen(i == j ? T{} : entry)); });
  return a.is_nearly_hermitian(scale_of_gaps(f, squares.root()));
}

}  // namespace

template <class T> bool stays_hermitian(const MatrixFunction& f, const Matrix<T>& a) {
  if (f.floor) return true;
  const SymmetryNorms whole = symmetry_norms_of(a);
  if (whole.gaps.largest == 0) return true;
  // Where the general route takes long, it is taken only if the asymmetry would show in the norm of the result.
  const bool is_strict = f.is_by_squaring() || a.rows() <= tuning().quick_schur_order;
  if (!is_strict && !magnifies_asymmetry(f)) return true;
  const Matrix<T> rest = copy_as<T>(a);
  is_strict ? clear_diagonal(rest) : shift(rest, -1);
  const SymmetryNorms found = symmetry_norms_of(rest);
  return is_nearly_hermitian<T>(whole.gaps.squares.root(), scale_of_gaps(f, found.entries.squares.root())) &&
         (!is_strict || kind_of_entries(rest, found) != Kind::general);
}

template <class T> bool stays_hermitian(const MatrixFunction& f, const Operator<T>& a) {
  // For a Krylov method, the test could take longer than the products.
  if (f.floor || (a.rows() > tuning().dense_eigh_order && !magnifies_asymmetry(f))) return true;
  if (const Matrix<T>* const entries = stored_entries(a)) return !a.is_hermitian() || stays_hermitian(f, *entries);
  if (const Csr<T>* const entries = sparse_entries(a)) return !a.is_hermitian() || stays_hermitian(f, *entries);
  return std::ranges::all_of(a.parts(), [&](const OperatorPtr<T>& part) { return stays_hermitian(f, *part); });
}

#define INSTANTIATE(T)                                                    \
  template bool stays_hermitian(const MatrixFunction&, const Matrix<T>&); \
  template bool stays_hermitian(const MatrixFunction&, const Operator<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

// Solves with triangular factors that the caller has kept, as LAPACK's trtrs, potrs and getrs do.
#pragma once

#include "graphs/base/conditioning.hpp"
#include "graphs/base/diagonal.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/probes.hpp"
#include "graphs/blas/triangular.hpp"
#include "graphs/lu/lu.hpp"

namespace starla::core {

/// A solve with some triangles of one matrix in turn, and perhaps with row interchanges.
struct Substitutions {
  std::vector<Triangle> triangles;
  const std::vector<Index>* pivots = nullptr;
  Op op = Op::none;  ///< the interchanges come first, or for the adjoint are undone last

  double multiply_adds(Shape x) const { return volume(x.rows, x.rows, x.cols * std::ssize(triangles)) / 2; }

  /// Throws Singular for a zero on a diagonal that the solve would divide by. It waits.
  template <class T> void require_nonsingular(const Matrix<T>& a) const {
    if (std::ranges::all_of(triangles, [](Triangle triangle) { return triangle.diag == Diag::unit; })) return;
    const Numbers diagonal = diagonal_of(a);
    const auto zero = std::ranges::find(diagonal, 0.0);
    if (zero != diagonal.end()) throw Singular::at_pivot(zero - diagonal.begin(), true);
  }

  template <class T> void solve(const Matrix<T>& a, const Matrix<T>& x, Math math) const {
    if (pivots != nullptr) return getrs(op, a, row_sources(*pivots, op), x, x, math);
    for (const Triangle triangle : triangles) trsm(Side::left, triangle, a, x, math);
  }

  /// Multiplies X by what solve() divides it by.
  template <class T> void undo(const Matrix<T>& a, const Matrix<T>& x) const {
    const auto interchange = [&](Op side) {
      if (pivots != nullptr && op == side) permute_rows(row_sources(*pivots, opposite(op)), x, x);
    };
    interchange(Op::adjoint);
    for (auto triangle = triangles.rbegin(); triangle != triangles.rend(); ++triangle)
      trmm(Side::left, *triangle, a, x);
    interchange(Op::none);
  }
};

/// Keeps a copy of B, to judge the solution that takes its place.
template <class T> class SubstitutionCheck {
 public:
  explicit SubstitutionCheck(const Matrix<T>& b) : b_(copy_of(b)) {}

  /// ‖B − (the product of the triangles)·X‖ over n·ε, ‖X‖ and bounds on the triangles' norms.
  double of(const Substitutions& steps, const Matrix<T>& a, long double a_norm, const Matrix<T>& x) const {
    const Matrix<T> product = copy_of(x);
    steps.undo(a, product);
    add({1, -1}, b_, product);
    long double bound = growth<T>(a.rows()) * epsilon<T> * norms_of(x).squares.root();
    for (const Triangle triangle : steps.triangles) {
      // The norm of the packed factors says nothing of L, so L counts with its unit diagonal alone.
      const bool is_l = steps.pivots != nullptr && triangle.diag == Diag::unit;
      bound *= (is_l ? 0 : a_norm) + (triangle.diag == Diag::unit ? std::sqrt(a.rows()) : 0);
    }
    const long double error = norms_of(product).squares.root();
    return error == 0 ? 0 : static_cast<double>(error / bound);
  }

 private:
  static Matrix<T> copy_of(const Matrix<T>& x) {
    Matrix<T> twin(x.shape(), x.tile_size());
    copy(x, twin);
    return twin;
  }

  Matrix<T> b_;
};

}  // namespace starla::core

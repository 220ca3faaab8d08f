// Solves with triangular factors that the caller has kept, as LAPACK's trtrs, potrs and getrs do.
#pragma once

#include "graphs/base/conditioning.hpp"
#include "graphs/base/diagonal.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/row_check.hpp"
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

  template <class T> void solve(const Matrix<T>& a, const Matrix<T>& x) const {
    if (pivots != nullptr) return getrs(op, a, row_sources(*pivots, op), x, x);
    for (const Triangle triangle : triangles) trsm(Side::left, triangle, a, x);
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
  explicit SubstitutionCheck(const Matrix<T>& b) : b_(copy_as<T>(b)) {}

  /// ‖B − (the product of the triangles)·X‖ over n·ε, ‖X‖ and bounds on the triangles' norms, or the ratio of the
  /// worst row if that is larger.
  double of(const Substitutions& steps, const Matrix<T>& a, long double a_norm, const Matrix<T>& x) const {
    const Matrix<T> product = copy_as<T>(x);
    steps.undo(a, product);
    add({1, -1}, b_, product);
    long double bound = growth<T>(a.rows()) * epsilon<T> * norms_of(x).squares.root();
    for (const Triangle triangle : steps.triangles) {
      // The norm of the packed factors says nothing of L, so L counts with its unit diagonal alone, unless pivots of
      // scaled rows have given it entries over 1.
      const bool is_l = steps.pivots != nullptr && triangle.diag == Diag::unit;
      const long double unit = triangle.diag == Diag::unit ? std::sqrt(a.rows()) : 0;
      bound *= is_l ? std::max(unit, norm_of_l(a) / unit) : a_norm + unit;
    }
    const long double error = norms_of(product).squares.root();
    return worse_ratio(error == 0 ? 0 : static_cast<double>(error / bound), of_rows(steps, a, a_norm, x));
  }

 private:
  static long double norm_of_l(const Matrix<T>& a) {
    return probed_norm(multiply(a, {.part = Part::unit_lower}, 1, random_probes<T>(a.cols(), a.tile_size(), 0)));
  }
  static ProbedFactor<T> as_factor(Triangle triangle, const Matrix<T>& a, long double a_norm) {
    const bool is_lower = triangle.uplo == Uplo::lower;
    if (triangle.diag == Diag::non_unit)
      return {a, {triangle.op, is_lower ? Part::lower : Part::upper}, reciprocal_scale(a_norm)};
    if (is_lower) return {a, {triangle.op, Part::unit_lower}};
    return {copy_as<T>(a, nullptr, Op::adjoint), {opposite(triangle.op), Part::unit_lower}};
  }
  double of_rows(const Substitutions& steps, const Matrix<T>& a, long double a_norm, const Matrix<T>& x) const {
    const double b_scale = reciprocal_scale(norms_of(b_).squares.root());
    const Probes<T> weights = weighted_probes<T>(column_weights(b_, b_scale), b_.tile_size(), 0);
    const Probes<T> sums = multiply(b_, {}, b_scale, weights);
    std::vector<ProbedFactor<T>> factors{{copy_as<T>(x), {}, b_scale}};
    // The interchanges lie between the triangles and B, or for the adjoint between them and X.
    if (steps.pivots != nullptr && steps.op == Op::none)
      permute_rows(row_sources(*steps.pivots, Op::none), sums, sums);
    else if (steps.pivots != nullptr)
      permute_rows(row_sources(*steps.pivots, Op::none), x, factors[0].matrix);
    for (auto triangle = steps.triangles.rbegin(); triangle != steps.triangles.rend(); ++triangle) {
      factors.push_back(as_factor(*triangle, a, a_norm));
      factors[0].scale /= factors.back().scale;
    }
    return rowwise_ratio(factors, weights, sums, 1);
  }

  Matrix<T> b_;
};

}  // namespace starla::core

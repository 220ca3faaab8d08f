#include "graphs/svd/gram_levels.hpp"

#include "graphs/base/diagonal.hpp"
#include "graphs/base/equilibration.hpp"
#include "graphs/base/scaling.hpp"
#include "graphs/base/temporaries.hpp"
#include "graphs/base/vectors.hpp"
#include "graphs/blas/herk.hpp"
#include "graphs/cholesky/cholesky.hpp"
#include "graphs/eigh/columns.hpp"
#include "graphs/eigh/eigh.hpp"
#include "graphs/qr/qr.hpp"
#include "graphs/svd/small_svd.hpp"
#include "tasks/scopes.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

struct LevelGoal {
  Index count;  ///< of the triplets
  bool wants_vectors;
  double precision;         ///< of the data
  long double largest = 0;  ///< σ₁ of the whole matrix, or 0 on the first level
};

/// It may hold more triplets than were wanted.
template <class W> struct GramLevel {
  /// For an A that is not wide.
  GramLevel(const Matrix<W>& a, LevelGoal goal) {
    if (goal.largest > 0 && a.cols() < tuning().least_gram_levels_order) {
      solve_on_host(a);
      return;
    }
    const Lengths estimates = find_right_vectors(a);
    if (goal.largest == 0) goal.largest = estimates.front();
    const Index resolved = count_resolved(estimates, goal);
    if (resolved >= goal.count) v = v.corner({v.rows(), goal.count});
    u = temporary_for_products<W>({a.rows(), v.cols()});
    gemm<W>({.beta = 0}, a, v, u);
    // The columns of A·V are so nearly orthogonal that one pass of Cholesky QR is enough.
    const bool is_regular = estimates[v.cols() - 1] > 0x1p-20 * estimates.front();
    const Matrix<W> r = is_regular ? cholesky_qr(goal.wants_vectors) : householder_qr(goal.wants_vectors);
    if (resolved < goal.count) resolve_rest(r, resolved, goal);
  }

  Matrix<W> u, v;
  Lengths values;

 private:
  void solve_on_host(const Matrix<W>& a) {
    const SmallSvd<W> svd(entries_of(a), a.cols());
    u = as_matrix(upload(svd.u, a.rows()));
    v = as_matrix(upload(svd.v, a.cols()));
    values = svd.values;
  }

  /// Gives the roots of the eigenvalues, in descending order.
  Lengths find_right_vectors(const Matrix<W>& a) {
    const Shape square{a.cols(), a.cols()};
    const Matrix<W> gram = Matrix<W>::temporary(square, std::max(eigh_tiling(square, sizeof(W), {}), skinny_width));
    lower_gram(-1, a, gram);  // the sign puts the largest values first
    LargestEigenpairs<W> pairs(gram, a.cols());
    v = pairs.vectors;
    for (long double& value : pairs.values) value = std::sqrt(std::max(-value, 0.0L));
    return std::move(pairs.values);
  }

  /// How many rows of R will have no entry beside the diagonal that exceeds a few rounding errors of σ₁.
  static Index count_resolved(const Lengths& estimates, const LevelGoal& goal) {
    constexpr double allowance = 8;
    const long double top = estimates.front();
    if (top * std::sqrt(epsilon<W>) <= allowance * goal.precision * goal.largest) return std::ssize(estimates);
    const long double least = top * std::min(top / goal.largest, 1.0L) / allowance;
    return std::ranges::count_if(estimates, [&](long double value) { return value >= least; });
  }

  /// These two factor U in place, and give R, whose diagonal becomes the values.
  Matrix<W> cholesky_qr(bool wants_q) {
    const Matrix<W> l = temporary_for_products<W>({u.cols(), u.cols()});
    lower_gram(1, u, l);
    potrf(l);
    const PendingDiagonal<W> diagonal(l);
    if (wants_q) trsm(Side::right, {.op = Op::adjoint}, l, u);
    fill_triangle(l, Part::lower);
    Matrix<W> r = temporary_copy<W>(l, Op::adjoint);
    values = magnitudes(diagonal.get());
    return r;
  }

  Matrix<W> householder_qr(bool wants_q) {
    const Matrix<W> work = copy_as<W>(u, qr_tiling);
    const QrPlan plan(work.shape(), Op::none, work.tile_size(), sizeof(W), wants_q);
    const QrFactor<W> qr = geqrf(work, plan);
    u = {{work.rows(), wants_q ? work.cols() : 0}, work.tile_size()};
    if (wants_q) qr.q.ungqr(u);
    make_diagonal_real(u, qr.r);
    const Numbers diagonal = diagonal_of(qr.r);
    Scales signs;
    for (const Number entry : diagonal) signs.push_back(std::copysign(1.0, entry.real()));
    scale(Side::left, signs, qr.r, qr.r);
    if (wants_q) scale(Side::right, signs, u, u);
    values = magnitudes(diagonal);
    return qr.r;
  }

  void resolve_rest(const Matrix<W>& r, Index first, LevelGoal goal) {
    const Range rest{first, r.cols()};
    const Matrix<W> block = temporary_for_products<W>({rest.size(), rest.size()});
    copy_region(r, {rest, rest}, block);
    goal.count -= first;
    const GramLevel next(block, goal);
    values.resize(first);
    values.insert(values.end(), next.values.begin(), next.values.end());
    if (!goal.wants_vectors) return;
    for (const auto& [all, turn] : {std::tie(u, next.u), std::tie(v, next.v)}) {
      const Matrix<W> before = temporary_for_products<W>({all.rows(), rest.size()});
      const Matrix<W> after = temporary_for_products<W>({all.rows(), turn.cols()});
      copy_columns(all, rest, before);
      gemm<W>({.beta = 0}, before, turn, after);
      copy_columns(after, {0, after.cols()}, all, first);
    }
  }
};

}  // namespace

bool suits_gram_levels(Shape a, bool is_complex, bool wants_vectors) {
  const auto [order, length] = std::minmax(a.rows, a.cols);
  const Index largest = wants_vectors ? tuning().gram_levels_order : tuning().gram_levels_values_order;
  // Beside A and the factors, there are A and U in FP64, Householder's copies, and the eigensolver's matrices.
  const double bytes = volume(6 * length + 12 * order, order, is_complex ? 16 : 8);
  return order >= tuning().least_gram_levels_order && order <= largest && all_gpus() <= 1 &&
         bytes <= static_cast<double>(room_for_temporaries()) && fits({0, static_cast<Index>(bytes)});
}

template <class T>
std::vector<long double> svd_by_gram_levels(const Matrix<T>& a, long double norm, Index count,
                                            const Factors<T>* factors) {
  using W = Wide<T>;
  const int exponent = std::is_same_v<T, W> ? scale_into_range(a, norm) : 0;
  const Op op = op_to_make_tall(a.shape());
  const auto tall = [&] {
    if constexpr (std::is_same_v<T, W>) {
      if (op == Op::none) return a;
    }
    return temporary_copy<W>(a, op);
  };
  GramLevel<W> svd(tall(), {count, factors != nullptr, epsilon<T>});
  svd.values.resize(count);
  // Only rounding errors can have put two values out of order.
  for (Index k = 1; k < count; ++k) svd.values[k] = std::min(svd.values[k], svd.values[k - 1]);
  for (long double& value : svd.values) value = std::ldexp(value, -exponent);
  for (const Side side : {Side::left, Side::right}) {
    if (factors == nullptr) break;
    const Matrix<W>& vectors = side == Side::left ? svd.u : svd.v;
    copy(vectors.corner({vectors.rows(), count}), factors->of(side, op).matrix, factors->of(side, op).op);
  }
  return svd.values;
}

#define INSTANTIATE(T) \
  template std::vector<long double> svd_by_gram_levels(const Matrix<T>&, long double, Index, const Factors<T>*);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

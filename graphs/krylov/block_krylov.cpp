#include "graphs/krylov/block_krylov.hpp"

#include "graphs/base/orthonormal.hpp"
#include "graphs/svd/small_svd.hpp"
#include "tasks/job.hpp"

namespace starla::core {
namespace {

template <class T> class Bidiagonalisation {
 public:
  Bidiagonalisation(const Operator<T>& a, const TripletGoal& goal, const TripletStart<T>& start)
      : a_(a), goal_(goal), order_(std::min(a.rows(), a.cols())), block_(triplet_block(a.shape(), goal.count)) {
    most_ = std::min(std::max<Index>(3 * block_, 192), order_);
    const Index block_rows = block_rows_for(a, most_ + block_);
    require_room_for_temporaries(volume(a.rows() + a.cols(), most_ + 2 * block_, sizeof(T)), "the Krylov bases");
    // The shorter side starts, so that it is the one to run out of directions.
    op_ = a.rows() >= a.cols() ? Op::none : Op::adjoint;
    source_.vectors = {{order_, most_}, block_rows};
    target_.vectors = {{std::max(a.rows(), a.cols()), most_}, block_rows};
    fill_random(source_.next(block_), ~goal.seed);
    if (start.block.cols() > 0) add({1, epsilon<T> / std::sqrt(order_)}, start.block, source_.next(block_));
    orthonormalise_against(source_.all(), source_.next(block_));
    source_.size = newest_ = block_;
  }

  Triplets<T> run(Index passes, Index first_to_judge) {
    Triplets<T> result{.passes = passes};
    for (;; turn()) {
      const Vectors<T> product = times(a_, source_.all().columns(source_.size - newest_, newest_), {.op = op_});
      ++result.passes;
      // Once the source spans its space, the projection is all of A.
      if (source_.size == source_.vectors.rows()) {
        extend(product, basis_for(product));
        const SmallSvd<Wide<T>> svd(projection_, goal_.count);
        result.residuals.assign(goal_.count, unit(svd));
        result.unconverged = 0;
        return finish(svd, result);
      }
      const bool is_full = target_.size + newest_ > most_;
      const bool is_last = result.passes >= goal_.most_passes;
      if (!is_full && !is_last && result.passes < first_to_judge) {
        extend(product, basis_for(product));
        continue;
      }
      const SmallSvd<Wide<T>> svd(projection_, block_);  // while the workers form the product
      const double excess = judge(svd, product, result);
      if (result.unconverged == 0 || is_last) return finish(svd, result);
      if (predict_passes(excess, result.passes) > goal_.affordable_passes)
        return {.passes = result.passes, .has_given_up = true};
      if (is_full)
        restart(svd, product, basis_for(product));
      else
        extend(product, basis_for(product));
    }
  }

 private:
  using Small = HostMatrix<Wide<T>>;
  struct Basis {
    Vectors<T> vectors;
    Index size = 0;
    Vectors<T> all() const { return vectors.columns(0, size); }
    Vectors<T> next(Index count) const { return vectors.columns(size, count); }
  };

  /// What a product adds to the target. Noise under rounding gives it full rank, whatever that of A.
  Vectors<T> basis_for(const Vectors<T>& product) {
    const Norms entries = norms_of(product);
    require_finite_product(entries);
    Vectors<T> added = product.another(std::min(product.cols(), product.rows() - target_.size));
    const double scale = unit_scale<T>(entries.squares.root());
    const double usual = static_cast<double>(entries.squares.root() * scale) / std::sqrt(product.shape().size());
    fill_random(added, goal_.seed + 1, std::exchange(drawn_, drawn_ + added.cols()));
    add({scale, usual > 0 ? epsilon<T> * usual : 1}, product.columns(0, added.cols()), added);
    orthonormalise_against(target_.all(), added);
    return added;
  }

  void append(const Vectors<T>& added) {
    copy(added, target_.next(added.cols()));
    target_.size += newest_ = added.cols();
  }

  void extend(const Vectors<T>& product, const Vectors<T>& added) {
    append(added);
    projection_ = projection_.block(0, 0, target_.size, source_.size);
    projection_.paste(0, source_.size - product.cols(), gram(target_.all(), product).view());
  }

  void turn() {
    std::swap(source_, target_);
    op_ = opposite(op_);
    projection_ = projection_.adjoint();
  }

  /// The share of the newest block in the first Ritz vectors of the source.
  Small newest_weights(const SmallSvd<Wide<T>>& svd, Index count) const {
    return svd.v.block(source_.size - newest_, 0, newest_, count);
  }

  /// Keeps the best triplets, and the block that their residuals lie in.
  void restart(const SmallSvd<Wide<T>>& svd, const Vectors<T>& product, const Vectors<T>& added) {
    projection_ = Small({block_ + added.cols(), block_});
    for (Index k = 0; k < block_; ++k) projection_(k, k) = static_cast<double>(svd.values[k]);
    projection_.paste(block_, 0, (gram(added, product) * newest_weights(svd, block_)).view());
    rotate(target_.all(), svd.u);
    rotate(source_.all(), svd.v);
    source_.size = target_.size = block_;
    append(added);
  }

  long double unit(const SmallSvd<Wide<T>>& svd) const { return epsilon<T> * std::max(svd.values[0], goal_.offset); }

  /// How many more it takes if the worst residual goes on falling as it has since it was first judged.
  double predict_passes(double excess, Index passes) {
    if (first_judged_.second == 0) first_judged_ = {excess, passes};
    const auto since = static_cast<double>(passes - first_judged_.second);
    return since < 2 ? 0 : since * std::log(excess) / std::max(std::log(first_judged_.first / excess), 1e-3);
  }

  /// Gives the largest residual over its bound. A residual also counts as converged where it is at rounding level and
  /// has stopped falling.
  double judge(const SmallSvd<Wide<T>>& svd, const Vectors<T>& product, Triplets<T>& result) const {
    const double scale = unit_scale<T>(svd.values[0]);
    const Vectors<T> errors = product.another(goal_.count);
    multiply({.alpha = scale}, product, newest_weights(svd, goal_.count), errors);
    project_out(target_.all(), errors);
    const Numbers squares = column_dots(errors, errors);
    const long double least = unit(svd);
    const long double rounding = 4 * least * std::sqrt(std::max(a_.rows(), a_.cols()));
    const std::vector<long double> before = std::exchange(result.residuals, {});
    result.unconverged = 0;
    long double excess = 1;
    for (Index k = 0; k < goal_.count; ++k) {
      if (!std::isfinite(squares[k].real())) throw NumericalError("a product with the operator is not finite");
      const long double residual = std::max<long double>(std::sqrt(squares[k].real()) / scale, least);
      result.residuals.push_back(residual);
      const bool has_stalled = !before.empty() && residual <= rounding && residual > before[k] / 2;
      const long double bound = std::max(goal_.tolerance * svd.values[k], 2 * least);
      if (residual <= bound || has_stalled) continue;
      ++result.unconverged;
      excess = std::max(excess, residual / bound);
    }
    return static_cast<double>(excess);
  }

  Triplets<T> finish(const SmallSvd<Wide<T>>& svd, Triplets<T> result) const {
    const auto combined = [&](const Basis& basis, const Small& weights) {
      Vectors<T> vectors = basis.vectors.another(goal_.count);
      multiply({}, basis.all(), weights.block(0, 0, basis.size, goal_.count), vectors);
      return vectors;
    };
    result.values.assign(svd.values.begin(), svd.values.begin() + goal_.count);
    result.u = combined(target_, svd.u);
    result.v = combined(source_, svd.v);
    if (op_ == Op::adjoint) std::swap(result.u, result.v);
    return result;
  }

  const Operator<T>& a_;
  const TripletGoal& goal_;
  Index order_, block_, most_ = 0, newest_ = 0, drawn_ = 0;
  std::pair<double, Index> first_judged_;  ///< the excess, and the pass
  Op op_ = Op::none;
  Basis source_, target_;
  Small projection_;  ///< targetᴴ·op(A)·source
};

}  // namespace

Index triplet_block(Shape a, Index count) {
  const Index order = std::min(a.rows, a.cols), block = count + std::clamp<Index>(count, 24, 128);
  return order <= std::max<Index>(2 * block, 128) ? order : block;  // one pass with all columns is exact
}

template <class T>
Triplets<T> largest_triplets(const Operator<T>& a, const TripletGoal& goal, const TripletStart<T>& start) {
  return Bidiagonalisation<T>(a, goal, start).run(start.passes, start.passes + (start.is_converged ? 2 : 5));
}

#define INSTANTIATE(T) \
  template Triplets<T> largest_triplets(const Operator<T>&, const TripletGoal&, const TripletStart<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

#include "codelets/blas/trsm.hpp"
#include "codelets/cholesky/potrf.hpp"
#include "codelets/elementwise/shift.hpp"
#include "codelets/operators/kernel_product.hpp"
#include "graphs/base/row_moments.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/operators/exact.hpp"
#include "tasks/scopes.hpp"
#include "tasks/sum.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

/// Up to `count` of the points, each as far as can be from those before. Of very many, only a sample is searched.
template <class R> HostMatrix<R> landmarks(const HostMatrix<R>& points, Index count) {
  HostMatrix<R> sample({std::min(points.rows(), 12 * count), points.cols()});
  for_each_entry(Cpu{}, sample.shape(),
                 [&](Index i, Index axis) { sample(i, axis) = points(i * points.rows() / sample.rows(), axis); });
  HostMatrix<R> chosen({count, points.cols()});
  std::vector<R> nearest(sample.rows(), std::numeric_limits<R>::infinity());
  std::vector<R> squares(sample.rows());
  for (Index k = 0; k < count; ++k) {
    const Index farthest = std::max_element(nearest.begin(), nearest.end()) - nearest.begin();
    if (nearest[farthest] == 0) return chosen.block(0, 0, k, points.cols());
    std::fill(squares.begin(), squares.end(), 0);
    for (Index axis = 0; axis < points.cols(); ++axis) {
      const R at = chosen(k, axis) = sample(farthest, axis);
      for (Index i = 0; i < sample.rows(); ++i) squares[i] += abs_squared(sample(i, axis) - at);
    }
    for (Index i = 0; i < sample.rows(); ++i) nearest[i] = std::min(nearest[i], squares[i]);
  }
  return chosen;
}

Index kernel_block_rows(Index length) {
  const Index workers = parallel_tasks(2);
  const Index most = tuning().kernel_block;
  const Index blocks = std::max(ceil_div(length, most), std::clamp<Index>(length / ceil_div(most, 16), 1, workers));
  return round_up(ceil_div(std::max<Index>(length, 1), blocks), 64);
}

template <class T> class Kernel final : public Operator<T> {
 public:
  using Points = HostMatrix<Real<T>>;

  Kernel(Covariance covariance, Points targets, const std::optional<Points>& sources, Shape shape)
      : Operator<T>({"kernel", shape, kernel_block_rows(std::max(shape.rows, shape.cols)),
                     sources ? Kind::general : Kind::semidefinite, false, true}),
        covariance_(covariance),
        points_(std::move(targets)),
        targets_(upload(points_, this->traits().block_rows)),
        sources_(sources ? upload(*sources, this->traits().block_rows) : targets_) {}

  std::optional<Numbers> diagonal(Index offset) const override {
    if (offset == 0 && this->is_hermitian()) return Numbers(this->rows(), 1);
    Numbers entries;
    for (const Range run : cuts(this->diagonal_length(offset), 256, 256)) {
      const Vectors<T> square({run.size(), run.size()}, run.size());
      fill(Op::none, {run.begin + std::max<Index>(-offset, 0), run.begin + std::max<Index>(offset, 0)}, square);
      const Numbers part = diagonal_of(as_matrix(square));
      entries.insert(entries.end(), part.begin(), part.end());
    }
    return entries;
  }

  void write_columns(Op op, Index first, const Vectors<T>& y) const override { fill(op, {0, first}, y); }

  /// Nyström's K(:, S)·K(S, S)⁻¹·K(S, :) over landmarks S, and what that leaves of the diagonal.
  void approximate(double weight, Approximation<T>& sum) const override {
    const Index rank = weight > 0 && this->is_hermitian() ? affordable_rank() : 0;
    if (rank == 0) return Operator<T>::approximate(weight, sum);
    const Points chosen = landmarks(points_, rank);
    const Tile<Real<T>> marks = upload(chosen, chosen.rows())[0];
    const Tile<T> corner({chosen.rows(), chosen.rows()}, 0);
    const Tile<DiagonalStatistics> pivots({1, 1}, 0);
    submit({}, KernelTile<T>{covariance_}, marks, marks, corner);
    submit({}, Shift<T>{4 * static_cast<double>(chosen.rows()) * epsilon<T>}, corner);
    submit({}, Potrf<T>{0}, corner, pivots);
    if (read_sum(std::vector{pivots}).first_failure != DiagonalStatistics::none)
      return Operator<T>::approximate(weight, sum);

    const Vectors<T> root({this->rows(), chosen.rows()}, targets_.block_rows());
    for (Index k = 0; k < root.blocks(); ++k) {
      submit({}, KernelTile<T>{covariance_}, targets_[k], marks, root[k]);
      submit({}, Trsm<T>{Side::right, {.op = Op::adjoint}}, corner, root[k]);
    }
    const Numbers explained = row_dots(root, root);
    for (Index k = 0; k < this->rows(); ++k) sum.diagonal[k] += weight * std::max(1 - explained[k].real(), 0.0);
    sum.roots.push_back(scaled(std::sqrt(weight), dense_operator(as_matrix(root), Kind::general)));
  }

  KernelPoints<Real<T>> points() const {
    return {covariance_, points_, this->is_hermitian() ? std::nullopt : std::optional(download(sources_))};
  }

 private:
  /// y := the block of op(K) at `origin`.
  void fill(Op op, Position origin, const Vectors<T>& y) const {
    const Vectors<Real<T>>& down = op == Op::none ? targets_ : sources_;
    const Vectors<Real<T>>& across = op == Op::none ? sources_ : targets_;
    for (Index k = 0; k < y.blocks(); ++k) {
      const Region whole = region_at({origin.row + y.rows_of(k).begin, origin.col}, y[k].shape());
      for (Index j = whole.cols.begin / across.block_rows(); j * across.block_rows() < whole.cols.end; ++j) {
        for (Index i = whole.rows.begin / down.block_rows(); i * down.block_rows() < whole.rows.end; ++i) {
          const Region part = whole & Region{down.rows_of(i), across.rows_of(j)};
          submit({}, KernelTile<T>{covariance_},
                 down[i].row_range(part.rows.begin % down.block_rows(), part.rows.size()),
                 across[j].row_range(part.cols.begin % across.block_rows(), part.cols.size()), cut(y[k], whole, part));
        }
      }
    }
  }

  /// Such that making the approximation costs about as much as a few products.
  Index affordable_rank() const {
    const Capacity& capacity = job().capacity();
    const Index each = capacity.gpus > 0 ? capacity.gpu_tile_memory() / 2 : capacity.host_memory / 4;
    const Index room =
        std::min(each, tuning().kernel_approximation_bytes) * std::max<Index>(capacity.gpus, 1) * job().ranks().count();
    Index rank = std::min({Index{1536}, this->rows() / 4, static_cast<Index>(4 * std::sqrt(this->rows())),
                           room / this->rows() / Index{sizeof(T)}});
    while (rank > 0 && !is_comfortable_task((targets_.block_rows() + rank) * rank * Index{sizeof(T)}))
      rank = rank * 3 / 4;
    return rank;
  }

  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    const bool plain = action.op == Op::none;
    for (Index j = 0; j < x.blocks(); ++j) {
      const KernelProduct<T> step{covariance_, {action.alpha, j == 0 ? action.beta : 1}};
      for (Index i = 0; i < y.blocks(); ++i)
        submit({}, step, (plain ? targets_ : sources_)[i], (plain ? sources_ : targets_)[j], x[j], y[i]);
    }
  }

  Covariance covariance_;
  Points points_;
  Vectors<Real<T>> targets_, sources_;
};

}  // namespace

template <class T>
OperatorPtr<T> kernel_operator(Covariance covariance, HostMatrix<Real<T>> targets,
                               std::optional<HostMatrix<Real<T>>> sources) {
  const Shape shape{targets.rows(), (sources ? *sources : targets).rows()};
  return std::make_shared<Kernel<T>>(covariance, std::move(targets), sources, shape);
}

template <class T> KernelPoints<Real<T>> points_of_kernel(const Operator<T>& kernel) {
  return dynamic_cast<const Kernel<T>&>(kernel).points();
}

#define INSTANTIATE(T)                                                 \
  template KernelPoints<Real<T>> points_of_kernel(const Operator<T>&); \
  template OperatorPtr<T> kernel_operator<T>(Covariance, HostMatrix<Real<T>>, std::optional<HostMatrix<Real<T>>>);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

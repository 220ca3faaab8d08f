#include "graphs/operators/dense.hpp"

#include "codelets/blas/gemm.hpp"
#include "codelets/blas/widening_gemm.hpp"
#include "codelets/elementwise/copy.hpp"
#include "graphs/operators/exact.hpp"
#include "tasks/scopes.hpp"
#include "tasks/submit.hpp"
#include "tasks/tile_cache.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

template <class Stored, class T = Arithmetic<Stored>> class Dense final : public Operator<T> {
 public:
  Dense(Matrix<Stored> a, Kind kind)
      : Operator<T>({"dense", a.shape(), a.tile_size(), kind, false, true}), a_(std::move(a)) {}

  std::optional<Numbers> diagonal(Index offset) const override {
    if constexpr (is_16_bit<Stored>)
      return std::nullopt;
    else
      return diagonal_of(a_, offset);
  }

  void write_columns(Op op, Index first, const Vectors<T>& y) const override {
    const TileCache cache(a_);
    for (Index k = 0; k < y.blocks(); ++k) {
      const Region whole{y.rows_of(k), {first, first + y.cols()}};
      for (const Piece<Stored>& piece : pieces(a_, whole.under(op)))
        submit({}, Copy<Stored, T>{{.op = op}}, piece.block, cut(y[k], whole, piece.region.under(op)));
    }
  }

  const Matrix<Stored>& entries() const { return a_; }
  void list_tiles(std::vector<Handle*>& tiles) const override {
    a_.for_each_index([&](Index i, Index j) { tiles.push_back(&a_(i, j).handle()); });
  }

 private:
  using Step = std::conditional_t<is_16_bit<Stored>, WideningGemm<Stored>, Gemm<T>>;

  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    const TileCache cache(a_);
    for (Index j = 0; j < x.blocks(); ++j) {
      const Step step{{.op_a = action.op, .alpha = action.alpha, .beta = j == 0 ? action.beta : 1}};
      for (Index i = 0; i < y.blocks(); ++i) submit({}, step, action.op == Op::none ? a_(i, j) : a_(j, i), x[j], y[i]);
    }
  }

  Matrix<Stored> a_;
};

}  // namespace

template <class T> OperatorPtr<Arithmetic<T>> dense_operator(Matrix<T> a, Kind kind) {
  return std::make_shared<Dense<T>>(std::move(a), kind);
}

template <class T> const Matrix<T>* stored_entries(const Operator<T>& a) {
  const auto* const dense = dynamic_cast<const Dense<T>*>(&a);
  return dense != nullptr ? &dense->entries() : nullptr;
}

Index operator_tiling(Shape shape, Index element_bytes, std::optional<Index> given) {
  const FootprintOf footprint = [=](Index tile) {
    return Footprint{(std::min(tile, shape.rows) + 2) * (std::min(tile, shape.cols) + 2) * element_bytes};
  };
  const Index longest = std::max({shape.rows, shape.cols, Index{1}});
  const Index workers = parallel_tasks(2);
  const auto tile = [&](Index count) { return round_up(ceil_div(longest, count), 64); };
  Index count = std::clamp<Index>(longest / tuning().operator_tile, 1, workers);
  while (tile(count) > 64 && !is_comfortable_task(footprint(tile(count)).task_bytes)) {
    count += count / 4 + 1;
  }
  return checked_tile(shape, element_bytes, given.value_or(tile(count)), footprint);
}

#define INSTANTIATE(T) template OperatorPtr<Arithmetic<T>> dense_operator(Matrix<T>, Kind);
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)
#undef INSTANTIATE
#define INSTANTIATE(T) template const Matrix<T>* stored_entries(const Operator<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

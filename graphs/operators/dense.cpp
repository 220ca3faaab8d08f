#include "graphs/operators/dense.hpp"

#include "codelets/gemm.hpp"
#include "graphs/streaming.hpp"
#include "tasks/submit.hpp"

namespace starla::core {
namespace {

template <class T> class Dense final : public Operator<T> {
 public:
  Dense(Matrix<T> a, bool hermitian) : Operator<T>({a.shape(), a.tile_size(), hermitian}), a_(std::move(a)) {}

  void list_tiles(std::vector<Handle*>& tiles) const override {
    a_.for_each_index([&](Index i, Index j) { tiles.push_back(&a_(i, j).handle()); });
  }

 private:
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    stream_if_larger_than_gpu(a_.bytes(), a_.tile_bytes());
    for (Index j = 0; j < x.blocks(); ++j) {
      const Gemm<T> step{
          {.op_a = action.op, .alpha = action.alpha, .beta = j == 0 ? action.beta : 1, .math = action.math}};
      for (Index i = 0; i < y.blocks(); ++i) submit({}, step, action.op == Op::none ? a_(i, j) : a_(j, i), x[j], y[i]);
    }
  }

  Matrix<T> a_;
};

}  // namespace

template <class T> OperatorPtr<T> dense_operator(Matrix<T> a, bool hermitian) {
  return std::make_shared<Dense<T>>(std::move(a), hermitian);
}

Index operator_tiling(Shape shape, Index element_bytes, std::optional<Index> given) {
  const FootprintOf footprint = [=](Index tile) {
    return Footprint{(std::min(tile, shape.rows) + 2) * (std::min(tile, shape.cols) + 2) * element_bytes};
  };
  const Capacity& capacity = runtime().capacity();
  const Index longest = std::max({shape.rows, shape.cols, Index{1}});
  const Index workers = (capacity.gpus > 0 ? capacity.gpus : 2 * capacity.cpus) * runtime().ranks().count();
  const auto tile = [&](Index count) { return round_up(ceil_div(longest, count), 64); };
  Index count = std::clamp<Index>(longest / (capacity.gpus > 0 ? 4096 : 512), 1, workers);
  while (tile(count) > 64 && !is_comfortable_task(footprint(tile(count)).task_bytes)) {
    count += count / 4 + 1;
  }
  return checked_tile(shape, element_bytes, given.value_or(tile(count)), footprint);
}

#define INSTANTIATE(T) template OperatorPtr<T> dense_operator(Matrix<T>, bool);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

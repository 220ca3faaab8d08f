#include "graphs/operators/algebra.hpp"

namespace starla::core {
namespace {

template <class T> Shape stacked_shape(const Operators<T>& blocks) {
  Shape shape{0, blocks.front()->cols()};
  for (const OperatorPtr<T>& block : blocks) shape.rows += block->rows();
  return shape;
}

template <class T> class Stack final : public Operator<T> {
 public:
  explicit Stack(const Operators<T>& blocks) : Operator<T>({"stack", stacked_shape(blocks)}, blocks) {}

 private:
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    Action step = action;
    Index top = 0;
    for (const OperatorPtr<T>& block : this->parts()) {
      if (action.op == Op::none) {
        add(action.blend(), times(*block, x, action.step()), {0, block->rows()}, y, top);
      } else {
        const Vectors<T> part({block->rows(), x.cols()}, x.block_rows());
        add({}, x, {top, top + block->rows()}, part, 0);
        block->apply(step, part, y);
        step.beta = 1;
      }
      top += block->rows();
    }
  }
};

}  // namespace

template <class T> OperatorPtr<T> vstack(const Operators<T>& blocks) {
  return blocks.size() == 1 ? blocks.front() : std::make_shared<Stack<T>>(blocks);
}

#define INSTANTIATE(T) template OperatorPtr<T> vstack(const Operators<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

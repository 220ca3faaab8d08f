#include "graphs/operators/algebra.hpp"

namespace starla::core {
namespace {

template <class T> class Window final : public Operator<T> {
 public:
  Window(const OperatorPtr<T>& a, Index offset, Index length)
      : Operator<T>({"window", {length, length}, a->traits().block_rows}, {a}),
        origin_{std::max<Index>(-offset, 0), std::max<Index>(offset, 0)} {}

 private:
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    const Operator<T>& a = *this->parts().front();
    const auto [rows, cols] = region_at(origin_, this->shape()).under(action.op);
    const Vectors<T> padded({a.shape().under(action.op).cols, x.cols()}, x.block_rows());
    clear(padded);
    add({}, x, {0, x.rows()}, padded, cols.begin);
    add(action.blend(), times(a, padded, {action.op, 1, 0, action.math, action.x_is_signs}), rows, y, 0);
  }

  Position origin_;
};

}  // namespace

template <class T> OperatorPtr<T> window(const OperatorPtr<T>& a, Index offset) {
  return offset == 0 && a->is_square() ? a : std::make_shared<Window<T>>(a, offset, a->diagonal_length(offset));
}

#define INSTANTIATE(T) template OperatorPtr<T> window(const OperatorPtr<T>&, Index);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

#include "graphs/operators/algebra.hpp"

namespace starla::core {
namespace {

template <class T> class Window final : public Operator<T> {
 public:
  Window(const OperatorPtr<T>& a, Region region)
      : Operator<T>(
            {"window", region.shape(), a->traits().block_rows, is_principal(region) ? a->kind() : Kind::general}, {a}),
        region_(region) {}

  Region region() const { return region_; }
  void write_columns(Op op, Index first, const Vectors<T>& y) const override {
    const Operator<T>& a = *this->parts().front();
    const auto [rows, cols] = region_.under(op);
    if (y.shape().size() == 0) return;
    if (rows.size() == a.shape().under(op).rows) return a.write_columns(op, cols.begin + first, y);
    const Vectors<T> whole({a.shape().under(op).rows, y.cols()}, y.block_rows());
    a.write_columns(op, cols.begin + first, whole);
    add({}, whole, rows, y, 0);
  }
  std::optional<Numbers> diagonal(Index offset) const override {
    const Position start{region_.rows.begin + std::max<Index>(-offset, 0),
                         region_.cols.begin + std::max<Index>(offset, 0)};
    const std::optional<Numbers> whole = this->parts().front()->diagonal(start.col - start.row);
    if (!whole) return std::nullopt;
    const auto first = whole->begin() + std::min(start.row, start.col);
    return Numbers(first, first + this->diagonal_length(offset));
  }

 private:
  static bool is_principal(Region region) {
    return region.rows.begin == region.cols.begin && region.rows.end == region.cols.end;
  }
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    const Operator<T>& a = *this->parts().front();
    const auto [rows, cols] = region_.under(action.op);
    const Vectors<T> padded({a.shape().under(action.op).cols, x.cols()}, x.block_rows());
    clear(padded);
    add({}, x, {0, x.rows()}, padded, cols.begin);
    add(action.blend(), times(a, padded, action.step()), rows, y, 0);
  }

  Region region_;
};

}  // namespace

template <class T> OperatorPtr<T> slice(const OperatorPtr<T>& a, Region region) {
  return region.shape() == a->shape() ? a : std::make_shared<Window<T>>(a, region);
}

template <class T> Region region_of_slice(const Operator<T>& slice) {
  return dynamic_cast<const Window<T>&>(slice).region();
}

#define INSTANTIATE(T)                                 \
  template Region region_of_slice(const Operator<T>&); \
  template OperatorPtr<T> slice(const OperatorPtr<T>&, Region);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

#include "codelets/elementwise/scale.hpp"
#include "graphs/operators/algebra.hpp"
#include "tasks/submit.hpp"

namespace starla::core {
namespace {

Kind kind_of(const Numbers& entries) {
  Kind kind = Kind::definite;
  for (const Number entry : entries) kind = std::min(kind, scaled_kind(entry, Kind::definite));
  return kind;
}

template <class T> class Diagonal final : public Operator<T> {
 public:
  Diagonal(Numbers entries, Index order, Kind kind)
      : Operator<T>({"diagonal", {order, order}, 0, kind, true}), entries_(std::move(entries)) {}

  std::optional<Numbers> diagonal(Index offset) const override {
    return offset == 0 ? entries_ : Numbers(this->diagonal_length(offset));
  }
  std::optional<Interval> spectrum() const override {
    if (entries_.empty()) return std::nullopt;
    const auto [low, high] = std::ranges::minmax(entries_, {}, [](Number entry) { return entry.real(); });
    return Interval{low.real(), high.real()};
  }

 private:
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    if (column_.blocks() == 0 || !column_.has_blocks_of(y.block_rows()))
      column_ = upload(HostMatrix<T>::column_of(entries_), y.block_rows());
    for (Index k = 0; k < y.blocks(); ++k)
      submit({}, Scale<T>{Side::left, action.op, action.blend()}, column_[k], x[k], y[k]);
  }

  Numbers entries_;
  mutable Vectors<T> column_;  ///< in the blocks of the last product
};

}  // namespace

template <class T> OperatorPtr<T> diagonal_operator(Numbers entries) {
  const Index order = std::ssize(entries);
  const Kind kind = kind_of(entries);
  return std::make_shared<Diagonal<T>>(std::move(entries), order, kind);
}

#define INSTANTIATE(T) template OperatorPtr<T> diagonal_operator(Numbers);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

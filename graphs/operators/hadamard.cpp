#include "codelets/elementwise/hadamard.hpp"

#include "codelets/blas/gemm.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/exact.hpp"
#include "tasks/submit.hpp"

namespace starla::core {
namespace {

std::optional<Numbers> entrywise_product(std::optional<Numbers> x, const std::optional<Numbers>& y) {
  if (!x || !y) return std::nullopt;
  std::ranges::transform(*x, *y, x->begin(), std::multiplies());
  return x;
}

/// It is what the lesser of its parts is, by Schur's product theorem.
template <class T> class EntrywiseProduct final : public Operator<T> {
 public:
  EntrywiseProduct(const OperatorPtr<T>& a, const OperatorPtr<T>& b)
      : Operator<T>({"hadamard", a->shape(), a->traits().block_rows, std::min(a->kind(), b->kind()), false,
                     a->traits().has_entries && b->traits().has_entries},
                    {a, b}) {}

  std::optional<Numbers> diagonal(Index offset) const override {
    return entrywise_product(this->parts()[0]->diagonal(offset), this->parts()[1]->diagonal(offset));
  }
  void write_columns(Op op, Index first, const Vectors<T>& y) const override { write(op, first, y, y.another()); }

 private:
  void write(Op op, Index first, const Vectors<T>& y, const Vectors<T>& spare) const {
    this->parts()[0]->write_columns(op, first, y);
    this->parts()[1]->write_columns(op, first, spare);
    for (Index k = 0; k < y.blocks(); ++k) submit({}, Hadamard<T>{}, spare[k], y[k]);
  }

  /// By strips of columns, so that the whole is never held.
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    const Index width = strip_width(*this, std::min<Index>(x.block_rows(), 1024));
    const Vectors<T> strip = y.another(std::min(width, x.rows()));
    const Vectors<T> spare = strip.another();
    for (const Range run : cuts(x.rows(), width, x.block_rows())) {
      const Vectors<T> columns = strip.columns(0, run.size());
      write(action.op, run.begin, columns, spare.columns(0, run.size()));
      const Tile<T> rows = x[run.begin / x.block_rows()].row_range(run.begin % x.block_rows(), run.size());
      const Gemm<T> step{{.alpha = action.alpha, .beta = run.begin == 0 ? action.beta : 1}};
      for (Index k = 0; k < y.blocks(); ++k) submit({}, step, columns[k], rows, y[k]);
    }
  }
};

}  // namespace

template <class T> OperatorPtr<T> hadamard(const OperatorPtr<T>& a, const OperatorPtr<T>& b) {
  if (a->traits().is_diagonal || b->traits().is_diagonal) {
    if (auto entries = entrywise_product(diagonal_of_part(*a, 0), diagonal_of_part(*b, 0)))
      return diagonal_operator<T>(std::move(*entries));
  }
  return std::make_shared<EntrywiseProduct<T>>(a, b);
}

#define INSTANTIATE(T) template OperatorPtr<T> hadamard(const OperatorPtr<T>&, const OperatorPtr<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

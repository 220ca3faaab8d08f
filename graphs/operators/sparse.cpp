#include "graphs/operators/sparse.hpp"

#include "graphs/operators/sparse_blocks.hpp"

namespace starla::core {
namespace {

/// Gershgorin's discs of a Hermitian matrix.
template <class T> Interval discs(const Csr<T>& a) {
  Interval all{INFINITY, -INFINITY};
  for (Index row = 0; row < a.shape.rows; ++row) {
    double centre = 0;
    double radius = 0;
    for (Index k = a.starts[row]; k < a.starts[row + 1]; ++k) {
      if (a.columns[k] == row)
        centre = real(a.values[k]);
      else
        radius += is_complex<T> ? std::hypot(real(a.values[k]), imag(a.values[k])) : std::abs(real(a.values[k]));
    }
    all = {std::min(all.low, centre - radius), std::max(all.high, centre + radius)};
  }
  return all;
}

template <class T> class Sparse final : public Operator<T> {
 public:
  Sparse(Csr<T> a, bool hermitian, Index block_rows)
      : Operator<T>({a.shape, block_rows, hermitian}), a_(std::move(a)), blocks_(a_, block_rows) {
    constexpr Index cheap_row = 100;
    if (hermitian && std::ssize(a_.values) <= cheap_row * a_.shape.rows) spectrum_ = discs(a_);
  }

  std::optional<Interval> spectrum() const override { return spectrum_; }
  void list_tiles(std::vector<Handle*>& tiles) const override { blocks_.list_tiles(tiles); }

 private:
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    multiply_shifted(action, 0, x, y);
  }
  void multiply_shifted(const Action& action, double shift, const Vectors<T>& x, const Vectors<T>& y) const override {
    // The adjoint gets rows of its own, since scattering into y would add in no fixed order.
    if (action.op == Op::adjoint && !adjoint_) adjoint_.emplace(a_.adjoint(), this->traits().block_rows);
    (action.op == Op::none ? blocks_ : *adjoint_).multiply(action.blend(), shift, x, y);
  }

  Csr<T> a_;
  SparseBlocks<T> blocks_;
  mutable std::optional<SparseBlocks<T>> adjoint_;
  std::optional<Interval> spectrum_;
};

}  // namespace

template <class T> OperatorPtr<T> sparse_operator(Csr<T> a, bool hermitian, std::optional<Index> block_rows) {
  const Index rows = block_rows ? *block_rows : sparse_block_rows(a);
  return std::make_shared<Sparse<T>>(std::move(a), hermitian, rows);
}

#define INSTANTIATE(T) template OperatorPtr<T> sparse_operator(Csr<T>, bool, std::optional<Index>);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

#include <bit>

#include "codelets/operators/circulant.hpp"
#include "codelets/operators/toeplitz_tile.hpp"
#include "graphs/operators/algebra.hpp"
#include "tasks/job.hpp"
#include "tasks/submit.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

/// The circulant matrix, of an order that is a power of two, whose leading block is the Toeplitz matrix.
struct Embedding {
  explicit Embedding(const Numbers& column)
      : order(static_cast<Index>(std::bit_ceil(2 * std::max<std::size_t>(column.size(), 1)))),
        fourier(order),
        spectrum({order, 1}) {
    for (Index k = 0; k < std::ssize(column); ++k) {
      spectrum(k) = from_number(column[k]) / static_cast<double>(order);
      if (k > 0) spectrum(order - k) = conj(spectrum(k));
    }
    fourier(Cpu{}, spectrum.view(), HostMatrix<Phasor>({order, 1}).view());
    if (!column.empty() && column.front().imag() != 0) return;
    kind = Kind::definite;
    for (Index k = 0; k < order; ++k) kind = std::min(kind, kind_above(spectrum(k).re));
  }

  Index order;
  Fourier fourier;
  HostMatrix<Phasor> spectrum;
  Kind kind = Kind::general;
};

template <class T> class Toeplitz final : public Operator<T> {
 public:
  Toeplitz(const Numbers& column, const Embedding& embedding, Index n)
      : Operator<T>({"toeplitz", {n, n}, std::max<Index>(n, 1), embedding.kind, false, true}),
        entries_(column),
        column_(upload(HostMatrix<T>::column_of(column), n)),
        fourier_(embedding.fourier),
        spectrum_(upload(embedding.spectrum, embedding.spectrum.rows())) {}

  std::optional<Numbers> diagonal(Index offset) const override {
    return Numbers(this->diagonal_length(offset), offset > 0 ? std::conj(entries_[offset]) : entries_[-offset]);
  }
  double product_cost() const override {
    const auto n = static_cast<double>(this->rows());
    return 2 * entry_cost * n * std::log2(n + 2);
  }
  void write_columns(Op op, Index first, const Vectors<T>& y) const override {
    for (Index k = 0; k < y.blocks(); ++k)
      submit({}, ToeplitzTile<T>{op, {y.rows_of(k).begin, first}}, column_[0], y[k]);
  }

 private:
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    const Index column_bytes = 2 * spectrum_.rows() * Index{sizeof(Phasor)};
    const Index most_bytes = tuning().toeplitz_bytes;
    const Index width = std::clamp<Index>(
        std::min(most_bytes, job().capacity().gpu_tile_memory() / 32 + (1 << 20)) / column_bytes, 1, x.cols());
    require_room({(width + 1) * column_bytes + 2 * x.shape().size() * Index{sizeof(T)}});
    const Tile<Phasor> work({spectrum_.rows(), 2 * width}, 0);
    for (const Range run : cuts(x.cols(), width, width)) {
      submit({}, Circulant<T>{fourier_, action.op, action.blend()}, spectrum_[0], x.columns(run.begin, run.size())[0],
             y.columns(run.begin, run.size())[0], work);
    }
  }

  Numbers entries_;
  Vectors<T> column_;
  Fourier fourier_;
  Vectors<Phasor> spectrum_;
};

}  // namespace

template <class T> OperatorPtr<T> toeplitz_operator(const Numbers& column) {
  require_room_for_numbers(8 * std::ssize(column), "the Toeplitz matrix's transform");
  return std::make_shared<Toeplitz<T>>(column, Embedding(column), std::ssize(column));
}

#define INSTANTIATE(T) template OperatorPtr<T> toeplitz_operator(const Numbers&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

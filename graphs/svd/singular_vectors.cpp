#include "graphs/svd/singular_vectors.hpp"

#include "codelets/elementwise/clear.hpp"
#include "codelets/elementwise/copy.hpp"
#include "codelets/elementwise/scale.hpp"
#include "graphs/band/band_to_bidiagonal.hpp"
#include "graphs/band/dense_to_band.hpp"
#include "graphs/base/vectors.hpp"
#include "graphs/dc/bidiagonal_svd.hpp"
#include "graphs/svd/scaling.hpp"
#include "tasks/runtime.hpp"

namespace starla::core {
namespace {

/// B = diag(left phases)·real·diag(right phases)ᴴ. A real B needs no phases.
template <class T> struct RealBidiagonal {
  RealBidiagonal(const std::vector<Tile<T>>& chunks, const SvdPlan& plan) : entries({plan.shape.cols, 2}) {
    const Index n = plan.shape.cols;
    const Tile<T> diagonals({2, n}, chunks[0].owner());
    for (const Range run : cuts(n, plan.chunk_columns, plan.chunk_columns)) {
      submit({}, Copy<T>{}, chunks[run.begin / plan.chunk_columns].block({2 * plan.narrow - 1, 0}, {2, run.size()}),
             diagonals.block({0, run.begin}, {2, run.size()}));
    }
    const HostMatrix<T> stored = download(diagonals);
    HostMatrix<T> units({n, 2});
    Number phase = 1;
    // Gives the entry's magnitude, and moves on to the phase of the next row or column.
    const auto take = [&](T entry) -> double {
      if (!is_complex<T>) return real(entry);
      const Number turned = as_number(entry) * phase;
      if (std::abs(turned) > 1e-290) phase = turned / std::abs(turned);
      return std::abs(as_number(entry));
    };
    for (Index k = 0; k < n; ++k) {
      if (k > 0) entries(k - 1, 1) = take(conj(stored(0, k)));
      units(k, 1) = from_number<T>(phase);
      entries(k, 0) = take(stored(1, k));
      units(k, 0) = from_number<T>(phase);
    }
    if (is_complex<T>) phases = upload(units, n)[0];
  }

  HostMatrix<double> entries;
  Tile<T> phases;
};

template <class T> class Transformer {
 public:
  Transformer(const Matrix<T>& a, const SvdPlan& plan)
      : plan_(plan), logs_(plan), bidiagonal_(reduce(a), plan), svd_(bidiagonal_.entries, plan.leaf_size) {}

  const std::vector<double>& values() const { return svd_.values(); }

  /// Panels of the bidiagonal's vectors go back through the chase, and then tiles through the sweeps.
  void write(Side side, const typename Factors<T>::Columns& target) const {
    const Matrix<T>& x = target.matrix;
    const Op op = target.op;
    const auto& logs = side == Side::left ? logs_.left : logs_.right;
    const Index n = plan_.shape.cols;
    x.for_each_index([&](Index i, Index j) {
      x(i, j).discard();
      if (region_of(x, {i, j}).under(op).rows.end <= n) return;
      submit({}, Clear<T>{}, x(i, j));
      if (plan_.streams_vectors) x(i, j).evict();
    });
    const std::vector<Range> runs = cuts(x.shape().under(op).cols, plan_.panel_width, plan_.panel_width);
    for (Index first = 0; first < std::ssize(runs); first += plan_.panels_at_once) {
      if (first > 0 || plan_.streams_vectors) runtime().catch_up();  // the panels before free their memory
      std::vector<Tile<T>> panels;
      for (Index k = first; k < std::min(first + plan_.panels_at_once, std::ssize(runs)); ++k)
        panels.push_back(panel(side, runs[k], owner_of_block(k)));
      logs.chase.apply(panels);
      for (Index k = 0; k < std::ssize(panels); ++k) {
        const Region whole{{0, n}, runs[first + k]};
        for (const Piece<T>& piece : pieces(x, whole.under(op))) {
          submit({}, Copy<T>{{.op = op}}, cut(panels[k], whole, piece.region.under(op)), piece.block);
          if (plan_.streams_vectors) piece.block.evict();
        }
      }
    }
    logs.sweeps.apply(op, x);
  }

 private:
  std::vector<Tile<T>> reduce(const Matrix<T>& a) {
    dense_to_band(a, plan_, &logs_);
    return band_to_bidiagonal(a, plan_, &logs_);
  }

  Tile<T> panel(Side side, Range cols, int owner) const {
    Tile<Real<T>> vectors({plan_.panel_height(), cols.size()}, owner);
    submit({}, Clear<Real<T>>{}, vectors);
    svd_.write_vectors(side, cols.begin, vectors);
    if constexpr (is_complex<T>) {
      Tile<T> turned(vectors.shape(), owner);
      const Tile<T> top = turned.row_range(0, plan_.shape.cols);
      submit({}, Copy<Real<T>, T>{}, vectors, turned);
      submit({}, Scale<T>{Side::left}, bidiagonal_.phases.block({0, side == Side::left ? 0 : 1}, {plan_.shape.cols, 1}),
             top, top);
      return turned;
    } else {
      return vectors;
    }
  }

  const SvdPlan& plan_;
  Logs<T> logs_;
  RealBidiagonal<T> bidiagonal_;
  BidiagonalSvd<Real<T>> svd_;
};

}  // namespace

template <class T>
std::vector<long double> singular_vectors(const Matrix<T>& a, long double norm, const SvdPlan& plan,
                                          const Factors<T>& factors) {
  if (plan.shape.cols == 0) return {};
  const int exponent = scale_into_range(a, norm);
  const Transformer<T> transformer(a, plan);
  for (const Side side : {Side::left, Side::right}) transformer.write(side, factors.of(side, plan.op));
  std::vector<long double> values;
  for (const long double value : transformer.values()) values.push_back(std::ldexp(value, -exponent));
  return values;
}

#define INSTANTIATE(T) \
  template std::vector<long double> singular_vectors(const Matrix<T>&, long double, const SvdPlan&, const Factors<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

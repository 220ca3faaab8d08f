#include "graphs/base/probes.hpp"

#include "codelets/blas/probe.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/norms.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {

template <class T> Probes<T> random_probes(Index rows, Index tile_size, std::uint64_t seed) {
  Probes<T> z({rows, probe_count}, tile_size);
  generate({.kind = Formula::Kind::normal, .shape = z.shape(), .seed = ~seed}, z);  // not the matrix's own stream
  return z;
}

template <class T> Probes<T> multiply(const Matrix<T>& a, Transfer how, double scale, const Probes<T>& x) {
  if (x.tile_size() != a.tile_size()) {
    const Probes<T> recut = Probes<T>::temporary(x.shape(), a.tile_size());
    copy(x, recut);
    return multiply(a, how, scale, recut);
  }
  Probes<T> y({a.shape().under(how.op).rows, x.cols()}, a.tile_size());
  const TileCache cache(a);
  a.for_each_index([&](Index i, Index j) {
    const auto add = [&](Op op, Part part) {
      for (Index c = 0; c < x.tile_cols(); ++c) {
        submit({}, Probe<T>{op, part, scale}, a(i, j), x(op == Op::none ? j : i, c), y(op == Op::none ? i : j, c));
      }
    };
    if (how.part == Part::upper ? i > j : how.part != Part::all && i < j) return;
    add(how.op, i == j ? how.part : Part::all);
    if (how.part == Part::hermitian && i > j) add(opposite(how.op), Part::all);
    a(i, j).retire();
  });
  return y;
}

template <class W> double probed_norm(const Matrix<W>& x) {
  return static_cast<double>(norms_of(x).squares.root()) / std::sqrt(static_cast<double>(x.cols()));
}

template <class W> double probed_distance(const Matrix<W>& x, const Matrix<W>& y) {
  if (x.tile_size() != y.tile_size()) {
    const Matrix<W> recut = Matrix<W>::temporary(x.shape(), y.tile_size());
    copy(x, recut);
    return probed_distance(recut, y);
  }
  SquareSum squares;
  x.for_each_index([&](Index i, Index j) {
    std::vector<W> entries(x(i, j).shape().size());
    const View<W> first{entries.data(), x(i, j).shape().rows, x(i, j).shape().cols, x(i, j).shape().rows};
    x(i, j).read([&](In<W> tile) { copy<W>(Cpu{}, tile, first); });
    y(i, j).read([&](In<W> second) {
      for_each_entry(Cpu{}, first.shape(), [&](Index r, Index c) { squares.add(first(r, c) - second(r, c)); });
    });
  });
  job().wait();
  return static_cast<double>(squares.root()) / std::sqrt(static_cast<double>(x.cols()));
}

double reciprocal_scale(long double norm) {
  return norm > 0 ? std::ldexp(1.0, -2 * std::clamp(std::ilogb(norm) / 2, -510, 510)) : 1;
}

#define INSTANTIATE(T)                                              \
  template Probes<T> random_probes<T>(Index, Index, std::uint64_t); \
  template Probes<T> multiply(const Matrix<T>&, Transfer, double, const Probes<T>&);
STARLA_FOR_STORAGE_TYPES(INSTANTIATE)
template double probed_norm(const Matrix<double>&);
template double probed_norm(const Matrix<Complex<double>>&);
template double probed_distance(const Matrix<double>&, const Matrix<double>&);
template double probed_distance(const Matrix<Complex<double>>&, const Matrix<Complex<double>>&);

}  // namespace starla::core

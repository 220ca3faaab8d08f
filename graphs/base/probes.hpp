// Checks results in O(entries), by products with a few random vectors in FP64. For Z with standard
// normal entries, ‖E·Z‖ estimates the Frobenius norm of E.
#pragma once

#include <cstdint>

#include "codelets/base/entrywise.hpp"
#include "tasks/matrix.hpp"

namespace starla::core {

constexpr Index probe_count = 16;

template <class T> using Probes = Matrix<Wide<T>>;

template <class T> Probes<T> random_probes(Index rows, Index tile_size, std::uint64_t seed);

/// op(scale·part of A)·X. The scale keeps products of extreme matrices in range.
template <class T> Probes<T> multiply(const Matrix<T>& a, Transfer how, double scale, const Probes<T>& x);

/// These two give ‖X‖ and ‖X − Y‖, over the square root of the number of columns. They wait for their tasks.
template <class W> double probed_norm(const Matrix<W>& x);
template <class W> double probed_distance(const Matrix<W>& x, const Matrix<W>& y);

/// The ratio of an error to its bound. It is 0 without an error, even if the bound is 0.
inline double error_ratio(double error, double bound) { return error == 0 ? 0 : error / bound; }

/// A power of four near 1/norm.
double reciprocal_scale(long double norm);

/// How an error bound grows with the order n: as n, or as √n where n·ε would allow too much.
template <class T> double growth(Index n) {
  const auto order = static_cast<double>(std::max<Index>(n, 1));
  return sizeof(Real<T>) == 4 && n > 1000 ? std::sqrt(order) : order;
}

}  // namespace starla::core

// The stages from which a GPU builds the decompositions of a batch. Each takes matrices whose norm is near 1.
#pragma once

#include "codelets/base/device.hpp"
#include "codelets/batched_spectra/packed.hpp"

namespace starla::core::batched {

constexpr int widest_panel = 32, lone_panel = 256;

/// Q = H₁·H₂···, where each column v of V makes the Hermitian H = I − 2·v·vᴴ/(vᴴ·v), or I if it is zero. A panel of
/// them is I − Y·Vᴴ (Bischof and Van Loan, 1987).
template <class T> struct Reflectors {
  /// With a V of zeros.
  Reflectors(Gpu& gpu, int rows, int cols, PackedScratch& scratch);
  /// Of scratch, with that for a C of so many columns.
  static Index bytes(Index count, Index rows, Index cols, Index applied_cols);

  /// Computes those columns of Y.
  void close_panel(Gpu& gpu, int first, int cols, PackedScratch scratch) const;
  /// C := op(the panel)·C, where C has the rows from `first` on.
  void apply_panel(Gpu& gpu, Op op, int first, int cols, Packed<T> c, PackedScratch scratch) const;
  /// C := Q·C. It is cheaper for a C that is diagonal.
  void unmqr(Gpu& gpu, Packed<T> c, bool is_diagonal, PackedScratch scratch) const;
  /// The same for one member, in wide panels that need no Y.
  void unmqr_lone(Gpu& gpu, Packed<T> c, PackedScratch scratch) const;
  static Index lone_bytes(Index cols) { return packed_bytes<T>(1, lone_panel, lone_panel + cols) + 256; }
  /// C := the first columns of Q.
  void ungqr(Gpu& gpu, Packed<T> c, PackedScratch scratch) const;

  Packed<T> v, y;
  int width;  ///< of a panel
};

/// A = Q·R. The upper triangle of A gets R, whose diagonal may be complex, and the rest is left undefined.
template <class T> Reflectors<T> geqrf(Gpu& gpu, Packed<T> a, PackedScratch& scratch);
template <class T> Index geqrf_bytes(const GpuProperties& gpu, Index count, Shape a, Index q_cols);

/// A = Q·T·Qᴴ for a Hermitian A with both triangles, which is left undefined. `band` gets the diagonal of T and, in a
/// second column, the entries under it.
template <class T> Reflectors<T> hetrd(Gpu& gpu, Packed<T> a, Packed<T> band, PackedScratch& scratch);
/// The same for one matrix, unless the GPU is too small to hold its vectors.
template <class T> bool try_lone_hetrd(Gpu& gpu, Packed<T> a, Packed<T> v, Packed<T> band, PackedScratch scratch);
template <class T> Index lone_hetrd_bytes(Index order);

/// `band` holds a real tridiagonal matrix in the same way. Its first column gets the ascending eigenvalues, and Z their
/// vectors.
template <class R> void stedc(Gpu& gpu, Packed<double> band, Packed<R> z, PackedScratch scratch);
template <class R> Index stedc_bytes(Index count, Index order);

/// A := its eigenvectors, if they are wanted, by the stages above.
template <class T> void heevd(Gpu& gpu, bool wants_vectors, Packed<T> a, Packed<double> values, PackedScratch scratch);
template <class T> Index heevd_bytes(Index count, Index order);

}  // namespace starla::core::batched

// The CUDA bodies that only launch their codelet's own functor. They share a file because nvcc is slow to start.
#include "codelets/circulant.hpp"
#include "codelets/combine.hpp"
#include "codelets/largest.hpp"
#include "codelets/refold.hpp"
#include "codelets/scale.hpp"
#include "codelets/shift.hpp"
#include "codelets/signs.hpp"
#include "codelets/support/launch.cuh"
#include "codelets/toeplitz_tile.hpp"
#include "codelets/welford.hpp"

namespace starla::core {

template <class T> void Add<T>::cuda(Gpu& gpu, In<T> x, InOut<T> y) const {
  for_each_entry(gpu, y.shape(), *this, x, y);
}

template <class T>
void Circulant<T>::cuda(Gpu& gpu, In<Phasor> roots, In<Phasor> spectrum, In<T> x, InOut<T> y, Out<Phasor> work) const {
  run(gpu, roots, spectrum, x, y, work);
}

template <class T> void Combine<T>::cuda(Gpu& gpu, Part p0, Part p1, Part p2, Part p3, InOut<T> c) const {
  for_each_entry(gpu, c.shape(), *this, p0, p1, p2, p3, c);
}

template <class T> void Largest<T>::cuda(Gpu& gpu, In<T> a, InOut<T> sizes) const {
  reduce_rows<Size>(gpu, a.shape().under(op), *this, a, sizes);
}

template <class T> void Refold<T>::cuda(Gpu& gpu, In<T> from, InOut<T> to) const {
  for_each_entry(gpu, folds ? from.shape() : to.shape(), *this, from, to);
}

template <class T> void Scale<T>::cuda(Gpu& gpu, In<T> d, In<T> x, InOut<T> y) const {
  for_each_entry(gpu, y.shape(), *this, d, x, y);
}

template <class T> void Shift<T>::cuda(Gpu& gpu, InOut<T> a) const { for_each_entry(gpu, {a.rows, 1}, *this, a); }

template <class T> void Signs<T>::cuda(Gpu& gpu, Out<T> a) const { for_each_entry(gpu, a.shape(), *this, a); }

template <class T> void ToeplitzTile<T>::cuda(Gpu& gpu, In<T> column, Out<T> a) const {
  for_each_entry(gpu, a.shape(), *this, column, a);
}

template <class T> void Welford<T>::cuda(Gpu& gpu, In<T> y, In<T> z, InOut<State> state) const {
  reduce_rows<Sums>(gpu, y.shape(), *this, y, z, state);
}

#define INSTANTIATE(T)                                                                                \
  template void Add<T>::cuda(Gpu&, In<T>, InOut<T>) const;                                            \
  template void Circulant<T>::cuda(Gpu&, In<Phasor>, In<Phasor>, In<T>, InOut<T>, Out<Phasor>) const; \
  template void Combine<T>::cuda(Gpu&, Part, Part, Part, Part, InOut<T>) const;                       \
  template void Largest<T>::cuda(Gpu&, In<T>, InOut<T>) const;                                        \
  template void Refold<T>::cuda(Gpu&, In<T>, InOut<T>) const;                                         \
  template void Scale<T>::cuda(Gpu&, In<T>, In<T>, InOut<T>) const;                                   \
  template void Shift<T>::cuda(Gpu&, InOut<T>) const;                                                 \
  template void Signs<T>::cuda(Gpu&, Out<T>) const;                                                   \
  template void ToeplitzTile<T>::cuda(Gpu&, In<T>, Out<T>) const;                                     \
  template void Welford<T>::cuda(Gpu&, In<T>, In<T>, InOut<State>) const;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

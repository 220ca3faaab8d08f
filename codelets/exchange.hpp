// Moves entries between a tile and the caller's own array on a GPU. Only that GPU's workers can run these.
#pragma once

#include "codelets/support/cost.hpp"
#include "codelets/support/entrywise.hpp"

namespace starla::core {

template <class T> struct GpuArray {
  T* data;
  Index row_step, col_step;
  int gpu;

  STARLA_HD T& operator()(Index i, Index j) const { return data[i * row_step + j * col_step]; }
  Cost cost() const { return {.workers = Workers::gpus, .gpu = gpu}; }
};

template <class T> struct Import {
  GpuArray<T> from;

  static constexpr auto name = "import";
  Cost cost(Shape) const { return from.cost(); }
  STARLA_HD void operator()(Index i, Index j, View<T> a) const { a(i, j) = from(i, j); }
  void cpu(Out<T> a) const { for_each_entry(Cpu{}, a.shape(), *this, a); }
  void cuda(Gpu& gpu, Out<T> a) const;
};

/// A task must write a tile, hence `done`.
template <class T> struct Export {
  GpuArray<T> to;

  static constexpr auto name = "export";
  Cost cost(Shape, Shape) const { return to.cost(); }
  STARLA_HD void operator()(Index i, Index j, In<T> a) const { to(i, j) = a(i, j); }
  void cpu(In<T> a, Out<int> /*done*/) const { for_each_entry(Cpu{}, a.shape(), *this, a); }
  void cuda(Gpu& gpu, In<T> a, Out<int> done) const;
};

}  // namespace starla::core

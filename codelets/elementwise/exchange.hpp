// Moves entries between tiles and a HostArray or a GpuArray, and takes their norms in the same pass.
#pragma once

#include "codelets/elementwise/asymmetry.hpp"
#include "codelets/elementwise/outside_array.hpp"

namespace starla::core {

// The kernels of the codelets below. `upper` may be null.
template <class T>
void copy_with_norms(Gpu&, Strided<const T> from, Strided<T> to, Shape, Position origin, Norms* result);
template <class T>
void copy_pair_with_norms(Gpu&, Strided<const T> whole, View<T> lower, View<T> upper, Position origin,
                          SymmetryNorms* result);
template <class T>
void copy_triangle_with_norms(Gpu&, In<T> from, Strided<T> whole, Part, Position origin, Norms* result);

/// A := the block of the array at `origin`.
template <class Array> struct Import {
  using T = typename Array::Element;
  Array from;
  Position origin;

  static constexpr auto name = Array::is_on_gpu ? "import" : "load";
  Cost cost(Shape, Shape) const { return from.cost(); }
  void cpu(typename Array::Target a, Out<Norms> norms) const {
    norms(0) = {};
    for_each_block(a.shape(), block_shape(a.shape(), cached_edge), [&](Position corner, Shape shape) {
      from.read(origin + corner, false, a.block(corner, shape));
      add_norms<T>(Cpu{}, a.block(corner, shape), origin + corner, norms(0));
    });
  }
  void cuda(Gpu& gpu, Out<T> a, Out<Norms> norms) const requires(Array::is_on_gpu) {
    copy_with_norms<T>(gpu, from.entries.from(origin), strided<T>(a), a.shape(), origin, norms.data);
  }
};

/// The same for a block on or below the diagonal, which is compared with its mirror image. That goes to `upper` if it
/// is kept. A block on the diagonal is its own mirror image, and is always copied whole.
template <class Array> struct ImportPair {
  using T = typename Array::Element;
  Array from;
  Position origin;
  bool keeps_upper;

  static constexpr auto name = Array::is_on_gpu ? "import_pair" : "load_pair";
  Cost cost(Shape, Shape, Shape) const { return from.cost(); }
  bool writes_upper() const { return keeps_upper || origin.row == origin.col; }
  void cpu(typename Array::Target lower, typename Array::Target upper, Out<SymmetryNorms> result) const {
    result(0) = symmetry_norms_by_blocks<T>(lower, origin, [&](Position corner, View<T> mirror) {
      from.read(origin + corner, false, lower.block(corner, mirror.shape()));
      from.read(origin + corner, true, mirror);
      if (writes_upper())
        copy_strided<T>(strided(mirror).transposed(), upper.block(corner.transposed(), {mirror.cols, mirror.rows}));
    });
  }
  void cuda(Gpu& gpu, Out<T> lower, Out<T> upper, Out<SymmetryNorms> result) const requires(Array::is_on_gpu) {
    copy_pair_with_norms<T>(gpu, from.entries, lower, writes_upper() ? View<T>(upper) : View<T>(), origin, result.data);
  }
};

/// The block of the array at `origin` := A. With Part::lower or Part::hermitian, A lies on or below the diagonal, and
/// its mirror image is written too: as zeros, or as Aᴴ.
template <class Array> struct Export {
  using T = typename Array::Element;
  Array to;
  Position origin;
  Part part;

  static constexpr auto name = Array::is_on_gpu ? "export" : "store";
  Cost cost(Shape, Shape) const { return to.cost(); }
  void cpu(In<T> a, Out<Norms> norms) const {
    norms(0) = {};
    const Shape step = part == Part::all ? block_shape(a.shape(), cached_edge) : Shape{cached_edge, cached_edge};
    std::vector<T> buffer(part == Part::all ? 0 : std::min(step.rows, a.rows) * std::min(step.cols, a.cols));
    for_each_block(a.shape(), step, [&](Position corner, Shape shape) {
      const Position at = origin + corner;
      In<T> block = a.block(corner, shape);
      if (part != Part::all) {
        if (at.row < at.col) return;
        const View<T> mirror{buffer.data(), shape.cols, shape.rows, shape.cols};
        if (at.row == at.col) {
          copy<T, T>(Cpu{}, block, mirror, {.part = part});
          block = mirror;
        } else {
          part == Part::lower ? set<T>(Cpu{}, mirror) : copy<T, T>(Cpu{}, block, mirror, {.op = Op::adjoint});
          to.write(at.transposed(), mirror);
        }
      }
      to.write(at, block);
      add_norms<T>(Cpu{}, block, at, norms(0));
    });
  }
  void cuda(Gpu& gpu, In<T> a, Out<Norms> norms) const requires(Array::is_on_gpu) {
    if (part == Part::all)
      copy_with_norms<T>(gpu, strided(a), to.entries.from(origin), a.shape(), origin, norms.data);
    else
      copy_triangle_with_norms<T>(gpu, a, to.entries, part, origin, norms.data);
  }
};

/// Does nothing, on the host. One comes before the tasks that write a tile in parts, and one after them.
template <class Mode> struct Fence {
  static constexpr auto name = "fence";
  static Cost cost(Shape) { return {}; }
  void cpu(Mode /*tile*/) const {}
};

}  // namespace starla::core

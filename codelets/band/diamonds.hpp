// The way back through the chase on FP64 tensor cores, for a band of the width that a GPU chases.
#pragma once

#include "codelets/band/chase.hpp"
#include "codelets/band/chase_blocks.hpp"
#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// A diamond is I + V·N·Vᴴ, and joins one hop of 8 sweeps (Haidar, Kurzak and Luszczek, 2013). So few leave hardly a
/// zero in V. Each is one column of a tile, in the order in which they are applied, with all real parts before the
/// imaginary ones.
template <class T> struct Diamonds {
  static constexpr int width = Chase<T>::gpu_width, sweeps = 8, height = width + sweeps, in_block = width / sweeps;
  static constexpr int plane = (height + sweeps) * sweeps, size = (is_complex<T> ? 2 : 1) * plane;

  ChaseBlocks blocks;

  /// How many blocks come before those of group g.
  STARLA_HD Index before(Index g) const {
    const Index later = blocks.groups() - 1 - g;
    return later * (blocks.hops() - g) - later * (later + 1) / 2;
  }
  STARLA_HD Index count() const { return in_block * before(-1); }
  STARLA_HD Index index(Index g, Index h, Index q) const { return in_block * (before(g) + h + 1) - 1 - q; }
  Shape storage() const { return {size, count()}; }

  // The places of entries are those from which a warp loads its operands without a conflict of banks.
  STARLA_HD static int v(int i, int j) { return 8 * (i / 8 * sweeps + j) + ((i % 8) ^ (2 * (j & 2))); }
  STARLA_HD static int n(int i, int j) { return sweeps * (height + 2 * (i % 4) + i / 4) + j; }

  STARLA_HD static Wide<T> get(const double* diamond, int at) {
    return convert<Wide<T>>(Complex<double>(diamond[at], is_complex<T> ? diamond[plane + at] : 0));
  }
  STARLA_HD static void put(double* diamond, int at, Wide<T> value) {
    diamond[at] = real(value);
    if (is_complex<T>) diamond[plane + at] = imag(value);
  }
};

/// Joins the recorded reflectors of the chase into diamonds.
template <class T> struct GroupDiamonds {
  using D = Diamonds<T>;
  using W = Wide<T>;

  D diamonds;

  static constexpr auto name = "group_reflectors";
  static Cost cost(Shape, Shape storage) { return arithmetic_cost<W>(volume(D::plane, storage.cols, 8), 3); }
  void cpu(In<T> record, Out<double> storage) const { run(Cpu{}, record, storage); }
  void cuda(Gpu& gpu, In<T> record, Out<double> storage) const;

  /// Writes V, and −τ on N's diagonal.
  STARLA_HD void operator()(Index entry, Index place, In<T> record, View<double> storage) const {
    const ChaseBlocks& blocks = diamonds.blocks;
    const Index hop = place / (blocks.groups() * D::in_block);
    const Index first = place % (blocks.groups() * D::in_block) * D::sweeps;
    const Index g = first / D::width;
    if (hop + g >= blocks.hops()) return;
    const int i = static_cast<int>(entry) % D::height;
    const int j = static_cast<int>(entry) / D::height;
    const Index k = std::max(i - 1 - j, 0);  // in the reflector
    const bool exists = first + j < blocks.sweeps && k < D::width &&
                        blocks.first_sweep + first + j + 1 + hop * D::width + k < blocks.order;
    const W value = exists ? widen(record(hop * D::width + k, first + j)) : W(0);
    double* const diamond = &storage(0, diamonds.index(g, hop, first % D::width / D::sweeps));
    D::put(diamond, D::v(i, j), k > 0 ? value : W(exists && i > j ? 1 : 0));
    if (i == j) D::put(diamond, D::n(j, j), -real(value));
  }
  /// Writes VᴴV above that diagonal.
  struct Overlaps {
    STARLA_HD void operator()(Index entry, Index k, View<double> storage) const {
      const int i = static_cast<int>(entry) % D::sweeps;
      const int j = static_cast<int>(entry) / D::sweeps;
      double* const diamond = &storage(0, k);
      W sum = 0;
      for (int row = 0; row < D::height && i < j; ++row)
        sum += conj(D::get(diamond, D::v(row, i))) * D::get(diamond, D::v(row, j));
      if (i != j) D::put(diamond, D::n(i, j), sum);
    }
  };
  /// Turns that into N, as `larft` does.
  struct Larft {
    STARLA_HD void operator()(Index k, Index, View<double> storage) const {
      const auto n = [&](int i, int j) { return D::get(&storage(0, k), D::n(i, j)); };
      for (int j = 1; j < D::sweeps; ++j) {
        for (int i = 0; i < j; ++i) {
          W sum = 0;
          for (int l = i; l < j; ++l) sum += n(i, l) * n(l, j);
          D::put(&storage(0, k), D::n(i, j), sum * n(j, j));
        }
      }
    }
  };

 private:
  template <class Device> void run(Device&& device, In<T> record, View<double> storage) const {
    const Index places = diamonds.blocks.groups() * D::in_block * diamonds.blocks.hops();
    for_each_entry(device, {Index{D::height} * D::sweeps, places}, *this, record, storage);
    for_each_entry(device, {Index{D::sweeps} * D::sweeps, storage.cols}, Overlaps{}, storage);
    for_each_entry(device, {storage.cols, 1}, Larft{}, storage);
  }
};

/// X := Q·X for the product Q of the diamonds. X has 2·width rows of zeros at its end, and an even leading dimension.
template <class T> struct ApplyDiamonds {
  using D = Diamonds<T>;

  D diamonds;

  static constexpr auto name = "undo_chase";
  static Cost cost(Shape storage, Shape x) {
    return arithmetic_cost<Wide<T>>(2 * volume(D::plane, storage.cols, x.cols));
  }
  void cpu(In<double> storage, InOut<T> x) const {
    const ChaseBlocks& blocks = diamonds.blocks;
    for (Index g = blocks.groups() - 1; g >= 0; --g) {
      for_each_entry(Cpu{}, {blocks.hops() - g, x.cols}, [&](Index h, Index column) {
        for (Index q = D::in_block - 1; q >= 0; --q)
          apply(&storage(0, diamonds.index(g, h, q)), &x(blocks.first_row(g, h) + q * D::sweeps, column));
      });
    }
  }
  void cuda(Gpu& gpu, In<double> storage, InOut<T> x) const;

 private:
  static void apply(const double* diamond, T* x) {
    Wide<T> z[D::sweeps] = {};
    for (int j = 0; j < D::sweeps; ++j) {
      Wide<T> w = 0;
      for (int i = 0; i < D::height; ++i) w += conj(D::get(diamond, D::v(i, j))) * widen(x[i]);
      for (int i = 0; i <= j; ++i) z[i] += D::get(diamond, D::n(i, j)) * w;
    }
    for (int i = 0; i < D::height; ++i) {
      Wide<T> sum = widen(x[i]);
      for (int j = 0; j < D::sweeps; ++j) sum += D::get(diamond, D::v(i, j)) * z[j];
      x[i] = convert<T>(sum);
    }
  }
};

}  // namespace starla::core

// The way back through the chase on FP64 tensor cores, for a real band of 64.
#pragma once

#include "codelets/band/chase_blocks.hpp"
#include "codelets/base/cost.hpp"
#include "codelets/base/entrywise.hpp"

namespace starla::core {

/// A diamond is I + V·N·Vᵀ, and joins one hop of 8 sweeps (Haidar, Kurzak and Luszczek, 2013). So few leave hardly a
/// zero in V. Each is one column of a tile, in the order in which they are applied.
struct Diamonds {
  static constexpr int width = 64, sweeps = 8, height = width + sweeps;
  static constexpr int size = (height + sweeps) * sweeps, in_block = width / sweeps;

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
};

/// Joins the recorded reflectors of the chase into diamonds.
template <class R> struct GroupDiamonds {
  Diamonds diamonds;

  static constexpr auto name = "group_reflectors";
  static Cost cost(Shape, Shape storage) { return arithmetic_cost<double>(volume(storage.rows, storage.cols, 8), 3); }
  void cpu(In<R> record, Out<double> storage) const { run(Cpu{}, record, storage); }
  void cuda(Gpu& gpu, In<R> record, Out<double> storage) const;

  /// Writes V, and −τ on N's diagonal.
  STARLA_HD void operator()(Index entry, Index place, In<R> record, View<double> storage) const {
    const ChaseBlocks& blocks = diamonds.blocks;
    const Index hop = place / (blocks.groups() * Diamonds::in_block);
    const Index first = place % (blocks.groups() * Diamonds::in_block) * Diamonds::sweeps;
    const Index g = first / Diamonds::width;
    if (hop + g >= blocks.hops()) return;
    const int i = static_cast<int>(entry) % Diamonds::height;
    const int j = static_cast<int>(entry) / Diamonds::height;
    const Index k = std::max(i - 1 - j, 0);  // in the reflector
    const bool exists = first + j < blocks.sweeps && k < Diamonds::width &&
                        blocks.first_sweep + first + j + 1 + hop * Diamonds::width + k < blocks.order;
    const double value = exists ? record(hop * Diamonds::width + k, first + j) : 0;
    double* const diamond = &storage(0, diamonds.index(g, hop, first % Diamonds::width / Diamonds::sweeps));
    diamond[Diamonds::v(i, j)] = k > 0 ? value : (exists && i > j ? 1 : 0);
    if (i == j) diamond[Diamonds::n(j, j)] = -value;
  }
  /// Writes VᵀV above that diagonal.
  struct Overlaps {
    STARLA_HD void operator()(Index entry, Index k, View<double> storage) const {
      const int i = static_cast<int>(entry) % Diamonds::sweeps;
      const int j = static_cast<int>(entry) / Diamonds::sweeps;
      double sum = 0;
      for (int row = 0; row < Diamonds::height && i < j; ++row)
        sum += storage(Diamonds::v(row, i), k) * storage(Diamonds::v(row, j), k);
      if (i != j) storage(Diamonds::n(i, j), k) = sum;
    }
  };
  /// Turns that into N, as `larft` does.
  struct Larft {
    STARLA_HD void operator()(Index k, Index, View<double> storage) const {
      const auto n = [&](int i, int j) -> double& { return storage(Diamonds::n(i, j), k); };
      for (int j = 1; j < Diamonds::sweeps; ++j) {
        for (int i = 0; i < j; ++i) {
          double sum = 0;
          for (int l = i; l < j; ++l) sum += n(i, l) * n(l, j);
          n(i, j) = sum * n(j, j);
        }
      }
    }
  };

 private:
  template <class Device> void run(Device&& device, In<R> record, View<double> storage) const {
    const Index places = diamonds.blocks.groups() * Diamonds::in_block * diamonds.blocks.hops();
    for_each_entry(device, {Index{Diamonds::height} * Diamonds::sweeps, places}, *this, record, storage);
    for_each_entry(device, {Index{Diamonds::sweeps} * Diamonds::sweeps, storage.cols}, Overlaps{}, storage);
    for_each_entry(device, {storage.cols, 1}, Larft{}, storage);
  }
};

/// X := Q·X for the product Q of the diamonds. X has 2·width rows of zeros at its end, and an even leading dimension.
template <class R> struct ApplyDiamonds {
  Diamonds diamonds;

  static constexpr auto name = "undo_chase";
  static Cost cost(Shape storage, Shape x) {
    return arithmetic_cost<double>(2 * volume(storage.rows, storage.cols, x.cols));
  }
  void cpu(In<double> storage, InOut<R> x) const {
    const ChaseBlocks& blocks = diamonds.blocks;
    for (Index g = blocks.groups() - 1; g >= 0; --g) {
      for_each_entry(Cpu{}, {blocks.hops() - g, x.cols}, [&](Index h, Index column) {
        for (Index q = Diamonds::in_block - 1; q >= 0; --q)
          apply(&storage(0, diamonds.index(g, h, q)), &x(blocks.first_row(g, h) + q * Diamonds::sweeps, column));
      });
    }
  }
  void cuda(Gpu& gpu, In<double> storage, InOut<R> x) const;

 private:
  static void apply(const double* diamond, R* x) {
    double z[Diamonds::sweeps] = {};
    for (int j = 0; j < Diamonds::sweeps; ++j) {
      double w = 0;
      for (int i = 0; i < Diamonds::height; ++i) w += diamond[Diamonds::v(i, j)] * x[i];
      for (int i = 0; i <= j; ++i) z[i] += diamond[Diamonds::n(i, j)] * w;
    }
    for (int i = 0; i < Diamonds::height; ++i) {
      double sum = x[i];
      for (int j = 0; j < Diamonds::sweeps; ++j) sum += diamond[Diamonds::v(i, j)] * z[j];
      x[i] = static_cast<R>(sum);
    }
  }
};

}  // namespace starla::core

// The tasks that run a method on a share of a batch. Where the caller's arrays lie in the worker's own memory, the
// method uses them in place. Otherwise the share travels as two tiles, one with its inputs and one with its results.
#pragma once

#include "codelets/batched/method.hpp"

namespace starla::core::batched {

/// A method, and the members of its operands that one task takes.
struct Share {
  MethodPtr method;
  Stacks operands;

  Index count() const { return operands.front().count; }
  Share range(Index first, Index members) const;
  Cost cost(Workers workers = Workers::any) const;

  /// The size of the tile with the inputs, or of that with the results.
  Index tile_bytes(bool of_results) const;
  /// The operands as they lie in those tiles. Each keeps its order by rows or by columns.
  Stacks in_tiles(const std::byte* inputs, const std::byte* results) const;
  /// On a GPU, with the room for the list of picks.
  Index scratch_bytes(const GpuProperties& gpu) const;
};

struct ShareOnHost {
  Share share;

  static constexpr auto name = "batch";
  Cost cost(Shape) const { return share.cost(); }
  void cpu(Out<Verdict> verdicts) const { share.method->cpu(verdicts.data, share.operands); }
};

/// `tally` counts the verdicts that are not plain. Mostly the host has to read nothing else.
struct ShareOnGpu {
  Share share;  ///< its picks are on the host
  int gpu;

  static constexpr auto name = "batch";
  Cost cost(Shape, Shape, Shape) const {
    Cost own = share.cost(Workers::gpus);
    own.gpu = gpu;
    return own;
  }
  void cpu(Out<Verdict> verdicts, Out<int> tally, Out<std::byte> scratch) const;
  void cuda(Gpu& device, Out<Verdict> verdicts, Out<int> tally, Out<std::byte> scratch) const;
};

struct PackShare {
  Share share;

  static constexpr auto name = "pack_batch";
  static Cost cost(Shape) { return {}; }
  void cpu(Out<std::byte> inputs) const;
};

struct ShareInTiles {
  Share share;
  Workers workers;

  static constexpr auto name = "batch";
  Cost cost(Shape, Shape, Shape, Shape) const { return share.cost(workers); }
  void cpu(In<std::byte> inputs, Out<std::byte> results, Out<Verdict> verdicts, Out<std::byte> /*scratch*/) const {
    share.method->cpu(verdicts.data, share.in_tiles(inputs.data, results.data));
  }
  void cuda(Gpu& gpu, In<std::byte> inputs, Out<std::byte> results, Out<Verdict> verdicts,
            Out<std::byte> scratch) const {
    share.method->cuda(gpu, {scratch.data, scratch.rows}, verdicts.data, share.in_tiles(inputs.data, results.data));
  }
};

/// It runs on the rank that owns `token`.
struct UnpackShare {
  Share share;

  static constexpr auto name = "unpack_batch";
  static Cost cost(Shape, Shape) { return {}; }
  void cpu(In<std::byte> results, Out<int> token) const;
};

}  // namespace starla::core::batched

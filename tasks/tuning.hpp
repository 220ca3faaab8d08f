// The one table of the sizes that choose tiles and routes, like LAPACK's ilaenv.
//
// The values for GPUs were measured on a card with the rates of `reference_gpu`. Those that depend on a card's speed
// are scaled to the GPUs in use, by whole factors of two, so that similar cards get the same tiles.
#pragma once

#include <algorithm>
#include <limits>
#include <map>
#include <string>
#include <string_view>

#include "tasks/system/machine.hpp"

namespace starla::core {

constexpr GpuRates reference_gpu{
    .flops64 = 50e12, .flops32 = 50e12, .bandwidth = 3.35e12, .bus_bandwidth = 50e9, .multiprocessors = 132};

/// What the formulas of the table are made of.
class TuningBasis {
 protected:
  static constexpr Index mib = Index{1} << 20;
  static constexpr Index unlimited = std::numeric_limits<Index>::max();

  /// `overrides` has the form "name=value,name=value".
  TuningBasis(const Capacity& capacity, std::string_view overrides);

  /// The first value if there are GPUs that can run every task, and otherwise the second.
  Index gpu_or_cpu(Index on_gpus, Index on_cpus) const { return has_full_gpus_ ? on_gpus : on_cpus; }
  /// The first value if there is any GPU, even one that runs only the dense updates.
  Index any_gpu_or_cpu(Index on_gpus, Index on_cpus) const { return has_gpus_ ? on_gpus : on_cpus; }
  /// The first value if the GPUs form FP32 products much faster on tensor cores, and otherwise the second.
  Index split_or_not(Index if_split, Index otherwise) const {
    return has_full_gpus_ && rates_.split_speedup >= 2 ? if_split : otherwise;
  }

  /// The order whose O(n³) work takes as long as that of `order` on the reference GPU, in FP32 and in FP64.
  Index by_speed(Index order) const;
  Index by_fp64_speed(Index order) const;
  /// `count` in proportion to one rate of the GPUs.
  Index by(double GpuRates::*rate, Index count) const;
  /// `width` in proportion to the flops that the GPUs do for each byte that crosses the bus.
  Index by_flops_per_bus_byte(Index width) const;

  /// The override of this name, which must be `least` or more, or else `standard`.
  Index chosen(std::string_view name, Index standard, Index least);
  void refuse_unknown_overrides() const;

 private:
  GpuRates rates_;
  bool has_gpus_, has_full_gpus_;
  std::map<std::string, Index, std::less<>> unused_overrides_;
};

/// A size is at least 1. A limit is where one route hands over to another, and may be 0.
#define STARLA_SIZE(name, standard) Index name = chosen(#name, standard, 1)
#define STARLA_LIMIT(name, standard) Index name = chosen(#name, standard, 0)

struct Tuning : private TuningBasis {
  /// Throws if `overrides` names no parameter, or gives one an impossible value.
  explicit Tuning(const Capacity& capacity, std::string_view overrides = {}) : TuningBasis(capacity, overrides) {
    refuse_unknown_overrides();
  }

  // Tiles of dense matrices

  /// GEMM runs at nearly full speed on this tile. On CPUs it is no power of two, whose columns would collide in caches.
  STARLA_SIZE(tile, any_gpu_or_cpu(by_speed(2048), 768));
  /// A tile is halved down to this size to give every core a task. Smaller tasks cost more than they gain.
  STARLA_SIZE(least_shared_tile, any_gpu_or_cpu(256, 192));
  /// A tile is halved down to this size to fit a memory budget.
  STARLA_SIZE(least_tile, 64);
  /// A GPU gets this tile where tasks on the usual one would be too brief, or their chain too long.
  STARLA_SIZE(large_tile, by_speed(4096));
  /// Above this order, single precision gets large tiles, since tensor cores finish the usual ones too soon.
  STARLA_LIMIT(large_tile_order, by_speed(split_or_not(12288, 24576)));
  /// Up to this order, tiles are halved for several GPUs or a tight budget, which a few large ones would not feed.
  STARLA_LIMIT(half_tile_order, by_speed(12288));
  /// The long tiles of a skinny matrix have at least so many rows, and at most so many bytes.
  STARLA_SIZE(long_tile_rows, 4096);
  STARLA_LIMIT(long_tile_bytes, gpu_or_cpu(1024 * mib, 16 * mib));
  /// A vector is cut into blocks of at least so many rows, since a task on fewer takes less time than its launch.
  STARLA_SIZE(vector_block_rows, gpu_or_cpu(by(&GpuRates::bandwidth, 1 << 18), 1 << 13));
  /// Several cores copy a large tile in or out, in squares of this order.
  STARLA_SIZE(copy_cell, 512);

  // Validation beside a graph

  /// A graph on up to so many tiles may start before its inputs are validated. More would take so long to submit that
  /// the error for a bad input would come late.
  STARLA_LIMIT(early_start_tiles, 1024);
  /// A graph of more flops is validated while it runs, so that it can be cancelled. A briefer one ends sooner than the
  /// caller's thread would wake.
  STARLA_LIMIT(cancellable_flops, any_gpu_or_cpu(by(&GpuRates::flops32, 100'000'000'000), 1'000'000'000));

  // Streaming

  /// Beyond so many tasks ahead for each GPU, more prefetching hides no more of the transfers.
  STARLA_SIZE(streamed_tasks_ahead, 64);
  /// While stored reflectors stream, so many tasks ahead fetch the next block without evicting the current one.
  STARLA_SIZE(reflector_tasks_ahead, 16);
  /// A streamed temporary of this size is worth pinning, which is slow but makes its transfers several times as fast.
  STARLA_LIMIT(least_pinned_temporary, 8 * mib);

  // Cholesky, LU and QR

  /// The updates of a trailing matrix of so many tile rows keep a GPU busy beside Cholesky's critical path.
  STARLA_LIMIT(busy_trailing_tiles, 5);
  /// Wide LU panels make GEMM fast, and narrow ones give more workers a share. Several GPUs take half this width.
  STARLA_SIZE(lu_panel, gpu_or_cpu(by_speed(1024), 256));
  /// CPUs narrow their LU panels no further than this.
  STARLA_SIZE(least_lu_panel, 64);
  /// A tile crosses the bus once for each LU panel in it, so a streamed one is no wider than a panel or than this.
  STARLA_SIZE(streamed_lu_tile, 512);
  /// Wide QR panels pass over the matrix less often, and narrow ones shorten the critical path. The order of the
  /// matrix chooses between these two widths.
  STARLA_SIZE(narrow_qr_panel, gpu_or_cpu(256, 128));
  STARLA_SIZE(wide_qr_panel, gpu_or_cpu(std::min<Index>(by_speed(1024), 1024), 128));
  /// Between those, a panel has this fraction of the order, for most entries and for real FP32.
  STARLA_SIZE(qr_panels, 32);
  STARLA_SIZE(fp32_qr_panels, split_or_not(16, qr_panels));
  /// A QR panel is halved down to this width to fit a memory budget.
  STARLA_SIZE(least_qr_panel, 32);
  /// A QR panel whose columns have so many bytes stays in a GPU's registers. Taller matrices go through a tree.
  STARLA_SIZE(gpu_qr_column_bytes, std::min<Index>(by(&GpuRates::multiprocessors, 1 << 18), 1 << 18));
  /// A QR panel of so many rows stays near a core's cache.
  STARLA_SIZE(cpu_qr_rows, 4096);
  /// A long tile, which is a whole leaf of the QR tree, has at most so many bytes.
  STARLA_LIMIT(long_qr_tile_bytes, 256 * mib);
  /// Stored reflectors are merged into blocks of this width, at which GEMM's inner dimension is long enough.
  STARLA_SIZE(reflector_block, any_gpu_or_cpu(512, 256));
  STARLA_SIZE(fp32_reflector_block, split_or_not(2, 1) * reflector_block);
  /// Cholesky QR takes at most so many columns, since the host works on squares of that order.
  STARLA_LIMIT(cholesky_qr_columns, 256);

  // Dense eigenvalues and singular values

  /// Up to these orders, an eigenproblem with entries of 8 bytes is faster in one task than in two stages. A GPU then
  /// keeps much of the matrix on its chip, so the limits are scaled to as many bytes for other entries.
  STARLA_LIMIT(one_task_eigh_order, gpu_or_cpu(std::min<Index>(by(&GpuRates::multiprocessors, 5300), 5300), 256));
  STARLA_LIMIT(one_task_eigvalsh_order, gpu_or_cpu(one_task_eigh_order * 5 / 6, 256));
  /// Up to this order, the vectors of a tridiagonal matrix are formed in one task. They take three real matrices.
  STARLA_LIMIT(one_task_stedc_order, gpu_or_cpu(std::min<Index>(by_speed(16384), 16384), 0));
  /// Between these orders, the SVD is faster by levels of Gram matrices in FP64 than in two stages.
  STARLA_SIZE(least_gram_levels_order, 33);
  STARLA_LIMIT(gram_levels_order, gpu_or_cpu(by_fp64_speed(12288), 0));
  STARLA_LIMIT(gram_levels_values_order, gpu_or_cpu(by_fp64_speed(4352), 0));
  /// From this order on, the polar factor is faster by iteration than through the SVD.
  STARLA_SIZE(least_qdwh_order, gpu_or_cpu(640, 128));
  /// A matrix in larger tiles than this is copied into those of the two-stage SVD.
  STARLA_LIMIT(largest_svd_tile, 4096);
  /// Up to this order, the projected SVD of an iteration goes to LAPACK directly.
  STARLA_LIMIT(lapack_svd_order, gpu_or_cpu(96, 600));
  /// Where a product with its block takes less than this, that iteration starts with passes that need no host.
  STARLA_LIMIT(power_pass_microseconds, gpu_or_cpu(1500, 0));
  /// Up to this order, LAPACK has a Schur form done before a task would have started.
  STARLA_LIMIT(untasked_schur_order, 256);
  /// At 0, every result of those library solvers fails its verification, so that the fallback runs.
  STARLA_LIMIT(accepts_library_results, 1);
  /// A large Hermitian matrix counts as graded if its rows differ in size by this factor.
  STARLA_SIZE(graded_range, 1'000'000);
  /// At this order, Jacobi's method for a singular graded matrix takes one core some minutes.
  STARLA_LIMIT(jacobi_order, 2048);
  /// A wide band passes over the matrix less often, which pays where the matrix crosses a bus.
  STARLA_SIZE(streamed_band, gpu_or_cpu(std::min<Index>(by_flops_per_bus_byte(1024), 1024), 512));
  /// The same holds where the matrix comes from scratch files.
  STARLA_SIZE(spilled_band, 256);
  /// Up to this order for each core, eigenvalues alone take a narrow band, which shortens their critical path.
  STARLA_LIMIT(narrow_band_order_per_core, 1024);
  STARLA_SIZE(narrow_band, 32);
  /// The reduction to a band delays its update for so many columns. That makes the update faster, and every panel's
  /// corrections slower. A GPU doubles the delay above the given order.
  STARLA_SIZE(update_delay, 128);
  STARLA_LIMIT(long_delay_order, by_speed(8192));
  /// From so many GPUs on, the panels take as long as the updates, so one GPU factors panels alone.
  STARLA_LIMIT(gpus_for_panel_gpu, 6);
  /// A core's strip of columns is at least this wide.
  STARLA_SIZE(least_cpu_strip, 128);
  /// Between these orders, a Hermitian strip is a tile wide and not a large tile, since half of each diagonal block is
  /// updated for nothing.
  STARLA_LIMIT(narrow_strips_above, by_speed(6144));
  STARLA_LIMIT(narrow_strips_up_to, by_speed(16384));
  STARLA_LIMIT(narrow_fp32_strips_up_to, narrow_strips_up_to / split_or_not(2, 1));
  /// One task narrows a band by so many wavefronts.
  STARLA_SIZE(wavefronts_per_task, 32);
  /// On CPUs, a task of the chase covers between so many widths of the band. Fewer make tasks brief, and more leave
  /// cores without one.
  STARLA_SIZE(least_chase_chunk, 4);
  STARLA_SIZE(most_chase_chunk, 32);
  /// The reflectors of so many sweeps of the chase are stored, and applied, together.
  STARLA_SIZE(bundle_sweeps, gpu_or_cpu(2048, 512));
  /// A task of bisection needs the first number of values to fill a GPU. The second keeps it brief.
  STARLA_SIZE(least_bisection_values, by(&GpuRates::multiprocessors, 1024));
  STARLA_SIZE(most_bisection_values, by(&GpuRates::multiprocessors, 16384));
  /// With fewer cores, or up to this order, dqds in one task is faster than shares of bisection.
  STARLA_LIMIT(bisection_cores, 8);
  STARLA_LIMIT(dqds_order, 256);
  /// Divide and conquer leaves this order to LAPACK. It is over 256, since a power of two gains a column.
  STARLA_SIZE(divide_and_conquer_leaf, 260);
  /// A task solves at least so many secular equations.
  STARLA_SIZE(secular_roots_per_task, 256);
  /// Vectors go back through the chase in panels of at most this width.
  STARLA_SIZE(vector_panel, gpu_or_cpu(4096, 384));
  /// Narrower panels than this would leave a GPU waiting for the launches of its kernels.
  STARLA_SIZE(least_gpu_vector_panel, by(&GpuRates::multiprocessors, 1024));
  /// Above this order, the panels share one scratch tile of that width, so that more of them fit a GPU at once.
  STARLA_LIMIT(shared_scratch_order, 8192);
  STARLA_SIZE(shared_scratch_columns, 2048);

  // Blocks of operators

  /// A dense operator is shared among the workers in tiles of at least this order.
  STARLA_SIZE(operator_tile, gpu_or_cpu(by_speed(4096), 512));
  /// A task evaluates a kernel matrix in a square of at most this order.
  STARLA_SIZE(kernel_block, gpu_or_cpu(by_speed(16384), 4096));
  /// The low-rank approximation of a kernel matrix takes at most so many bytes on each GPU or rank. Kernel matrices are
  /// chosen for their small memory, so it stays modest even where there is more.
  STARLA_SIZE(kernel_approximation_bytes, 2400 * mib);
  /// The entries of an operator are formed in strips of at least so many bytes.
  STARLA_SIZE(entry_strip_bytes, 128 * mib);
  /// A task transforms so many bytes of columns by FFT.
  STARLA_SIZE(fourier_bytes, 32 * mib);
  /// A task transforms so many bytes of a Toeplitz product. On a CPU they stay in the cache.
  STARLA_SIZE(toeplitz_bytes, gpu_or_cpu(32 * mib, mib));
  /// A product of an operator with a matrix takes at most so many columns at once.
  STARLA_SIZE(product_strip_columns, 512);
  /// A solve takes so many right-hand sides at once, or more of short ones, up to so many entries.
  STARLA_SIZE(solve_strip_columns, 2048);
  STARLA_LIMIT(solve_strip_entries, 1 << 22);
  /// An estimator multiplies at most so many probes, of at most so many bytes, at once.
  STARLA_SIZE(probes_at_once, gpu_or_cpu(16384, 512));
  STARLA_SIZE(probe_bytes, gpu_or_cpu(1024 * mib, 32 * mib));

  // Direct or iterative

  /// An operator up to this order is quick to form and factor.
  STARLA_LIMIT(direct_order, gpu_or_cpu(by_fp64_speed(32768), 8192));
  /// Where there is also an estimate, an exact result may take as long as four LUs of this order.
  STARLA_LIMIT(exact_order, gpu_or_cpu(by_fp64_speed(50000), 10000));
  /// An FP64 solve factors in FP32 if that is predicted to take under this share of the time, in percent. The share
  /// also bounds what is lost on a matrix that refinement cannot solve.
  STARLA_LIMIT(mixed_precision_percent, 50);
  /// Above this share, it first looks at the leading columns for signs that the matrix is too ill-conditioned.
  STARLA_LIMIT(mixed_forecast_percent, 20);
  /// A sparse matrix up to this order is factored as a dense one.
  STARLA_LIMIT(sparse_order, 1000);
  /// A dense factorisation does so many flops while the sparse one, on the host, does one.
  STARLA_SIZE(dense_speedup, gpu_or_cpu(by(&GpuRates::flops64, 200), 8));
  /// A sparse factorisation may take so many flops even where the dense one would be faster.
  STARLA_LIMIT(sparse_flops, 0);
  /// Up to this order, the diagonal and the trace of a part of an operator may come from products with it.
  STARLA_LIMIT(exact_diagonal_order, 4096);
  /// Up to this order, a part of an operator that is not Hermitian may be diagonalised through its Schur form.
  STARLA_LIMIT(dense_schur_order, 1500);
  /// A Hermitian operator up to this order is quick to form and diagonalise.
  STARLA_LIMIT(dense_eigh_order, gpu_or_cpu(by_fp64_speed(16384), 4096));
  /// Up to this order, eigenpairs on which an iteration fails are taken from the dense form.
  STARLA_LIMIT(dense_eigenvalues_order, dense_eigh_order);
  /// Up to this order, a Krylov search that stalls ends with a basis of the whole space, which is exact.
  STARLA_LIMIT(whole_space_order, 3000);
  /// Below this order, a Krylov basis of the whole space is as quick as shift-and-invert.
  STARLA_LIMIT(shift_order, 800);
  /// At this order, reading the columns of a user's function, to balance it, takes some minutes.
  STARLA_LIMIT(stored_function_order, 1 << 17);
  /// Inverse iteration mends eigenpairs up to this order. It factors dense forms while the number of pairs times the
  /// cube of the order is within the second limit.
  STARLA_LIMIT(inverse_iteration_order, unlimited);
  STARLA_LIMIT(inverse_iteration_work, gpu_or_cpu(by(&GpuRates::flops64, 10'000'000'000'000), 20'000'000'000));

  // Batches

  /// Up to this order, the members of a batch are factored together. A larger one keeps a GPU busy by itself.
  STARLA_LIMIT(batch_order, 1536);
  /// Up to these orders, a batch of one matrix on a GPU is one task. Larger matrices gain more from a graph than its
  /// tasks cost.
  STARLA_LIMIT(lone_order, by_speed(4096));
  STARLA_LIMIT(lone_cholesky_order, lone_order * 3 / 2);
  STARLA_LIMIT(lone_lu_order, by_speed(4352));
  STARLA_LIMIT(lone_cholesky_qr_order, by_fp64_speed(4096));
  STARLA_LIMIT(lone_svd_order, 256);
  /// A few members of more flops than this go one after the other to all workers, and not each to one core.
  STARLA_LIMIT(batch_core_flops, 100'000'000);
  /// A task takes no more members than it is predicted to finish in this time, since an interrupt has to wait for it.
  STARLA_LIMIT(batch_task_milliseconds, 100);
  /// The most bytes of inputs for one task on a core.
  STARLA_LIMIT(batch_core_bytes, 2 * mib);
  /// A share of a batch travels to a GPU in tiles of about this size.
  STARLA_LIMIT(batch_tile_bytes, 32 * mib);
  /// A batch on the host that the cores would finish in this time stays with them.
  STARLA_LIMIT(batch_host_milliseconds, 10);

  // Partitioning

  /// A graph with up to so many vertices and ends of edges together is partitioned by one task.
  STARLA_LIMIT(one_task_graph_size, 1 << 20);
  /// The stages of a larger graph are split into blocks with about so many vertices and ends of edges.
  STARLA_SIZE(graph_block_size, 1 << 16);
  /// A graph with more vertices is partitioned on a GPU. A smaller one would leave it waiting between short tasks.
  STARLA_LIMIT(cpu_graph_order, 500'000);

  // Matrix functions

  /// Up to this order, a function of a matrix is always formed.
  STARLA_LIMIT(small_function_order, 256);
  /// Above this order, a function of a matrix is not formed where products with it will do.
  STARLA_LIMIT(formed_function_order, dense_eigh_order);
  /// Up to this order, a Schur form on one core is quick.
  STARLA_LIMIT(quick_schur_order, 1024);
  /// Above this order, a Schur form is too slow for forming a function, even as a last resort.
  STARLA_LIMIT(last_resort_schur_order, 4096);
  /// Up to this order, a function takes no longer in FP64 than in FP32.
  STARLA_LIMIT(fp64_function_order, 128);
};

#undef STARLA_SIZE
#undef STARLA_LIMIT

/// The table for the devices of the current call, with the overrides that STARLA_TUNING held when the call began.
const Tuning& tuning();

}  // namespace starla::core

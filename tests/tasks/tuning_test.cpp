#include "tasks/tuning.hpp"

#include <gtest/gtest.h>

#include <random>
#include <stdexcept>

namespace starla::test {
namespace {

core::Tuning tuning_of(const core::GpuRates& rates) { return core::Tuning({.cpus = 8, .gpus = 1, .gpu_rates = rates}); }

/// The parameters that depend on the rates of the GPUs.
std::vector<core::Index> scaled_parameters(const core::Tuning& t) {
  return {t.tile,          t.large_tile,          t.large_tile_order,       t.vector_block_rows, t.lu_panel,
          t.wide_qr_panel, t.gpu_qr_column_bytes, t.least_bisection_values, t.streamed_band,     t.direct_order};
}

TEST(Tuning, CardsLikeTheReferenceGetTheMeasuredValues) {
  const std::vector<core::Index> measured{2048, 4096, 12288, 1 << 18, 1024, 1024, 1 << 18, 1024, 1024, 32768};
  constexpr core::GpuRates h100{50.2e12, 50.2e12, 3.35e12, 50e9, 132};
  constexpr core::GpuRates h100_pcie{38.4e12, 38.4e12, 2.04e12, 50e9, 114};
  constexpr core::GpuRates h200{50.2e12, 50.2e12, 4.81e12, 50e9, 132};
  constexpr core::GpuRates unknown;
  for (const core::GpuRates& card : {h100, h100_pcie, h200, unknown})
    EXPECT_EQ(scaled_parameters(tuning_of(card)), measured);
}

TEST(Tuning, SlowFp64LowersOnlyTheLimitsOfDirectMethods) {
  const core::Tuning gaming_card = tuning_of({0.97e12, 62e12, 1.0e12, 24e9, 128});
  EXPECT_EQ(gaming_card.tile, 2048);
  EXPECT_EQ(gaming_card.direct_order, 16384);
  EXPECT_EQ(gaming_card.dense_speedup, 12);
}

TEST(Tuning, TheSlowestGpuDecides) {
  core::GpuRates both = core::reference_gpu;
  both.include(core::GpuRates{0.19e12, 6.1e12, 0.32e12, 12e9, 40});
  const core::Tuning tuned = tuning_of(both);
  EXPECT_EQ(tuned.tile, 1024);
  EXPECT_EQ(tuned.vector_block_rows, 1 << 15);
  EXPECT_EQ(tuned.gpu_qr_column_bytes, 1 << 17);
}

TEST(Tuning, AnyGpuGetsSaneValues) {
  const core::Tuning cpus({.cpus = 8});
  std::mt19937_64 random(1);
  const auto scattered = [&](double rate) {
    return rate * std::exp2(std::uniform_real_distribution(-12.0, 6.0)(random));
  };
  for (int trial = 0; trial < 1000; ++trial) {
    const core::GpuRates& usual = core::reference_gpu;
    const core::Tuning t = tuning_of({scattered(usual.flops64), scattered(usual.flops32), scattered(usual.bandwidth),
                                      scattered(usual.bus_bandwidth), scattered(usual.multiprocessors)});
    EXPECT_TRUE(t.least_shared_tile < t.tile && t.large_tile == 2 * t.tile && t.large_tile <= 8192);
    EXPECT_TRUE(t.narrow_qr_panel <= t.wide_qr_panel && t.wide_qr_panel <= 1024);
    EXPECT_TRUE(0 < t.least_bisection_values && t.least_bisection_values <= t.most_bisection_values);
    EXPECT_TRUE(t.narrow_strips_above < t.narrow_strips_up_to);
    // The CPUs are still there beside a slow GPU.
    EXPECT_GE(t.direct_order, cpus.direct_order);
    EXPECT_GE(t.exact_order, cpus.exact_order);
    EXPECT_GE(t.dense_eigh_order, cpus.dense_eigh_order);
    EXPECT_GE(t.dense_speedup, cpus.dense_speedup);
  }
}

TEST(Tuning, GpusWithoutAllBodiesLeaveTheRoutesOfCpus) {
  const core::Tuning opencl({.cpus = 8, .gpus = 1, .has_all_bodies = false});
  EXPECT_EQ(opencl.tile, 2048);
  EXPECT_EQ(opencl.one_task_eigh_order, core::Tuning({.cpus = 8}).one_task_eigh_order);
}

TEST(Tuning, AnOverrideChangesItsParameterAndThoseDerivedFromIt) {
  const core::Tuning tuned({.cpus = 8}, "tile=5,dense_eigh_order=0,tile=7");
  EXPECT_EQ(tuned.tile, 7);
  EXPECT_EQ(tuned.formed_function_order, 0);
  EXPECT_EQ(tuned.least_tile, 64);
  for (const char* bad :
       {"tiles=5", "tile", "tile=", "tile=0", "tile=5x", "=5", "direct_order=-1", "tile=5,,least_tile=5"})
    EXPECT_THROW(core::Tuning({}, bad), std::invalid_argument) << bad;
}

}  // namespace
}  // namespace starla::test

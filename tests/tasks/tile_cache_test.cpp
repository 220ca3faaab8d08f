#include "tasks/tile_cache.hpp"

#include <sstream>

#include "tasks/graph_log.hpp"
#include "tests/support/runtime.hpp"

namespace starla::test {
namespace {

constexpr core::Index cached_tile_bytes = 8 * 10 * 10;

/// Plans for a GPU with room for 20 tiles, and only writes down what would move.
class TileCaches : public testing::Test {
 protected:
  void on_small_gpu(core::Index tiles, const std::function<void(const std::vector<core::Tile<double>>&)>& graph) {
    inside([&] {
      if (core::job().ranks().count() > 1) GTEST_SKIP() << "plans for a single rank";
      core::job().log_graphs(log_);
      std::vector<core::Tile<double>> all;
      while (std::ssize(all) < tiles) all.emplace_back(core::Shape{10, 10}, 0).handle().overwrite();
      graph(all);
    });
  }
  bool is_evicted(const core::TileCache& cache, const core::Tile<double>& tile, core::NextUse next) {
    events_.str("");
    cache.release(tile, next);
    return events_.str().starts_with("evict");
  }
  static core::Sweep sweep_over(std::span<const core::Tile<double>> tiles, core::Index workspace_tiles = 0) {
    core::Sweep sweep{
        .tile_bytes = cached_tile_bytes, .workspace = workspace_tiles * cached_tile_bytes, .most_leaving = 2};
    for (const core::Tile<double>& tile : tiles) sweep.tiles.push_back(&tile.handle());
    return sweep;
  }

 private:
  std::ostringstream events_;
  core::GraphLog log_{
      events_, nullptr, {.cpus = 1, .gpus = 1, .streams = 1, .gpu_memory = 20 * cached_tile_bytes}, true};
};

TEST_F(TileCaches, APassNarrowsTheTaskWindowOnlyIfItDoesNotFit) {
  on_small_gpu(1, [&](const auto& tiles) {
    const core::Index usual = core::job().task_window();
    EXPECT_FALSE(is_evicted({20 * cached_tile_bytes, cached_tile_bytes}, tiles[0], core::NextUse::next_stage));
    EXPECT_EQ(core::job().task_window(), usual);
    EXPECT_TRUE(is_evicted({21 * cached_tile_bytes, cached_tile_bytes}, tiles[0], core::NextUse::next_stage));
    EXPECT_EQ(core::job().task_window(), 10);
  });
}

TEST_F(TileCaches, ASweepKeepsItsFirstTilesBesideTheWorkspaceAndThoseThatLeave) {
  on_small_gpu(30, [&](const auto& tiles) {
    auto cache = core::TileCache::for_sweeps();
    cache.begin_sweep(sweep_over(tiles, 5));
    for (std::size_t k = 0; k < tiles.size(); ++k)
      EXPECT_EQ(is_evicted(cache, tiles[k], core::NextUse::next_sweep), k >= 20 - 5 - 3) << k;
    EXPECT_TRUE(is_evicted(cache, tiles[0], core::NextUse::next_stage));
  });
}

TEST_F(TileCaches, NothingMovesOnceASweepFits) {
  on_small_gpu(21, [&](const auto& tiles) {
    auto cache = core::TileCache::for_sweeps();
    cache.begin_sweep(sweep_over(tiles));
    EXPECT_TRUE(cache.streams());
    cache.begin_sweep(sweep_over(std::span(tiles).first(20)));
    EXPECT_FALSE(is_evicted(cache, tiles[19], core::NextUse::next_sweep));
  });
}

TEST_F(TileCaches, AGroupLeavesAQuarterOfTheRoomAndHasAtLeastOneLine) {
  on_small_gpu(0, [](const auto&) {
    const core::TileCache cache(100 * cached_tile_bytes, cached_tile_bytes);
    EXPECT_EQ(cache.lines_in_group(10, [](core::Index line) { return line + 1; }), 5);
    EXPECT_EQ(cache.lines_in_group(3, [](core::Index line) { return line + 1; }), 3);
    EXPECT_EQ(cache.lines_in_group(10, [](core::Index) { return 99; }), 1);
  });
}

}  // namespace
}  // namespace starla::test

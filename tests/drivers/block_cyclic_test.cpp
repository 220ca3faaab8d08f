#include "tests/support/dense.hpp"
#include "tests/support/runtime.hpp"

namespace starla::test {
namespace {

/// The rows or columns of one process, counted one by one.
std::vector<Index> dealt_to(Index process, Index length, Index block, Index first, Index processes) {
  std::vector<Index> own;
  for (Index k = 0; k < length; ++k) {
    if ((k / block + first) % processes == process) own.push_back(k);
  }
  return own;
}

TEST(BlockCyclic, AnyLayoutGoesInAndComesOut) {
  std::mt19937 random(4);
  const auto draw = [&](Index least, Index most) { return std::uniform_int_distribution<Index>(least, most)(random); };
  const Runtime& runtime = shared_runtime();
  for (int trial = 0; trial < 25; ++trial) {
    BlockCyclic l{draw(0, 60), draw(0, 60), draw(1, 25), draw(1, 25), draw(1, runtime.ranks())};
    l.grid_cols = runtime.ranks() / l.grid_rows;
    std::tie(l.first_row, l.first_col, l.ranks_by_rows) =
        std::tuple(draw(0, l.grid_rows - 1), draw(0, l.grid_cols - 1), trial % 2 == 0);
    const Index rank = runtime.rank();
    const bool takes_part = rank < l.grid_rows * l.grid_cols;
    const auto rows = dealt_to(l.ranks_by_rows ? rank / l.grid_cols : rank % l.grid_rows, takes_part ? l.rows : 0,
                               l.row_block, l.first_row, l.grid_rows);
    const auto cols = dealt_to(l.ranks_by_rows ? rank % l.grid_cols : rank / l.grid_rows, l.cols, l.col_block,
                               l.first_col, l.grid_cols);
    const Dense whole = random_dense(l.rows, l.cols, Precision::c128, random);
    const auto local = [&](auto is_kept) {
      return Dense(std::ssize(rows) + 2, std::ssize(cols), [&](Index i, Index j) {
        return i < std::ssize(rows) && is_kept(rows[i], cols[j]) ? whole(rows[i], cols[j]) : -1;
      });
    };
    const auto view = [&](Dense& own) {
      return ArrayView::on_host(own.entries.data(), std::ssize(rows), own.cols, own.rows);
    };

    Dense given = local([](Index, Index) { return true; });
    const Matrix a = from_block_cyclic(runtime, l, view(given), {.tile = draw(5, 30)});
    EXPECT_EQ(Dense(a).entries, whole.entries);
    const std::optional<Uplo> only =
        trial % 3 == 0 ? std::nullopt : std::optional(trial % 3 == 1 ? Uplo::lower : Uplo::upper);
    Dense back = local([](Index, Index) { return false; });
    to_block_cyclic(a, l, view(back), only);
    EXPECT_EQ(back.entries,
              local([&](Index i, Index j) { return !only || (only == Uplo::lower ? i >= j : i <= j); }).entries);
  }
}

TEST(BlockCyclic, BadLayoutsAreRefusedOnEveryRank) {
  std::vector<double> entries(16);
  const auto refused = [&](const BlockCyclic& layout, const char* text) {
    return fails(Error::Kind::input, text,
                 [&] { from_block_cyclic(shared_runtime(), layout, ArrayView::on_host(entries.data(), 4, 4, 4)); });
  };
  EXPECT_TRUE(refused({5, 4}, "rank 0 needs an array of 5x4"));
  EXPECT_TRUE(refused({4, 4, 0}, "no blocks of 0x1"));
  EXPECT_TRUE(refused({4, 4, 1, 1, 9, 9}, "grid of 9x9"));
  EXPECT_TRUE(refused({4, 4, 1, 1, 1, 1, 1}, "not in the grid"));
  EXPECT_TRUE(refused({-4, 4}, "negative"));
  if (shared_runtime().ranks() > 1) {
    EXPECT_TRUE(refused({4, 4, 1 + shared_runtime().rank()}, "differs between ranks"));
  }
}

}  // namespace
}  // namespace starla::test

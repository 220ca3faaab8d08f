#include "codelets/band/apply_recorded.hpp"
#include "codelets/band/chase_back_transform.hpp"
#include "codelets/band/delayed_update.hpp"
#include "codelets/band/diamonds.hpp"
#include "codelets/band/group_reflectors.hpp"
#include "tests/support/both_bodies.hpp"

namespace starla::test {
namespace {

using namespace core;

template <class T> using BandBodies = BothBodies<T>;
TYPED_TEST_SUITE(BandBodies, ArithmeticTypes);

/// Reflectors as the chase records them. Their entries are small, so that a product of many stays near 1 in norm.
template <class T> Array<T> random_record(ChaseBlocks blocks) {
  Array<T> record = random_array<T>(blocks.record().rows, blocks.record().cols);
  for (T& entry : record.entries) entry = entry / static_cast<Real<T>>(8);
  return record;
}

/// Vectors with the rows of zeros that the way back through the chase needs.
template <class T> Array<T> padded_vectors(ChaseBlocks blocks, Index cols) {
  Array<T> x = random_array<T>(blocks.order + 2 * blocks.width, cols);
  set<T>(Cpu{}, x.view().row_range(blocks.order, 2 * blocks.width));
  return x;
}

TYPED_TEST(BandBodies, BlocksOfTheChaseMatchCpu) {
  using T = TypeParam;
  constexpr ChaseBlocks blocks{.order = 333, .width = 16, .first_sweep = 32, .sweeps = 50};
  const Array<T> record = random_record<T>(blocks);
  const Array<T> room(blocks.storage());
  EXPECT_LT(bodies_differ<1>(GroupReflectors<T>{blocks}, record, room), 20 * epsilon<T>);
  const Array<T> storage = std::get<1>(on_cpu(GroupReflectors<T>{blocks}, record, room));
  const ChaseBackTransform<T> task{blocks};
  EXPECT_LT(bodies_differ<1>(task, storage, padded_vectors<T>(blocks, 37), Array<T>(task.buffer(37))), 50 * epsilon<T>);
}

template <class T> class RecordedReflectors : public testing::Test {};
TYPED_TEST_SUITE(RecordedReflectors, ArithmeticTypes);

TYPED_TEST(RecordedReflectors, ActAsTheirBlocksOnDrawnShapes) {
  using T = TypeParam;
  std::mt19937 random(0);
  const auto up_to = [&](Index most) { return std::uniform_int_distribution<Index>(1, most)(random); };
  for (int draw = 0; draw < 24; ++draw) {
    const Index order = 1 + up_to(draw % 2 == 0 ? 300 : 20);
    const Index width = draw % 3 == 0 ? 64 : 1 + up_to(40);
    const Index first = draw % 4 == 0 ? 0 : up_to(order - 1) - 1;
    const ChaseBlocks blocks{order, width, first, draw % 4 == 0 ? order - 1 : up_to(order - 1 - first)};
    const Array<T> record = random_record<T>(blocks);
    const Array<T> x = padded_vectors<T>(blocks, up_to(130));
    const Array<T> storage = std::get<1>(on_cpu(GroupReflectors<T>{blocks}, record, Array<T>(blocks.storage())));
    const ChaseBackTransform<T> by_blocks{blocks};
    const ApplyRecorded<T> direct{blocks};
    EXPECT_LT(distance(std::get<1>(on_cpu(by_blocks, storage, x, Array<T>(by_blocks.buffer(x.cols)))),
                       std::get<1>(on_cpu(direct, record, x, Array<T>(direct.buffer(x.cols))))),
              50 * epsilon<T>)
        << "draw " << draw;
  }
}

template <class T> using DiamondBodies = BothBodies<T>;
TYPED_TEST_SUITE(DiamondBodies, ArithmeticTypes);

TYPED_TEST(DiamondBodies, MatchCpuAndTheBlocks) {
  using T = TypeParam;
  // The order is odd, which gives the vectors the even leading dimension that the kernel needs.
  constexpr ChaseBlocks blocks{.order = 333, .width = Diamonds<T>::width, .first_sweep = 64, .sweeps = 150};
  const Array<T> record = random_record<T>(blocks);
  const Array<double> room(Diamonds<T>{blocks}.storage(), 0);
  EXPECT_LT(bodies_differ<1>(GroupDiamonds<T>{{blocks}}, record, room), 20 * epsilon<double>);
  const Array<double> diamonds = std::get<1>(on_cpu(GroupDiamonds<T>{{blocks}}, record, room));
  const Array<T> x = padded_vectors<T>(blocks, 21);
  EXPECT_LT(bodies_differ<1>(ApplyDiamonds<T>{{blocks}}, diamonds, x), 50 * epsilon<T>);

  const Array<T> storage = std::get<1>(on_cpu(GroupReflectors<T>{blocks}, record, Array<T>(blocks.storage())));
  const ChaseBackTransform<T> by_blocks{blocks};
  EXPECT_LT(distance(std::get<1>(on_cpu(by_blocks, storage, x, Array<T>(by_blocks.buffer(x.cols)))),
                     std::get<1>(on_gpu(ApplyDiamonds<T>{{blocks}}, diamonds, x))),
            50 * epsilon<T>);
}

TYPED_TEST(BandBodies, UpdatedPanelsMatchCpu) {
  using T = TypeParam;
  for (const Index delayed : {0, 48}) {
    const Array<T> panel = random_array<T>(700, 24);
    const Array<T> near = random_array<T>(690, delayed);
    const Array<T> far = random_array<T>(24, delayed);
    const Array<T> square(24, 24);
    const UpdatedPanelQr<T> task{24};
    // The bodies may choose reflectors of other signs, so this compares Rᴴ·R, and U with V·T.
    const auto gram_of_r = [&](auto operands) {
      auto& [v, unused_near, unused_far, r, t, u] = operands;
      Array<T> product(u.rows, u.cols);
      gemm<T>(Cpu{}, {.beta = 0}, v.view().row_range(task.skipped, u.rows), t.view(), product.view());
      EXPECT_LT(distance(product, u), 20 * epsilon<T>);
      const auto upper = HostMatrix<T>::copy_of(r.view(), {.part = Part::upper});
      Array<T> gram = square;
      gemm<T>(Cpu{}, {.op_a = Op::adjoint, .beta = 0}, upper.view(), upper.view(), gram.view());
      return gram;
    };
    EXPECT_LT(distance(gram_of_r(on_cpu(task, panel, near, far, square, square, Array<T>(666, 24))),
                       gram_of_r(on_gpu(task, panel, near, far, square, square, Array<T>(666, 24)))),
              50 * epsilon<T>);
  }
}

TYPED_TEST(BandBodies, DelayedUpdatesMatchCpu) {
  using T = TypeParam;
  constexpr double close = 50 * epsilon<T>;
  const auto tall = [](Index cols) { return random_array<T>(300, cols); };
  for (const bool starts : {false, true}) {
    for (const Op op : {Op::none, Op::adjoint})
      EXPECT_LT(bodies_differ<2>(StripProduct<T>{op, false, 40, starts}, tall(70), tall(16), tall(16)), close);
    EXPECT_LT(
        bodies_differ<2>(StripProduct<T>{Op::none, true, 40, starts}, random_array<T>(260, 70), tall(16), tall(16)),
        close);
  }
  for (const Index delayed : {0, 48})
    EXPECT_LT(bodies_differ<3>(DelayedProduct<T>{}, tall(delayed), tall(delayed), tall(16), tall(16)), close);
  for (const bool is_hermitian : {false, true}) {
    const Array<T> factor(300, is_hermitian ? 32 : 16);
    EXPECT_LT(bodies_differ<4>(DelayUpdate<T>{is_hermitian}, tall(16), tall(16), tall(16), tall(16), factor, factor),
              close);
    EXPECT_LT(bodies_differ<5>(DelayUpdate<T>{is_hermitian}, tall(16), tall(16), tall(16), tall(16), factor, factor),
              close);
  }
}

}  // namespace
}  // namespace starla::test

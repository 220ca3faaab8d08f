#include "codelets/elementwise/exchange.hpp"

#ifdef STARLA_CUDA

#include "tests/support/both_bodies.hpp"

namespace starla::test {
namespace {

using namespace core;

template <class T> class ExchangeBodies : public BothBodies<T> {
 protected:
  /// The caller's array, in the host's memory or on the GPU, and by rows or by columns.
  static GpuArray<T> outside(View<T> entries, bool by_rows) {
    return {by_rows ? strided(entries).transposed() : strided(entries), 0};
  }
  static void expect_same(const Norms& cpu, const Norms& gpu) {
    EXPECT_EQ(cpu.largest, gpu.largest);
    EXPECT_NEAR(static_cast<double>(gpu.squares.root() / cpu.squares.root()), 1, 100 * epsilon<T>);
  }

  Array<T> whole = random_array<T>(200, 200);
};
TYPED_TEST_SUITE(ExchangeBodies, ArithmeticTypes);

TYPED_TEST(ExchangeBodies, ImportsMatchCpu) {
  using T = TypeParam;
  GpuBench bench;
  for (const bool by_rows : {false, true}) {
    const GpuArray<T> host = this->outside(this->whole.view(), by_rows);
    const GpuArray<T> device = this->outside(bench.mirror(this->whole), by_rows);
    auto [cpu, cpu_norms] = on_cpu(Import<GpuArray<T>>{host, {30, 7}}, Array<T>(150, 70), Array<Norms>(1, 1));
    auto [gpu, gpu_norms] = on_gpu(Import<GpuArray<T>>{device, {30, 7}}, Array<T>(150, 70), Array<Norms>(1, 1));
    EXPECT_EQ(distance(cpu, gpu), 0);
    this->expect_same(cpu_norms(0), gpu_norms(0));

    const Array<T> lower(90, 70);
    const Array<T> upper(70, 90);
    const Array<SymmetryNorms> sums(1, 1);
    auto expected = on_cpu(ImportPair<GpuArray<T>>{host, {100, 20}, true}, lower, upper, sums);
    auto found = on_gpu(ImportPair<GpuArray<T>>{device, {100, 20}, true}, lower, upper, sums);
    EXPECT_EQ(distance(std::get<0>(expected), std::get<0>(found)), 0);
    EXPECT_EQ(distance(std::get<1>(expected), std::get<1>(found)), 0);
    this->expect_same(std::get<2>(expected)(0).entries, std::get<2>(found)(0).entries);
    this->expect_same(std::get<2>(expected)(0).gaps, std::get<2>(found)(0).gaps);
  }
}

TYPED_TEST(ExchangeBodies, ExportsMatchCpu) {
  using T = TypeParam;
  Array<T> a = random_array<T>(70, 70, 2);
  for (const Part part : {Part::all, Part::lower, Part::hermitian}) {
    for (const Position origin : {Position{20, 20}, Position{100, 20}}) {
      const bool by_rows = origin.row == origin.col;
      Array<T> expected = this->whole;
      Array<T> found = this->whole;
      GpuBench bench;
      on_cpu(Export<GpuArray<T>>{this->outside(expected.view(), by_rows), origin, part}, a, Array<Norms>(1, 1));
      on_gpu(Export<GpuArray<T>>{this->outside(bench.mirror(found), by_rows), origin, part}, a, Array<Norms>(1, 1));
      bench.copy_back();
      EXPECT_EQ(distance(expected, found), 0);
      EXPECT_GT(distance(expected, this->whole), 0);
    }
  }
}

}  // namespace
}  // namespace starla::test

#endif

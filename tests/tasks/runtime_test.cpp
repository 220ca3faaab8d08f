#include "tasks/runtime.hpp"

#include <thread>

#include "graphs/base/entrywise.hpp"
#include "graphs/base/norms.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/runtime.hpp"

namespace starla::test {
namespace {

struct Throwing {
  static constexpr auto name = "throwing";
  static core::Cost cost(core::Shape) { return {}; }
  void cpu(core::InOut<double>) const { throw std::invalid_argument("from a task"); }
  void cuda(core::Gpu&, core::InOut<double> a) const { cpu(a); }
};

TEST(Tasks, AnErrorLeavesItsTaskOnEveryRankAndTheRuntimeGoesOn) {
  EXPECT_TRUE(fails(Error::Kind::input, "from a task", [] {
    inside([] {
      const core::Matrix<double> a({8, 8}, 4);
      submit({}, Throwing{}, a(1, 0));
      core::shift(a, 1);
      core::job().wait();
    });
  }));
  EXPECT_NEAR(Cholesky(Matrix::load(shared_runtime(), "gen:kms:10")).logdet(), 9 * std::log(0.75), 1e-14);
}

TEST(Tasks, ANarrowWindowHoldsSubmissionBack) {
  inside([] {
    const core::Matrix<double> a({1, 1}, 1);
    const core::Counters& counters = core::job().counters();
    const core::Measurement taken = core::job().measure(0, [&] {
      core::job().narrow_task_window(8);
      for (Index submitted = 1; submitted <= 200; ++submitted) {
        core::shift(a, 1);
        if (a(0, 0).handle().is_local()) {
          EXPECT_LE(submitted - counters.cpu_tasks - counters.cuda_tasks, 8);
        }
      }
    });
    EXPECT_EQ(taken.cpu_tasks + taken.cuda_tasks, 200);
    EXPECT_EQ(core::norms_of(a).largest, 200);
  });
}

TEST(Runtime, OnlyOneRunsAtATime) {
  shared_runtime();
  EXPECT_TRUE(fails(Error::Kind::input, "running already", [] { const Runtime second; }));
}

TEST(Runtime, LastsAsLongAsItsMatrices) {
  std::optional<Matrix> a;
  {
    const WithRuntime own({});
    a = Matrix::load(shared_runtime(), "gen:minij:3");
  }
  EXPECT_EQ(Cholesky(std::move(*a)).lower().entries<double>(), (std::vector<double>{1, 1, 1, 0, 1, 1, 0, 0, 1}));
}

TEST(Runtime, SleepsBetweenCallsAndRestoresTheEnvironment) {
  const auto cpu_seconds = [] { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; };
  {
    const WithRuntime own({});
    std::this_thread::sleep_for(std::chrono::milliseconds(300));  // OpenBLAS's threads spin at first
    const double before = cpu_seconds();
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    EXPECT_LT(cpu_seconds() - before, 0.15);
  }
  EXPECT_EQ(std::getenv("STARPU_TARGET_CLEAN_BUFFERS"), nullptr);
}

TEST(Budget, TheGpuHoldsItsBudgetWithAMatrixFourTimesAsLarge) {
  SKIP_WITHOUT_GPU();
  constexpr Index budget = 32 << 20;
  const WithRuntime own({.cpus = 0, .gpu_memory = budget});
  const Report report = inverse(Matrix::load(shared_runtime(), "gen:spd:4096"), {.check = true}).report;
  EXPECT_TRUE(report.check->passed());
  EXPECT_LE(report.gpu_peak_bytes, budget);
  EXPECT_TRUE(fails(Error::Kind::resources, "resident",
                    [] { Cholesky(Matrix::load(shared_runtime(), "gen:spd:4096"), {.resident = true}); }));
  EXPECT_TRUE(fails(Error::Kind::resources, "the least that will do",
                    [] { Matrix::load(shared_runtime(), "gen:spd:4096", {.tile = 1024}); }));
}

TEST(Budget, AResidentRunMovesNothing) {
  SKIP_WITHOUT_GPU();
  const WithRuntime own({.cpus = 0, .gpus = 1});
  const auto run = [](bool resident) {
    return Cholesky(Matrix::load(shared_runtime(), "gen:spd:1024", {.tile = 256}), {.resident = resident}).report();
  };
  EXPECT_EQ(run(true).bytes_to_gpu + run(true).bytes_from_gpu, 0);
  Index workspace = 0;
  inside([&] { workspace = core::job().capacity().gpu_workspace; });
  EXPECT_LT(run(true).gpu_peak_bytes - workspace, 11 * 256 * 256 * 8);
  EXPECT_EQ(run(false).bytes_to_gpu, 10 * 256 * 256 * 8);
  EXPECT_EQ(run(false).bytes_from_gpu, 10 * 256 * 256 * 8);
}

}  // namespace
}  // namespace starla::test

// Calls from several threads, and a program's own use of StarPU.
#include <starpu.h>

#include <future>
#include <latch>
#include <random>

#include "graphs/base/entrywise.hpp"
#include "tasks/job.hpp"
#include "tasks/scopes.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/runtime.hpp"

namespace starla::test {
namespace {

double kms_logdet(Index n) { return static_cast<double>(n - 1) * std::log(0.75); }

double logdet_in_tiles(Index n, Index tile) {
  return Cholesky(Matrix::load(shared_runtime(), "gen:kms:" + std::to_string(n), {.tile = tile})).logdet();
}

/// A call of an identity whose first product waits to be let go.
class HeldCall {
 public:
  HeldCall() { has_begun_.wait(); }
  HeldCall(const HeldCall&) = delete;
  HeldCall& operator=(const HeldCall&) = delete;
  ~HeldCall() = default;

  std::thread::id thread() const { return thread_; }
  MatrixResult finish() {
    may_go_on_.count_down();
    return result_.get();
  }

 private:
  MatrixResult multiply() {
    const auto product = [this](const Multiplication<double>& m) {
      thread_ = Runtime::calling_thread();
      has_begun_.count_down();
      may_go_on_.wait();
      std::copy_n(m.x, 4, m.y);
    };
    return gemm(Operator::of<double>(shared_runtime(), 4, 4, {product}),
                Matrix::load(shared_runtime(), "gen:normal:4x1"));
  }

  std::latch has_begun_{1}, may_go_on_{1};
  std::thread::id thread_;
  std::future<MatrixResult> result_ = std::async(std::launch::async, [this] { return multiply(); });
};

TEST(Jobs, ACallEndsWhileAnotherIsInItsProduct) {
  const WithRuntime own({.cpus = 2, .alone = true});
  HeldCall held;
  EXPECT_NEAR(logdet_in_tiles(90, 16), kms_logdet(90), 1e-12);
  EXPECT_TRUE(fails(Error::Kind::numerical, "",
                    [] { const Cholesky bad((-1.0 * Operator::identity(shared_runtime(), 3)).dense()); }));
  const Report report = held.finish().report;
  EXPECT_LT(report.cpu_tasks + report.cuda_tasks, 10) << "it counts only its own tasks";
}

TEST(Jobs, AnInterruptEndsOnlyTheCallsOfItsThread) {
  const WithRuntime own({.cpus = 3, .alone = true});
  HeldCall interrupted;
  HeldCall spared;
  shared_runtime().set_interrupted(true, interrupted.thread());
  EXPECT_NEAR(logdet_in_tiles(40, 16), kms_logdet(40), 1e-12);
  EXPECT_TRUE(fails(Error::Kind::resources, "interrupted", [&] { interrupted.finish(); }));
  EXPECT_EQ(spared.finish().matrix.rows(), 4);
}

TEST(Jobs, AProductThatCallsStarlaGetsAnError) {
  const auto product = [](const Multiplication<double>&) { logdet_in_tiles(3, 3); };
  EXPECT_TRUE(fails(Error::Kind::resources, "cannot call Starla",
                    [&] { eig(Operator::of<double>(shared_runtime(), 9, 9, {product})); }));
}

TEST(Jobs, ThreadsShareAnOperatorAndItsParts) {
  const Operator grid = Operator::load(shared_runtime(), "gen:grid:60");
  const Operator doubled = grid + grid;
  std::vector<std::jthread> threads(4);
  for (std::size_t k = 0; k < threads.size(); ++k) {
    threads[k] = std::jthread([&, k] {
      for (int round = 0; round < 5; ++round) {
        const double found = logdet(k % 2 == 0 ? grid : doubled, {}, {.isolated = round % 2 == 0}).value;
        EXPECT_NEAR(found, std::log(61) + (k % 2 == 0 ? 0 : 60 * std::log(2)), 1e-9);
      }
    });
  }
}

TEST(Jobs, DrawnCallsFromSeveralThreadsKeepWithinABudgetForFew) {
  const WithRuntime own({.host_memory = 3 << 20, .alone = true});
  std::vector<std::jthread> threads(6);
  for (unsigned seed = 0; seed < threads.size(); ++seed) {
    threads[seed] = std::jthread([seed] {
      std::mt19937 random(seed);
      for (int round = 0; round < 12; ++round) {
        const Index n = 1 + static_cast<Index>(random() % 300);
        std::vector<double> a(n * n);
        for (Index k = 0; k < n * n; ++k) a[k] = std::pow(0.5, std::abs(k % n - k / n));
        const bool is_bad = random() % 4 == 0;
        if (is_bad) a.back() = -1;
        std::vector<double> x(n * n);
        const auto factor = [&] {
          cholesky_into(Matrix::borrow(shared_runtime(), ArrayView::on_host(a.data(), n, n, n), {.tile = 64}),
                        ArrayView::on_host(x.data(), n, n, n));
        };
        if (is_bad) {
          EXPECT_TRUE(fails(Error::Kind::numerical, std::to_string(n), factor));
        } else {
          factor();
          EXPECT_NEAR(x.back(), n == 1 ? 1 : std::sqrt(0.75), 1e-14);
        }
      }
    });
  }
}

/// Runs a task of the program's own, and tells whether it has run.
bool runs_own_task() {
  bool has_run = false;
  starpu_codelet codelet{};
  codelet.cpu_funcs[0] = [](void**, void* flag) { *static_cast<bool*>(flag) = true; };
  starpu_task* const task = starpu_task_create();
  task->cl = &codelet;
  task->cl_arg = &has_run;
  task->synchronous = 1;
  return starpu_task_submit(task) == 0 && has_run;
}

TEST(OwnStarpu, TasksRunBesideARuntime) {
  const WithRuntime own({.cpus = 1, .alone = true});
  EXPECT_TRUE(runs_own_task());
  EXPECT_NEAR(logdet_in_tiles(40, 16), kms_logdet(40), 1e-12);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));  // the workers fall asleep
  EXPECT_TRUE(runs_own_task());
}

TEST(OwnStarpu, AStartAfterTheRuntimeSharesItsWorkersAndOneBeforeIsRefused) {
  {
    const WithRuntime own({.cpus = 1, .gpus = 0, .alone = true});
    ASSERT_EQ(starpu_init(nullptr), 0);
    EXPECT_TRUE(runs_own_task());
  }
  EXPECT_TRUE(runs_own_task());
  EXPECT_TRUE(fails(Error::Kind::input, "make the Runtime before starpu_init", [] { shared_runtime(); }));
  EXPECT_TRUE(runs_own_task());
  starpu_shutdown();
  EXPECT_NEAR(logdet_in_tiles(40, 16), kms_logdet(40), 1e-12);
}

TEST(Jobs, KeepTheirArithmeticToThemselves) {
  inside([] {
    if (core::job().ranks().uses_mpi()) GTEST_SKIP() << "the jobs of ranks take turns";
    const core::ArithmeticScope fast(core::Math::fast);
    std::thread([] { inside([] { EXPECT_EQ(core::ArithmeticScope::current(), core::Math::strict); }); }).join();
    EXPECT_EQ(core::ArithmeticScope::current(), core::Math::fast);
  });
}

// tests/drivers/test_failing_ranks.py runs these two in processes of their own.
TEST(OwnStarpu, DISABLED_AStartBeforeAnyRuntime) {
  ASSERT_EQ(starpu_init(nullptr), 0);
  EXPECT_TRUE(fails(Error::Kind::input, "make the Runtime before starpu_init", [] { shared_runtime(); }));
  EXPECT_TRUE(runs_own_task());
  starpu_shutdown();
}

TEST(Ranks, DISABLED_OneThrowsInTheMiddleOfAGraph) {
  inside([] {
    const core::Matrix<double> a({8, 8}, 4);
    const core::Matrix<double> whole({8, 8}, 8);
    if (core::job().ranks().rank() == 1) throw std::bad_alloc();
    core::copy(a, whole);
    core::job().wait();
  });
  ADD_FAILURE() << "the graph cannot have ended";
}

}  // namespace
}  // namespace starla::test

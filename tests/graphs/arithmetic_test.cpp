#include <thread>

#include "codelets/blas/gemm.hpp"
#include "codelets/blas/herk.hpp"
#include "codelets/blas/trmm.hpp"
#include "codelets/blas/trsm.hpp"
#include "codelets/lu/getrf.hpp"
#include "codelets/lu/getrs.hpp"
#include "graphs/solvers/factorise.hpp"
#include "graphs/solvers/judge.hpp"
#include "tasks/job.hpp"
#include "tasks/submit.hpp"
#include "tests/support/runtime.hpp"

namespace starla::test {
namespace {

using core::ArithmeticScope;

/// Writes down whether the arithmetic that reaches a codelet is fast.
template <class Codelet> struct ShowsArithmetic : Codelet {
  static core::Cost cost(core::Shape) { return {}; }
  void cpu(core::Out<int> is_fast) const {
    if constexpr (requires { this->product; })
      is_fast(0) = this->product.math == core::Math::fast;
    else
      is_fast(0) = this->math == core::Math::fast;
  }

 private:
  using Codelet::cuda;
};

template <class... Codelets> int count_fast() {
  int count = 0;
  const auto add = [&](const auto& codelet) {
    const core::Tile<int> is_fast({1, 1}, 0);
    submit({}, codelet, is_fast);
    is_fast.read([&](core::In<int> flag) { count += flag(0); });
  };
  (add(ShowsArithmetic<Codelets>{}), ...);
  return count;
}

int count_fast_codelets() {
  return count_fast<core::Gemm<float>, core::Herk<float>, core::Trsm<float>, core::Trmm<float>, core::LuUpdate<float>,
                    core::Getrs<float>>();
}

/// The identity, which notes the arithmetic of its products.
class NotesArithmetic final : public core::Operator<float> {
 public:
  NotesArithmetic() : core::Operator<float>({"identity", {8, 8}}) {}
  mutable std::set<core::Math> seen;

 private:
  void multiply(const core::Action& action, const core::Vectors<float>& x,
                const core::Vectors<float>& y) const override {
    seen.insert(ArithmeticScope::current());
    add(action.blend(), x, y);
  }
};

TEST(Arithmetic, TheJobsReachesCodeletsThatDoNotNameIt) {
  inside([] {
    EXPECT_EQ(count_fast_codelets(), 0);
    const ArithmeticScope fast(core::Math::fast);
    {
      const ArithmeticScope strict(core::Math::strict);
      EXPECT_EQ(count_fast_codelets(), 0);
    }
    EXPECT_EQ(count_fast_codelets(), 6);
  });
}

TEST(Arithmetic, AnotherThreadsJobStaysStrict) {
  inside([] {
    if (core::job().ranks().uses_mpi()) GTEST_SKIP() << "the jobs of ranks take turns";
    const ArithmeticScope fast(core::Math::fast);
    std::thread([] { inside([] { EXPECT_EQ(count_fast_codelets(), 0); }); }).join();
  });
}

TEST(Arithmetic, ResidualsAndKeptInversesAreStrictInAFastJob) {
  inside([] {
    const auto a = std::make_shared<NotesArithmetic>();
    const core::Vectors<float> x({8, 1}, 8);
    fill_random(x, 1);
    const ArithmeticScope fast(core::Math::fast);
    judge_solution<float>(*a, core::Op::none, {}, x, x, x.another(), 0);
    judge_least_squares<float>(*a, x, x, 0);
    core::inverse<float>(a)->product_cost();
    EXPECT_EQ(std::exchange(a->seen, {}), std::set{core::Math::strict});
    a->apply({}, x, x.another());
    EXPECT_EQ(a->seen, std::set{core::Math::fast});
  });
}

}  // namespace
}  // namespace starla::test

// The queue needs no runtime, so these tests give it tickets without jobs behind them.
#include "tasks/job_queue.hpp"

#include <gtest/gtest.h>

#include <future>
#include <random>

namespace starla::test {
namespace {

using namespace std::chrono_literals;
using core::Claim, core::JobQueue;

Claim share_of(int memory, double share) { return {.shares = {{memory, share}}, .objects = {}}; }

/// Holds a ticket on a thread of its own, until it is destroyed.
class Holder {
 public:
  Holder(JobQueue& queue, const Claim& claim)
      : thread_([this, &queue, claim] {
          const JobQueue::Ticket ticket(queue, nullptr, claim);
          started_.set_value();
          may_end_.get_future().wait();
        }) {}
  Holder(const Holder&) = delete;
  Holder& operator=(const Holder&) = delete;
  ~Holder() { may_end_.set_value(); }

  bool starts() const { return has_started_.wait_for(60s) == std::future_status::ready; }
  bool waits() const { return has_started_.wait_for(200ms) == std::future_status::timeout; }

 private:
  std::promise<void> started_, may_end_;
  std::future<void> has_started_ = started_.get_future();
  std::jthread thread_;
};

TEST(JobQueue, AJobThatDoesNotFitWaitsAndIsNotOvertaken) {
  JobQueue queue;
  std::optional<Holder> first(std::in_place, queue, share_of(0, 0.5));
  ASSERT_TRUE(first->starts());
  std::optional<Holder> whole(std::in_place, queue, share_of(0, 7));
  EXPECT_TRUE(whole->waits());
  const Holder later(queue, share_of(0, 0.25));
  EXPECT_TRUE(later.waits());
  EXPECT_TRUE(Holder(queue, share_of(0, 0.001)).starts()) << "a small job has room of its own";
  EXPECT_TRUE(Holder(queue, share_of(1, 1)).starts()) << "another GPU is free";
  first.reset();
  EXPECT_TRUE(whole->starts());
  EXPECT_TRUE(later.waits());
  whole.reset();
  EXPECT_TRUE(later.starts());
}

TEST(JobQueue, JobsOnTheSameStateTakeTurns) {
  JobQueue queue;
  const core::SharedState part, sum, other;
  sum.join(part);
  std::optional<Holder> first(std::in_place, queue, Claim{.shares = {}, .objects = {part}});
  ASSERT_TRUE(first->starts());
  const Holder second(queue, {.shares = {}, .objects = {sum}});
  EXPECT_TRUE(second.waits());
  EXPECT_TRUE(Holder(queue, {.shares = {}, .objects = {other}}).starts());
  first.reset();
  EXPECT_TRUE(second.starts());
}

TEST(JobQueue, AnInterruptEndsTheWaitOfItsThreadAlone) {
  JobQueue queue;
  const Holder first(queue, share_of(0, 1));
  ASSERT_TRUE(first.starts());
  queue.set_interrupted(true, std::this_thread::get_id());
  EXPECT_THROW(JobQueue::Ticket(queue, nullptr, share_of(0, 1)), std::runtime_error);
  EXPECT_TRUE(Holder(queue, share_of(0, 0.001)).starts());
}

TEST(JobQueue, DrawnClaimsNeverOverdrawABudget) {
  JobQueue queue;
  std::array<std::atomic<int>, 2> sixteenths = {};
  std::vector<std::jthread> threads(6);
  for (unsigned seed = 0; seed < threads.size(); ++seed) {
    threads[seed] = std::jthread([&, seed] {
      std::mt19937 random(seed);
      for (int round = 0; round < 300; ++round) {
        const int memory = static_cast<int>(random() % 2);
        const int share = 1 + static_cast<int>(random() % 16);
        const JobQueue::Ticket ticket(queue, nullptr, share_of(memory, share / 16.0));
        EXPECT_LE(sixteenths[memory] += share, 16);
        std::this_thread::yield();
        sixteenths[memory] -= share;
      }
    });
  }
}

}  // namespace
}  // namespace starla::test

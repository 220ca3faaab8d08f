#include "drivers/python/call_thread.hpp"

#include <utility>

#include "starla/error.hpp"

namespace starla::python {
namespace {

struct IdleThreads {
  std::mutex mutex;
  std::vector<CallThread*> all;
};

IdleThreads& idle_threads() {
  static auto& idle = *new IdleThreads;
  return idle;
}

void give_back(CallThread* thread) {
  const std::scoped_lock lock(idle_threads().mutex);
  idle_threads().all.push_back(thread);
}

}  // namespace

// The thread that was used last is the likeliest to be awake.
CallThread::Loan CallThread::borrow() {
  auto& [mutex, all] = idle_threads();
  const std::scoped_lock lock(mutex);
  if (all.empty()) return {new CallThread, give_back};
  Loan loan(all.back(), give_back);
  all.pop_back();
  return loan;
}

CallThread::CallThread() try {
  std::thread thread([this] { serve(); });
  id_ = thread.get_id();
  thread.detach();
} catch (const std::system_error& error) {
  throw Error(Error::Kind::resources,
              std::string("the system refused a thread, as under a low ulimit: ") + error.what());
}

std::future<void> CallThread::queue(std::function<void()> work, bool stays_awake) {
  const std::scoped_lock lock(mutex_);
  std::future<void> done = work_.emplace_back(std::move(work)).get_future();
  stays_awake_ = stays_awake;
  is_wanted_ = true;
  has_work_.notify_one();
  return done;
}

void CallThread::serve() {
  for (;;) {
    if (stays_awake_) poll(std::chrono::milliseconds(5), [&] { return is_wanted_.load(); });
    std::unique_lock lock(mutex_);
    has_work_.wait(lock, [&] { return !work_.empty(); });
    is_wanted_ = false;
    auto all = std::exchange(work_, {});
    lock.unlock();
    for (auto& work : all) work();
  }
}

}  // namespace starla::python

#include "tasks/system/idleness.hpp"

#include <utility>

namespace starla::core {

IdleTimer::IdleTimer(std::vector<Step> steps)
    : steps_(std::move(steps)), next_(steps_.size()), thread_([this] { run(); }) {}

IdleTimer::~IdleTimer() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void IdleTimer::restart() {
  const std::scoped_lock lock(mutex_);
  since_ = std::chrono::steady_clock::now();
  // Waking the thread would slow a run of small calls, and before the first step it wakes soon enough by itself.
  if (std::exchange(next_, 0) > 0) changed_.notify_one();
}

void IdleTimer::run() {
  std::unique_lock lock(mutex_);
  while (!is_ending_) {
    if (next_ == steps_.size()) {
      changed_.wait(lock);
    } else if (const auto due = since_ + steps_[next_].delay; std::chrono::steady_clock::now() < due) {
      changed_.wait_until(lock, due);
    } else {
      const Step& step = steps_[next_++];
      lock.unlock();
      step.take();
      lock.lock();
    }
  }
}

void Gate::open() {
  if (is_open_) return;
  const std::scoped_lock lock(mutex_);
  is_open_ = true;
  opened_.notify_all();
}

void Gate::pass() {
  if (is_open_) return;
  std::unique_lock lock(mutex_);
  opened_.wait_for(lock, std::chrono::milliseconds(20), [&] { return is_open_.load(); });
}

void Gate::wait_until_open() {
  if (is_open_) return;
  std::unique_lock lock(mutex_);
  opened_.wait(lock, [&] { return is_open_.load(); });
}

}  // namespace starla::core

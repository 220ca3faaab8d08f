#include "tasks/job_queue.hpp"

#include <algorithm>
#include <stdexcept>

namespace starla::core {
namespace {

// Small jobs have a share of each budget to themselves, so that none of them waits for a job that streams for an hour.
constexpr double most_of_a_small_job = 1.0 / 64, share_of_small_jobs = 1.0 / 8;

}  // namespace

JobQueue::Ticket::Ticket(JobQueue& queue, Job* job, Claim claim) : queue_(queue), job_(job), claim_(std::move(claim)) {
  for (auto& [memory, share] : claim_.shares) share = std::min(share, 1.0);
  std::unique_lock lock(queue_.mutex_);
  id_ = ++queue_.last_id_;
  is_interrupted_ = queue_.is_interrupted(thread_);
  queue_.tickets_.push_back(this);
  while (!may_start()) {
    if (is_interrupted_) {
      queue_.tickets_.remove(this);
      queue_.changed_.notify_all();
      throw std::runtime_error("the run was interrupted");
    }
    queue_.changed_.wait(lock);
  }
  state_ = State::running;
  ++queue_.running_;
}

JobQueue::Ticket::~Ticket() {
  const std::scoped_lock lock(queue_.mutex_);
  queue_.tickets_.remove(this);
  --queue_.running_;
  ++queue_.ended_jobs_;
  queue_.changed_.notify_all();
}

bool JobQueue::Ticket::is_small() const {
  return std::ranges::all_of(claim_.shares, [](const auto& entry) { return entry.second <= most_of_a_small_job; });
}

bool JobQueue::Ticket::competes_with(const Ticket& other) const {
  const auto is_common = [&](const auto& entry) { return other.claim_.shares.contains(entry.first); };
  return is_small() == other.is_small() && std::ranges::any_of(claim_.shares, is_common);
}

bool JobQueue::Ticket::excludes(const Ticket& other) const {
  const auto is_common = [&](const SharedState& own) {
    return std::ranges::any_of(other.claim_.objects, [&](const SharedState& state) { return own.is_same_as(state); });
  };
  return claim_.runs_alone || other.claim_.runs_alone || std::ranges::any_of(claim_.objects, is_common);
}

// A job may pass an earlier one only if both fit, so the earlier one never waits for it.
bool JobQueue::Ticket::may_start() const {
  std::map<int, double> taken;
  for (const Ticket* other : queue_.tickets_) {
    if (other == this || (other->id_ > id_ && other->state_ == State::queued)) continue;
    if (excludes(*other)) return false;
    if (!competes_with(*other)) continue;
    for (const auto& [memory, share] : other->claim_.shares) taken[memory] += share;
  }
  const double room = is_small() ? share_of_small_jobs : 1;
  return std::ranges::all_of(claim_.shares, [&](const auto& own) { return taken[own.first] + own.second <= room; });
}

bool JobQueue::Ticket::wait_for_another_job() {
  std::unique_lock lock(queue_.mutex_);
  const auto is_under_way = [&](const Ticket* other) { return other != this && other->state_ == State::running; };
  if (std::ranges::none_of(queue_.tickets_, is_under_way)) return false;
  const JobId ended = queue_.ended_jobs_;
  state_ = State::stalled;
  queue_.changed_.wait(lock, [&] { return queue_.ended_jobs_ > ended || is_interrupted_; });
  state_ = State::running;
  return !is_interrupted_;
}

void JobQueue::set_interrupted(bool interrupted, std::optional<std::thread::id> thread) {
  const std::scoped_lock lock(mutex_);
  if (!thread)
    interrupts_all_ = interrupted;
  else if (interrupted)
    interrupted_.insert(*thread);
  else
    interrupted_.erase(*thread);
  for (Ticket* ticket : tickets_) ticket->is_interrupted_ = is_interrupted(ticket->thread_);
  changed_.notify_all();
}

}  // namespace starla::core

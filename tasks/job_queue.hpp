// Decides which jobs may run side by side, and makes the others wait in the order of their arrival.
#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "tasks/shared_state.hpp"
#include "tasks/system/machine.hpp"

namespace starla::core {

class Job;

/// What a job holds while it runs.
struct Claim {
  static constexpr int host = -1;

  std::map<int, double> shares;  ///< of the budget of each memory: the host's, and the GPUs' by their places
  std::vector<SharedState> objects;
  bool runs_alone = false;
};

class JobQueue {
 public:
  /// A job's place in the queue, from its arrival to its end.
  class Ticket {
   public:
    /// Waits for the job's turn. It throws if the calling thread is interrupted meanwhile.
    Ticket(JobQueue& queue, Job* job, Claim claim);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    JobId id() const { return id_; }
    std::thread::id thread() const { return thread_; }
    const Claim& claim() const { return claim_; }
    const std::atomic<bool>& interrupt_flag() const { return is_interrupted_; }
    /// For a job that needs more memory than it has claimed. This waits until another job has ended, and returns false
    /// if none is under way.
    bool wait_for_another_job();

   private:
    friend JobQueue;
    enum class State { queued, running, stalled };

    bool is_small() const;
    bool competes_with(const Ticket& other) const;
    bool excludes(const Ticket& other) const;
    bool may_start() const;

    JobQueue& queue_;
    Job* job_;
    Claim claim_;
    JobId id_ = 0;
    std::thread::id thread_ = std::this_thread::get_id();
    State state_ = State::queued;
    std::atomic<bool> is_interrupted_ = false;
  };

  /// Lets `use` see the job, unless that has ended. Any thread may call this.
  template <class F> void with_job(JobId id, F use) {
    const std::scoped_lock lock(mutex_);
    for (const Ticket* ticket : tickets_) {
      if (ticket->id_ == id) use(*ticket->job_);
    }
  }
  /// The same for every job that is under way, the oldest first.
  template <class F> void for_each_job(F use) {
    const std::scoped_lock lock(mutex_);
    for (const Ticket* ticket : tickets_) {
      if (ticket->state_ != Ticket::State::queued) use(*ticket->job_);
    }
  }
  int running_jobs() const { return running_; }
  /// While this is set, the jobs of `thread` are interrupted, or without one all jobs.
  void set_interrupted(bool interrupted, std::optional<std::thread::id> thread);

 private:
  bool is_interrupted(std::thread::id thread) const { return interrupts_all_ || interrupted_.contains(thread); }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Ticket*> tickets_;  ///< in the order of their arrival
  JobId last_id_ = 0, ended_jobs_ = 0;
  std::atomic<int> running_ = 0;
  bool interrupts_all_ = false;
  std::set<std::thread::id> interrupted_;
};

}  // namespace starla::core

#ifdef STARLA_MPI

#include "tasks/starpu/roll_call.hpp"

#include <chrono>
#include <cstddef>
#include <mutex>
#include <thread>

namespace starla::core {
namespace {

struct OpenRollCalls {
  std::mutex mutex;
  std::vector<std::shared_ptr<RollCall>> all;
};

/// MPI may be finalised after the static variables have ended.
OpenRollCalls& open_roll_calls() {
  static auto& open = *new OpenRollCalls;
  return open;
}

/// MPI's own waits spin, and would take a core from a rank that is still at work.
template <class F> void poll_until(F is_done) {
  using namespace std::chrono_literals;
  const auto patience = std::chrono::steady_clock::now() + 4ms;
  while (!is_done()) {
    if (std::chrono::steady_clock::now() < patience)
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(100us);
  }
}

}  // namespace

std::shared_ptr<RollCall> RollCall::open(MPI_Comm communicator) {
  // MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
  [[maybe_unused]] static const int is_hooked = [] {
    int key = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, close_all, &key, nullptr);
    return MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  }();
  auto fresh = std::make_shared<RollCall>(communicator);
  auto& [mutex, all] = open_roll_calls();
  const std::scoped_lock lock(mutex);
  std::erase_if(all, [](const auto& old) { return old.use_count() == 1 && old->try_to_close(); });
  return all.emplace_back(std::move(fresh));
}

int RollCall::close_all(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) {
  auto& [mutex, all] = open_roll_calls();
  const std::scoped_lock lock(mutex);
  for (const auto& each : all) each->leave();
  for (const auto& each : all) poll_until([&] { return each->try_to_close(); });
  return MPI_SUCCESS;
}

RollCall::RollCall(MPI_Comm communicator) {
  int count = 0;
  MPI_Comm_dup(communicator, &communicator_);
  MPI_Comm_rank(communicator_, &rank_);
  MPI_Comm_size(communicator_, &count);
  answers_.resize(count);
  sends_.resize(count, MPI_REQUEST_NULL);
}

void RollCall::send_to(int rank) {
  const Attendance& own = answers_[rank_];
  const bool has_message = own.failure.kind != Failure::Kind::none;
  const int bytes = static_cast<int>(sizeof own - (has_message ? 0 : sizeof own.failure.message));
  MPI_Isend(&own, bytes, MPI_BYTE, rank, 0, communicator_, &sends_[rank]);
}

bool RollCall::try_to_receive(int rank, Attendance& answer) const {
  int has_come = 0;
  MPI_Iprobe(rank, 0, communicator_, &has_come, MPI_STATUS_IGNORE);
  if (has_come != 0) MPI_Recv(&answer, sizeof answer, MPI_BYTE, rank, 0, communicator_, MPI_STATUS_IGNORE);
  return has_come != 0;
}

bool RollCall::try_to_take_answer(int rank) {
  const auto early = early_.extract(rank);
  if (early) answers_[rank] = early.mapped();
  return early || try_to_receive(rank, answers_[rank]);
}

std::vector<Attendance> RollCall::early_answers() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || answers_[rank_].has_left) return {};
  std::vector<Attendance> all(answers_.size());
  for (int rank = 0; rank < std::ssize(all); ++rank) {
    if (early_.contains(rank))
      all[rank] = early_[rank];
    else if (try_to_receive(rank, all[rank]))
      early_[rank] = all[rank];
  }
  return all;
}

const std::vector<Attendance>& RollCall::exchange(const Attendance& own) {
  const std::scoped_lock lock(mutex_);
  answers_[rank_] = own;
  const auto is_present = [&](int rank) { return rank != rank_ && !answers_[rank].has_left; };
  for (int rank = 0; rank < std::ssize(answers_); ++rank) {
    if (is_present(rank)) send_to(rank);
  }
  for (int rank = 0; rank < std::ssize(answers_); ++rank) {
    if (is_present(rank)) poll_until([&] { return try_to_take_answer(rank); });
  }
  MPI_Waitall(static_cast<int>(sends_.size()), sends_.data(), MPI_STATUSES_IGNORE);
  return answers_;
}

void RollCall::leave() {
  const std::scoped_lock lock(mutex_);
  if (answers_[rank_].has_left) return;
  answers_[rank_] = {.has_left = true};
  for (int rank = 0; rank < std::ssize(answers_); ++rank) {
    if (rank != rank_) send_to(rank);
  }
}

bool RollCall::try_to_close() {
  for (int rank = 0; rank < std::ssize(answers_); ++rank) {
    while (!answers_[rank].has_left) {
      if (!try_to_take_answer(rank)) return false;
    }
  }
  MPI_Waitall(static_cast<int>(sends_.size()), sends_.data(), MPI_STATUSES_IGNORE);
  MPI_Comm_free(&communicator_);
  return true;
}

}  // namespace starla::core

#endif

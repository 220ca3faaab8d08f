// Lets each rank learn where the others are, so that none waits for one that has failed or ended. It needs MPI.
#pragma once

#include <mpi.h>

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "tasks/starpu/failure.hpp"
#include "tasks/starpu/ranks.hpp"

namespace starla::core {

struct Attendance {
  bool has_left = false;
  Stage stage = Stage::function;
  std::size_t name = 0;  ///< the hash of a step's name
  Index next_tag = 0, operations = 0;
  Failure failure = {};
};

/// It uses no collective operation, since a rank that leaves must not wait: the others may be in a call of the
/// program's own, which only an abort will end.
class RollCall {
 public:
  /// All ranks of the communicator call this. The roll call lasts until all have left it, or until MPI is finalised.
  static std::shared_ptr<RollCall> open(MPI_Comm communicator);

  explicit RollCall(MPI_Comm communicator);

  /// The answers of all ranks. It waits for those that have not left.
  const std::vector<Attendance>& exchange(const Attendance& own);
  /// The answers to the next round that have come already, with empty ones for the rest. Any thread may ask.
  std::vector<Attendance> early_answers();
  /// Answers this and all later rounds at once.
  void leave();

 private:
  void send_to(int rank);
  bool try_to_receive(int rank, Attendance& answer) const;
  bool try_to_take_answer(int rank);
  /// After leave(). It frees the communicator if no more messages can come.
  bool try_to_close();
  static int close_all(MPI_Comm self, int key, void* value, void* state);

  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  std::vector<Attendance> answers_;
  std::vector<MPI_Request> sends_;
  std::mutex mutex_;
  std::map<int, Attendance> early_;
};

}  // namespace starla::core

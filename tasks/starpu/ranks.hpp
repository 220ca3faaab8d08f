// Everything that MPI changes. A process that works alone, or that no launcher started, leaves MPI alone.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "tasks/system/machine.hpp"

struct _starpu_data_state;
struct starpu_conf;
struct starpu_task;

namespace starla::core {

using DataHandle = _starpu_data_state*;

/// Known before the runtime starts, and after it has ended.
int launcher_rank();

/// Lets StarPU's polling thread call this between its polls, if StarPU has that patch.
void set_polling_pause(int (*pause)());

/// Lets this choose the memory node of each message that a GPU-aware MPI receives, if StarPU has that patch.
void set_landing_choice(int (*choose)(DataHandle));

class RollCall;

/// Where ranks meet: at the end of a caller's function, which may make several calls, at the end of a call, or at a
/// step on the way.
enum class Stage { function, call, step };

class Ranks {
 public:
  /// It works on a duplicate of the communicator, so the caller's tags and error handler are not touched.
  explicit Ranks(const Settings& settings);
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks();

  int rank() const { return rank_; }
  int count() const { return count_; }
  /// These two also count the processes that torchrun has started beside this one.
  int rank_on_node() const { return rank_on_node_; }
  int count_on_node() const { return count_on_node_; }
  /// Among the ranks of this node that may use the same cores.
  int rank_on_cores() const { return rank_on_cores_; }
  int count_on_cores() const { return count_on_cores_; }
  bool uses_mpi() const { return uses_mpi_; }
  /// Whether StarPU passes the memory of CUDA's GPUs to MPI. It reads a variable, so it serves only during the start.
  bool is_gpu_aware() const;
  /// Whether the launcher has started processes that are no ranks here, and may want the same cores.
  bool has_strangers() const { return has_strangers_; }
  /// Whether the caller has finalised MPI under the runtime.
  bool has_ended() const;
  const std::optional<Shape>& grid() const { return grid_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// Makes a process without MPI the first of so many ranks, which all hold the same values.
  void pretend(int count) { count_ = count; }

  /// Returns StarPU's status.
  int start_starpu(starpu_conf& conf) const;
  void stop_starpu() const;

  /// All ranks must register their data in the same order.
  void register_data(DataHandle data, int owner);
  /// Runs the task on `rank` and moves its data there and back. Returns StarPU's status.
  int submit(starpu_task* task, int rank);
  /// Whether this rank must receive the tile to read it.
  bool lacks_copy(DataHandle data) const;
  void send(DataHandle data, int rank);
  void drop_remote_copies(DataHandle data) const;
  void wait_for_tasks() const;

  /// Returns when all ranks have come to this stage. It throws on all of them if one brings a failure, has come to a
  /// step of another name, or has ended. No task may be under way.
  void meet(Stage stage, std::string_view name, const std::exception_ptr& failure);

  /// The tasks and transfers that this rank has submitted since the last meeting.
  Index operations() const { return operations_; }
  /// The bytes of tiles that this rank has passed to others and got from them, since it was last asked. A lone
  /// rank writes nothing, since its jobs run side by side.
  struct Traffic {
    Index sent = 0, received = 0;
  };
  Traffic take_traffic() { return count() > 1 ? std::exchange(traffic_, {}) : Traffic{}; }
  /// Tells of a rank that has failed before it submitted as much as this one, if there is one. Any thread may ask.
  std::optional<std::string> find_deserter() const;
  /// Ends the processes of all ranks, with a message.
  void end_all(const std::string& cause) const;

  /// The values of all ranks, one rank after the other. Each gives the same number.
  template <class T> std::vector<T> gather(const std::vector<T>& own) {
    std::vector<T> all(own.size() * count_);
    if (!own.empty()) gather_bytes(own.data(), own.size() * sizeof(T), all.data());
    return all;
  }

 private:
  void gather_bytes(const void* own, std::size_t bytes, void* all);

  void count_transfer(DataHandle data, int from, int to);
  /// Counts what it takes to give a rank the tile's value. That is nothing if it has a copy.
  void count_fetch(DataHandle data, int rank);

  void join(const Settings& settings);
  void count_siblings();

  bool uses_mpi_ = false, has_strangers_ = false;
  int communicator_ = 0;  ///< its Fortran handle, which needs no header
  std::shared_ptr<RollCall> roll_call_;
  std::optional<Shape> grid_;
  std::vector<std::string> warnings_;
  int rank_ = 0, count_ = 1, rank_on_node_ = 0, count_on_node_ = 1, rank_on_cores_ = 0, count_on_cores_ = 1;
  Index next_tag_ = 0;
  Traffic traffic_;
  std::atomic<Index> operations_ = 0;
};

}  // namespace starla::core

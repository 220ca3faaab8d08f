// starla-replay GRAPH RESULT: runs what a GraphLog has written on a StarPU that SimGrid simulates, and writes the
// seconds of the timed graphs. It is a program of its own, since that StarPU cannot share a process with the real one.
#include <starpu.h>
#include <starpu_simgrid_wrap.h>

#include <sys/prctl.h>

#include <array>
#include <csignal>
#include <deque>
#include <fstream>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tasks/starpu/trace.hpp"

namespace {

double now() { return starpu_timing_now() / 1e6; }

/// A simulated GPU has one stream. So a task holds it only while it is busy, and ends here after its latency.
class Latencies {
 public:
  void start() { starpu_pthread_create(&thread_, nullptr, serve, this); }
  void end_at(double time, starpu_task* task) {
    pending_.emplace(time, task);
    sg_cond_notify_one(changed_);
  }
  void stop() {
    is_stopped_ = true;
    sg_cond_notify_one(changed_);
    starpu_pthread_join(thread_, nullptr);
  }

 private:
  // Simulated threads take turns, and a wait that misses its signal lasts only this long.
  static constexpr double longest_wait = 1e-3, resolution = 1e-8;

  static void* serve(void* argument) {
    auto& self = *static_cast<Latencies*>(argument);
    sg_mutex_t mutex = sg_mutex_init();
    sg_mutex_lock(mutex);
    while (!self.is_stopped_) {
      const double wait = self.pending_.empty() ? longest_wait : self.pending_.begin()->first - now();
      if (wait > resolution)
        sg_cond_wait_for(self.changed_, mutex, wait);
      else
        starpu_task_end_dep_release(self.pending_.extract(self.pending_.begin()).mapped());
    }
    sg_mutex_unlock(mutex);
    return nullptr;
  }

  std::multimap<double, starpu_task*> pending_;
  sg_cond_t changed_ = sg_cond_init();
  starpu_pthread_t thread_{};
  bool is_stopped_ = false;
};

struct Times {
  double busy = 0, latency = 0;
  Latencies* latencies = nullptr;  ///< until the task has started
};

/// The driver asks once more as it starts the task.
double microseconds(starpu_task* task, starpu_perfmodel_arch* /*arch*/, unsigned /*implementation*/) {
  Times& times = *static_cast<Times*>(task->cl_arg);
  if (task->status == STARPU_TASK_RUNNING && times.latencies != nullptr)
    std::exchange(times.latencies, nullptr)->end_at(now() + times.busy + times.latency, task);
  return 1e6 * times.busy;
}

class Replay {
 public:
  double run(std::istream& log) {
    latencies_.start();
    double seconds = 0;
    for (std::string event; log >> event;) {
      if (event == "task") {
        submit(log);
      } else if (event == "place") {
        place(log);
      } else if (event == "wait") {
        starpu_task_wait_for_all();
      } else if (event == starla::core::graph_begins || event == starla::core::graph_ends) {
        seconds += event == starla::core::graph_ends ? now() : -now();
        starpu_fxt_trace_user_event_string(event.c_str());
      } else {
        std::size_t number = 0;
        log >> number;
        event == "tile" ? starpu_variable_data_register(&tiles_.emplace_back(), -1, 0, number)
                        : act(event, tiles_[number]);
      }
    }
    starpu_task_wait_for_all();
    latencies_.stop();
    // StarPU would spin at its end, in the attempt to write them back.
    for (starpu_data_handle_t tile : tiles_) {
      if (tile != nullptr) starpu_data_unregister_no_coherency(tile);
    }
    return seconds;
  }

 private:
  struct Codelet {
    starpu_codelet codelet{};
    starpu_perfmodel model{};
  };

  static void act(const std::string& event, starpu_data_handle_t& tile) {
    if (event == "free") starpu_data_unregister_submit(std::exchange(tile, nullptr));
    if (event == "discard") starpu_data_invalidate_submit(tile);
    if (event == "evict" || event == "fetch")
      starpu_data_acquire_cb(
          tile, event == "evict" ? STARPU_RW : STARPU_R,
          [](void* own) { starpu_data_release(static_cast<starpu_data_handle_t>(own)); }, tile);
    if (event != "read" && event != "write") return;
    starpu_data_acquire(tile, event == "read" ? STARPU_R : STARPU_W);
    starpu_data_release(tile);
  }

  void place(std::istream& log) const {
    std::size_t tile = 0;
    unsigned gpu = 0;
    log >> tile >> gpu;
    const auto node = static_cast<int>(starpu_worker_get_memory_node(gpu));
    starpu_data_acquire_on_node(tiles_[tile], node, STARPU_RW);
    starpu_data_release_on_node(tiles_[tile], node);
  }

  starpu_codelet* codelet_named(const std::string& name, unsigned colour) {
    const auto [entry, is_new] = codelets_.try_emplace(name);
    auto& [codelet, model] = entry->second;
    if (!is_new) return &codelet;
    model.type = STARPU_PER_ARCH;
    model.arch_cost_function = microseconds;
    model.symbol = codelet.name = entry->first.c_str();
    codelet.color = colour;
    codelet.model = &model;
    codelet.nbuffers = STARPU_VARIABLE_NBUFFERS;
    codelet.cuda_funcs[0] = [](void**, void*) {};
    codelet.cuda_flags[0] = STARPU_CUDA_ASYNC;
    return &codelet;
  }

  void submit(std::istream& log) {
    starpu_task* const task = starpu_task_create();
    Times& times = times_.emplace_back(Times{.latencies = &latencies_});
    std::string kernel;
    unsigned colour = 0;
    std::uint32_t gpus = 0;
    int window = 0;
    unsigned long step = 0;
    std::array<int, 2> index{};
    std::array<double, 2> bytes_and_launches{};  // for those who fit the times
    log >> kernel >> colour >> task->priority >> gpus >> step >> index[0] >> index[1] >> window >> task->flops >>
        bytes_and_launches[0] >> bytes_and_launches[1] >> times.busy >> times.latency >> task->tag_id >> task->nbuffers;
    bool is_named = false;
    for (int k = 0; k < task->nbuffers; ++k) {
      std::size_t tile = 0;
      int mode = 0;
      log >> tile >> mode;
      task->handles[k] = tiles_[tile];
      task->modes[k] = static_cast<starpu_data_access_mode>(mode);
      if (mode != STARPU_R && !std::exchange(is_named, true))
        starpu_data_set_coordinates_array(tiles_[tile], 2, index.data());
    }
    task->cl = codelet_named(kernel, colour);
    task->cl_arg = &times;
    task->nb_termination_call_required = 1;
    task->workerids = &(masks_[gpus] = gpus);
    task->workerids_len = 1;
    if (starpu_task_nsubmitted() >= window) starpu_task_wait_for_n_submitted(window / 8 * 7);
    starpu_iteration_push(step);
    if (starpu_task_submit(task) != 0) std::_Exit(1);
    starpu_iteration_pop();
  }

  Latencies latencies_;
  std::vector<starpu_data_handle_t> tiles_;
  std::map<std::string, Codelet> codelets_;
  std::map<std::uint32_t, std::uint32_t> masks_;
  std::deque<Times> times_;
};

}  // namespace

int main(int count, char** words) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (count != 3 || starpu_init(nullptr) != 0) return 1;
  starpu_fxt_trace_user_event_string(starla::core::trace_begins);
  starpu_fxt_trace_user_event_string(starla::core::call_begins);
  std::ifstream log(words[1]);
  Replay replay;
  const double seconds = replay.run(log);
  starpu_fxt_trace_user_event_string(starla::core::trace_ends);
  starpu_shutdown();
  return (std::ofstream(words[2]) << seconds << std::flush) ? 0 : 1;
}

#include "tasks/trace.hpp"

#include <fmt/format.h>
#include <starpu.h>

#include <cstdlib>
#include <vector>

namespace starla::core {

bool can_trace() {
#ifdef STARPU_USE_FXT
  return true;
#else
  return false;
#endif
}

void start_trace(const std::string& folder, Environment& environment) {
  if (!can_trace()) throw std::invalid_argument("this StarPU was built without FxT, so it cannot record a trace");
  if (!make_writable_folder(folder))
    throw std::invalid_argument(fmt::format("cannot write to the trace folder {}", folder));
  environment.set("STARPU_FXT_TRACE", "1");
  environment.set("STARPU_FXT_PREFIX", folder);
  environment.set("STARPU_FXT_SUFFIX", "events");
  environment.set("STARPU_GENERATE_TRACE", "0");  // it cannot merge ranks
}

void finish_trace([[maybe_unused]] const std::string& folder, [[maybe_unused]] int ranks) {
#ifdef STARPU_USE_FXT
  std::vector<std::string> records(std::min(ranks, STARPU_FXT_MAX_FILES));
  starpu_fxt_options options{};
  starpu_fxt_options_init(&options);
  for (std::string& record : records) {
    record = fmt::format("{}/events_{}", folder, options.ninputfiles);
    options.filenames[options.ninputfiles++] = record.data();
  }
  for (char** unwanted :
       {&options.comms_path, &options.data_path, &options.papi_path, &options.anim_path, &options.states_path,
        &options.distrib_time_path, &options.activity_path, &options.sched_tasks_path}) {
    std::free(*unwanted);
    *unwanted = nullptr;
  }
  std::string destination = folder;
  options.dir = destination.data();
  options.no_acquire = 1;
  starpu_fxt_generate_trace(&options);
  starpu_fxt_options_shutdown(&options);
  for (const std::string& record : records) std::remove(record.c_str());
#endif
}

}  // namespace starla::core

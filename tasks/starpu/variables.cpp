#include "tasks/starpu/variables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <starpu.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>
#include <vector>

#include "tasks/system/environment.hpp"

namespace starla::core {
namespace {

constexpr auto whole_numbers =
    "BACKOFF_MAX BACKOFF_MIN BUS_CALIBRATE BUS_STATS CALIBRATE CALIBRATE_MINIMUM CATCH_SIGNALS CODELET_PROFILING "
    "COMM_STATS CUDA_ONLY_FAST_ALLOC_OTHER_MEMNODES CUDA_PIPELINE CUDA_THREAD_PER_DEV CUDA_THREAD_PER_WORKER "
    "DATA_LOCALITY_ENFORCE DISABLE_ASYNCHRONOUS_COPY DISABLE_ASYNCHRONOUS_CUDA_COPY DISABLE_PINNING DISK_SWAP_SIZE "
    "DISPLAY_BINDINGS ENABLE_CUDA_GPU_GPU_DIRECT ENABLE_MAP ENERGY_PROFILING EXPECTED_TRANSFER_TIME_WRITEBACK "
    "FXT_TRACE "
    "GENERATE_TRACE GLOBAL_ARBITER HETEROPRIO_USE_AUTO_CALIBRATION HETEROPRIO_USE_LA HISTORY_MAX_ERROR LIMIT_BANDWIDTH "
    "LIMIT_CPU_MEM LIMIT_CPU_NUMA_MEM LIMIT_CUDA_MEM LIMIT_MAX_SUBMITTED_TASKS LIMIT_MIN_SUBMITTED_TASKS "
    "MAIN_THREAD_BIND MAIN_THREAD_COREID MAIN_THREAD_CPUID MAX_MEMORY_USE MAX_PRIO MAX_WORKERSIZE MEMORY_STATS "
    "MINIMUM_AVAILABLE_MEM MINIMUM_CLEAN_BUFFERS MIN_PRIO MIN_WORKERSIZE MPI_CACHE MPI_CACHE_STATS MPI_COOP_SENDS "
    "MPI_DRIVER_CALL_FREQUENCY MPI_DRIVER_TASK_FREQUENCY MPI_EARLYDATA_ALLOCATE MPI_GPUDIRECT MPI_MEM_THROTTLE "
    "MPI_NDETACHED_SEND MPI_NOBIND MPI_NREADY_PROCESS MPI_PRIORITIES MPI_STATS MPI_THREAD_COREID MPI_THREAD_CPUID "
    "MPI_TRACE_SYNC_CLOCKS NCPU NCPUS NCUDA NHIP NOPENCL NTASKS_THRESHOLD NTHREADS_PER_CORE NWORKER_PER_CUDA PCI_FLAT "
    "PERF_MODEL_HOMOGENEOUS_CPU PERF_MODEL_HOMOGENEOUS_CUDA PREFETCH PROFILING RESERVE_NCPU SCHED_READY "
    "SCHED_SORTED_ABOVE SCHED_SORTED_BELOW SILENT SINGLE_COMBINED_WORKER STATS SUBALLOCATOR TARGET_AVAILABLE_MEM "
    "TARGET_CLEAN_BUFFERS TASK_PROGRESS TRACE_BUFFER_SIZE USE_NUMA WATCHDOG_CRASH WATCHDOG_DELAY WORKERS_GETBIND "
    "WORKERS_NOBIND WORKER_STATS WORKER_TREE DISABLE_ASYNCHRONOUS_OPENCL_COPY LIMIT_OPENCL_MEM OPENCL_ON_CPUS "
    "OPENCL_ONLY_ON_CPUS OPENCL_PIPELINE";
constexpr auto real_numbers = "EXP_LEN_THRESHOLD IDLE_POWER SCHED_ALPHA SCHED_BETA SCHED_GAMMA WINDOW_TIME_SIZE";
constexpr auto lists = "WORKERS_COREID WORKERS_CPUID WORKERS_CUDAID WORKERS_OPENCLID";
constexpr auto skipping_work = "DISABLE_KERNELS MPI_FAKE_RANK MPI_FAKE_SIZE";

/// Refuses each variable among `names` that is set and not `is_valid(name, value)`.
template <class F> void require_of(const char* names, const char* complaint, F is_valid) {
  std::istringstream words(names);
  for (std::string word; words >> word;) {
    const std::string name = "STARPU_" + word;
    const auto value = Environment::text(name);
    if (value && !is_valid(name, *value)) throw std::invalid_argument(fmt::format("{}={} {}", name, *value, complaint));
  }
}

bool is_weight(const std::string& /*name*/, const std::string& text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && *end == '\0' && value >= 0 && std::isfinite(value);
}

bool is_list(const std::string& name, const std::string& text) {
  const bool has_ranges = name != "STARPU_WORKERS_CUDAID" && name != "STARPU_WORKERS_OPENCLID";
  const auto is_digit_at = [&](std::size_t k) { return k < text.size() && text[k] >= '0' && text[k] <= '9'; };
  for (std::size_t k = 0; k < text.size(); ++k) {
    const bool joins = (text[k] == ',' || (text[k] == '-' && has_ranges)) && is_digit_at(k - 1) && is_digit_at(k + 1);
    if (!is_digit_at(k) && text[k] != ' ' && !joins) return false;
  }
  return text.find_first_not_of(' ') != std::string::npos;
}

void require_scheduler(const std::string& name) {
  std::vector<std::string_view> known;
  for (starpu_sched_policy** policy = starpu_sched_get_predefined_policies(); *policy != nullptr; ++policy)
    known.emplace_back((*policy)->policy_name);
  if (std::ranges::find(known, name) == known.end())
    throw std::invalid_argument(fmt::format("STARPU_SCHED={} is none of {}", name, fmt::join(known, ", ")));
}

}  // namespace

void validate_variables() {
  require_of(whole_numbers, "",
             [](const std::string& name, const std::string&) { return Environment::number(name.c_str()).has_value(); });
  require_of(real_numbers, "is not a number from 0 up", is_weight);
  require_of(lists, "is not a list of whole numbers, such as '0 2 3'", is_list);
  require_of(
      skipping_work, "would leave tasks out, and so give wrong results; unset it",
      [](const std::string& name, const std::string& value) { return name.ends_with("KERNELS") && value == "0"; });
  if (const auto scheduler = Environment::text("STARPU_SCHED")) require_scheduler(*scheduler);
}

}  // namespace starla::core

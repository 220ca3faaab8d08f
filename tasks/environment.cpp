#include "tasks/environment.hpp"

#include <fmt/format.h>
#include <starpu.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <vector>

#include "codelets/support/errors.hpp"

namespace starla::core {
namespace {

std::optional<std::string> variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

void check_scheduler(const std::string& name) {
  std::vector<std::string> known;
  for (starpu_sched_policy** policy = starpu_sched_get_predefined_policies(); *policy != nullptr; ++policy) {
    known.emplace_back((*policy)->policy_name);
  }
  if (std::find(known.begin(), known.end(), name) == known.end()) {
    throw std::invalid_argument(fmt::format("STARPU_SCHED={} is none of {}", name, fmt::join(known, ", ")));
  }
}

}  // namespace

void Environment::validate() {
  for (const char* name :
       {"STARPU_NCPU", "STARPU_NCPUS", "STARPU_NCUDA", "STARPU_NWORKER_PER_CUDA", "STARPU_CUDA_PIPELINE",
        "STARPU_LIMIT_CUDA_MEM", "STARPU_LIMIT_CPU_MEM", "STARPU_LIMIT_MAX_SUBMITTED_TASKS"}) {
    number(name);
  }
  if (const auto scheduler = variable("STARPU_SCHED")) check_scheduler(*scheduler);
}

Environment::~Environment() {
  for (const auto& [name, value] : before_) {
    if (value)
      setenv(name.c_str(), value->c_str(), 1);
    else
      unsetenv(name.c_str());
  }
}

std::optional<Index> Environment::number(const char* name) {
  const auto text = variable(name);
  if (!text) return std::nullopt;
  int value = 0;
  const auto [end, error] = std::from_chars(text->data(), text->data() + text->size(), value);
  if (error != std::errc{} || *end != '\0' || value < 0) {
    throw std::invalid_argument(fmt::format("{}={} is not a whole number from 0 up", name, *text));
  }
  return value;
}

void Environment::set(const std::string& name, const std::string& value) {
  before_.try_emplace(name, variable(name));
  setenv(name.c_str(), value.c_str(), 1);
}

void Environment::set_default(const std::string& name, const std::string& value) {
  if (!variable(name)) set(name, value);
}

bool make_writable_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  return std::filesystem::is_directory(path, error) && access(path.c_str(), W_OK | X_OK) == 0;
}

std::string calibration_folder() {
  const std::pair<const char*, std::string> candidates[] = {{"STARPU_PERF_MODEL_DIR", ""},
                                                            {"STARPU_HOME", "/.starpu/sampling"},
                                                            {"XDG_CACHE_HOME", "/starla"},
                                                            {"HOME", "/.cache/starla"}};
  for (const auto& [name, suffix] : candidates) {
    const auto base = variable(name);
    if (base && !base->empty() && make_writable_folder(*base + suffix)) return *base + suffix;
  }
  std::string temporary = fmt::format("{}/starla-{}", variable("TMPDIR").value_or("/tmp"), getuid());
  if (make_writable_folder(temporary)) return temporary;
  throw ResourceError("no folder for StarPU's calibration can be written; name one in STARPU_PERF_MODEL_DIR");
}

}  // namespace starla::core

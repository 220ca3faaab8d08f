#include "tasks/scopes.hpp"

#include <utility>

#include "tasks/job.hpp"

namespace starla::core {

WorkerScope::WorkerScope(Workers workers) : before_(std::exchange(job().task_settings().workers, workers)) {}
WorkerScope::~WorkerScope() { job().task_settings().workers = before_; }

ArithmeticScope::ArithmeticScope(Math math) : before_(std::exchange(job().task_settings().math, math)) {}
ArithmeticScope::~ArithmeticScope() { job().task_settings().math = before_; }

Math ArithmeticScope::current() { return job().task_settings().math; }

GpuOnlyScope::GpuOnlyScope(bool wanted) : held_before_(holds()) {
  if (!wanted || job().gpus() == 0 || job().ranks().count() > 1) return;
  workers_.emplace(Workers::gpus);
  job().task_settings().is_gpu_only = true;
}

GpuOnlyScope::~GpuOnlyScope() { job().task_settings().is_gpu_only = held_before_; }

bool GpuOnlyScope::holds() { return has_job() && job().task_settings().is_gpu_only; }

bool GpuOnlyScope::has_room_for(double bytes) {
  return holds() && 2 * bytes <= static_cast<double>(job().capacity().gpu_tile_memory());
}

}  // namespace starla::core

#include "tasks/confinement.hpp"

#include <utility>

#include "tasks/runtime.hpp"

namespace starla::core {

Confinement::Confinement(Workers workers) : before_(std::exchange(job().task_settings().workers, workers)) {}
Confinement::~Confinement() { job().task_settings().workers = before_; }

Workers confined_workers() { return job().task_settings().workers; }

Residence::Residence(bool wanted) : held_before_(holds()) {
  if (!wanted || job().gpus() == 0 || job().ranks().count() > 1) return;
  confinement_.emplace(Workers::gpus);
  job().task_settings().is_gpu_only = true;
}

Residence::~Residence() { job().task_settings().is_gpu_only = held_before_; }

bool Residence::holds() { return has_job() && job().task_settings().is_gpu_only; }

bool Residence::has_room_for(double bytes) {
  return holds() && 2 * bytes <= static_cast<double>(runtime().capacity().gpu_tile_memory());
}

}  // namespace starla::core

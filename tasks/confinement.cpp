#include "tasks/confinement.hpp"

#include <utility>

#include "tasks/runtime.hpp"

namespace starla::core {
namespace {

// Only the thread that keeps the runtime awake uses these.
Workers confined_to = Workers::any;
bool is_resident = false;

}  // namespace

Confinement::Confinement(Workers workers) : before_(std::exchange(confined_to, workers)) {}
Confinement::~Confinement() { confined_to = before_; }

Workers confined_workers() { return confined_to; }

Residence::Residence(bool wanted) : held_before_(is_resident) {
  if (!wanted || runtime().gpus() == 0 || runtime().ranks().count() > 1) return;
  confinement_.emplace(Workers::gpus);
  is_resident = true;
}

Residence::~Residence() { is_resident = held_before_; }

bool Residence::holds() { return is_resident; }

bool Residence::has_room_for(double bytes) {
  return is_resident && 2 * bytes <= static_cast<double>(runtime().capacity().gpu_tile_memory());
}

}  // namespace starla::core

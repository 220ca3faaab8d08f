#include "graphs/solvers/kept_factors.hpp"

#include <bit>

#include "tasks/runtime.hpp"

namespace starla::core {
namespace {

std::vector<std::weak_ptr<std::any>> factor_slots;
/// It also counts those that have gone with their operators, which need not happen at the same time on every rank.
double kept_bytes = 0;

}  // namespace

std::shared_ptr<std::any> new_factor_slot(std::any factor) {
  if (std::has_single_bit(factor_slots.size()))
    std::erase_if(factor_slots, [](const auto& slot) { return slot.expired(); });
  auto slot = std::make_shared<std::any>(std::move(factor));
  factor_slots.push_back(slot);
  return slot;
}

void forget_factors() {
  for (const auto& slot : std::exchange(factor_slots, {})) {
    if (const std::shared_ptr<std::any> factor = slot.lock()) factor->reset();
  }
  kept_bytes = 0;
}

void make_room_for_factor(double bytes) {
  if (kept_bytes + bytes > volume(runtime().capacity().host_memory / 3, runtime().ranks().count())) forget_factors();
  kept_bytes += bytes;
}

}  // namespace starla::core

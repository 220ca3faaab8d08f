#include "graphs/solvers/kept_factors.hpp"

#include <bit>
#include <mutex>

#include "tasks/job.hpp"

namespace starla::core {
namespace {

std::mutex slots_mutex;
std::vector<std::weak_ptr<std::any>> factor_slots;
/// It also counts those that have gone with their operators, which need not happen at the same time on every rank.
std::atomic<double> kept_bytes = 0;

}  // namespace

std::any factor_in(const std::shared_ptr<std::any>& slot) {
  const std::scoped_lock lock(slots_mutex);
  return slot ? *slot : std::any();
}

std::shared_ptr<std::any> new_factor_slot(std::any factor) {
  const std::scoped_lock lock(slots_mutex);
  if (std::has_single_bit(factor_slots.size()))
    std::erase_if(factor_slots, [](const auto& slot) { return slot.expired(); });
  auto slot = std::make_shared<std::any>(std::move(factor));
  factor_slots.push_back(slot);
  return slot;
}

void forget_factors() {
  std::vector<std::any> forgotten;  // freeing them may wait for tasks, so it comes after the lock
  const std::scoped_lock lock(slots_mutex);
  for (const auto& slot : std::exchange(factor_slots, {})) {
    if (const std::shared_ptr<std::any> factor = slot.lock()) forgotten.push_back(std::exchange(*factor, {}));
  }
  kept_bytes = 0;
}

void make_room_for_factor(double bytes) {
  if (kept_bytes + bytes > volume(job().capacity().host_memory / 3, job().ranks().count())) forget_factors();
  kept_bytes += bytes;
}

}  // namespace starla::core

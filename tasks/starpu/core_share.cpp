#include "tasks/starpu/core_share.hpp"

namespace starla::core {

CoreShare::CoreShare(const Topology& topology, const Ranks& ranks)
    : cores_(std::ssize(topology.cores) / ranks.count_on_cores()),
      allows_binding_(cores_ > 0 && !topology.has_gaps && !ranks.has_strangers()) {
  if (ranks.count_on_cores() == 1 || cores_ == 0) return;
  cpu_set_t all{};
  cpu_set_t own{};
  for (Index k = 0; k < cores_; ++k) {
    for (const int thread : topology.cores[ranks.rank_on_cores() * cores_ + k]) CPU_SET(thread, &own);
  }
  if (sched_getaffinity(0, sizeof all, &all) == 0 && sched_setaffinity(0, sizeof own, &own) == 0)
    before_ = all;
  else
    allows_binding_ = false;
}

CoreShare::~CoreShare() {
  if (before_) sched_setaffinity(0, sizeof(cpu_set_t), &*before_);
}

}  // namespace starla::core

#pragma once

#include <sched.h>

#include <optional>

#include "tasks/starpu/ranks.hpp"
#include "tasks/system/machine.hpp"

namespace starla::core {

/// Ranks that may use the same cores share them out. While this exists, the calling thread keeps to its rank's share,
/// and so do all threads that it starts.
class CoreShare {
 public:
  CoreShare(const Topology& topology, const Ranks& ranks);
  CoreShare(const CoreShare&) = delete;
  CoreShare& operator=(const CoreShare&) = delete;
  ~CoreShare();

  /// 0 where there are more ranks than cores.
  Index cores() const { return cores_; }
  /// Whether StarPU would bind its workers to cores that are this rank's alone. It ignores a set with gaps.
  bool allows_binding() const { return allows_binding_; }

 private:
  Index cores_;
  bool allows_binding_;
  std::optional<cpu_set_t> before_;
};

}  // namespace starla::core

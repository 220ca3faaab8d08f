#pragma once

#include "codelets/base/cost.hpp"

namespace starla::core {

/// While it lives, tasks go to one kind of worker. Their data then stays in one place, and their rounding errors
/// repeat, which a result needs if it is discrete.
class Confinement {
 public:
  explicit Confinement(Workers workers);
  Confinement(const Confinement&) = delete;
  Confinement& operator=(const Confinement&) = delete;
  ~Confinement();

 private:
  Workers before_;
};

/// While one that is `wanted` lives, a job starts and ends on the GPUs: its tasks are confined to them, and its new
/// matrices have no copy on the host.
class Residence {
 public:
  explicit Residence(bool wanted);
  Residence(const Residence&) = delete;
  Residence& operator=(const Residence&) = delete;
  ~Residence();

  static bool holds();
  /// Whether one holds, and a new matrix of this size can stay on the GPUs.
  static bool has_room_for(double bytes);

 private:
  std::optional<Confinement> confinement_;
  bool held_before_;
};

/// Where tasks that may run anywhere go now.
Workers confined_workers();

}  // namespace starla::core

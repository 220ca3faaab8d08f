// Scopes that change how the tasks of the calling thread's job run, for as long as they live.
#pragma once

#include "codelets/base/cost.hpp"

namespace starla::core {

/// Tasks go to one kind of worker. Their data then stays in one place, and their rounding errors
/// repeat, which a result needs if it is discrete.
class WorkerScope {
 public:
  explicit WorkerScope(Workers workers);
  WorkerScope(const WorkerScope&) = delete;
  WorkerScope& operator=(const WorkerScope&) = delete;
  ~WorkerScope();

 private:
  Workers before_;
};

/// The GPUs form products in this arithmetic. A job starts out strict, and so are its checks.
class ArithmeticScope {
 public:
  explicit ArithmeticScope(Math math);
  ArithmeticScope(const ArithmeticScope&) = delete;
  ArithmeticScope& operator=(const ArithmeticScope&) = delete;
  ~ArithmeticScope();

  static Math current();

 private:
  Math before_;
};

/// If it is `wanted`, the job starts and ends on the GPUs: its tasks are confined to them, and its new
/// matrices have no copy on the host.
class GpuOnlyScope {
 public:
  explicit GpuOnlyScope(bool wanted);
  GpuOnlyScope(const GpuOnlyScope&) = delete;
  GpuOnlyScope& operator=(const GpuOnlyScope&) = delete;
  ~GpuOnlyScope();

  static bool holds();
  /// Whether one holds, and a new matrix of this size can stay on the GPUs.
  static bool has_room_for(double bytes);

 private:
  std::optional<WorkerScope> workers_;
  bool held_before_;
};

}  // namespace starla::core

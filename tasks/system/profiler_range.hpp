#pragma once

namespace starla::core {

/// While it lives, Nsight shows a range of this name on the calling thread. It does nothing in a build without CUDA.
class ProfilerRange {
 public:
  explicit ProfilerRange(const char* name);
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange();
};

}  // namespace starla::core

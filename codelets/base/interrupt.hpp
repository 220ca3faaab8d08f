// Lets long work notice Ctrl-C.
#pragma once

#include <atomic>
#include <stdexcept>

namespace starla::core {

/// The flag of the job that this thread is working for, or null. Any thread may set the flag.
inline thread_local const std::atomic<bool>* interrupt_flag = nullptr;

inline bool is_interrupted() { return interrupt_flag != nullptr && interrupt_flag->load(std::memory_order_relaxed); }

/// Work that may take longer than a second calls this now and then. With several ranks, only a task or guarded work may
/// call it, since the other ranks may not have been interrupted.
inline void throw_if_interrupted() {
  if (is_interrupted()) throw std::runtime_error("the run was interrupted");
}

}  // namespace starla::core

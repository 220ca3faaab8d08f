#pragma once

namespace starla::core {

/// A stream runs its tasks in order, so an urgent one would wait behind long ones. A graph with a critical path keeps
/// one stream of each GPU for it, by sending all its other tasks to the rest.
enum class Lane { any, critical, bulk };

}  // namespace starla::core

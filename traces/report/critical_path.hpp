#pragma once

#include <optional>

#include "traces/report/timeline.hpp"

namespace starla::traces {

/// The chain of dependent tasks whose measured times add up to the most, by the edges of StarPU's dag.dot. No number of
/// workers would finish sooner.
/// Nothing if the file is cut short.
std::optional<std::vector<std::size_t>> critical_path(const std::vector<Task>& tasks, const std::string& dag_path);

}  // namespace starla::traces

// Records a run with FxT and converts the record.
#pragma once

#include <string>

#include "tasks/environment.hpp"

namespace starla::core {

bool can_trace();
/// Called before StarPU starts.
void start_trace(const std::string& folder, Environment& environment);
/// Merges the ranks' records into paje.trace, dag.dot and tasks.rec, after StarPU has stopped.
void finish_trace(const std::string& folder, int ranks);

}  // namespace starla::core

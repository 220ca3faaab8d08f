// What stands behind Graph. Not installed.
#pragma once

#include "drivers/api/internals.hpp"
#include "graphs/multigrid/graph.hpp"

namespace starla {

struct Graph::Data {
  std::shared_ptr<core::Runtime> runtime;
  std::string name;  ///< for messages
  core::HostGraph edges;
  std::vector<double> vertex_weights;
  std::vector<std::string> notes;  ///< of how the input was changed
};

}  // namespace starla

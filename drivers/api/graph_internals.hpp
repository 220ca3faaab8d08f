// What stands behind Graph. Not installed.
#pragma once

#include "drivers/api/internals.hpp"
#include "graphs/partition/input_graph.hpp"

namespace starla {

struct Graph::Data {
  std::shared_ptr<core::Runtime> runtime;
  core::InputGraph graph;
};

}  // namespace starla

#pragma once

#include "graphs/partition/team.hpp"

namespace starla::core {

/// Does `work` on a graph of this size, counted in vertices and ends of edges, and waits. For a small graph the work is
/// one task. For a large one, each stage that the team is given becomes a task for each CPU worker.
///
/// Every rank has the whole graph, and does the same work on its own copy.
void work_on_graph(Index size, const std::function<void(Team&)>& work);

}  // namespace starla::core

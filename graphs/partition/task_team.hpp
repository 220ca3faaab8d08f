#pragma once

#include "graphs/partition/team.hpp"

namespace starla::core {

struct BufferPool;

/// The buffers that this thread makes while it lives count towards the host's budget, and throw if they exceed it. Both
/// functions below have such a scope.
class BudgetedBuffers {
 public:
  BudgetedBuffers();
  BudgetedBuffers(const BudgetedBuffers&) = delete;
  BudgetedBuffers& operator=(const BudgetedBuffers&) = delete;
  ~BudgetedBuffers();

 private:
  const BufferPool* before_;
};

/// Does `work` on a graph of this size, counted in vertices and ends of edges, and waits. For a small graph the work is
/// one task. For a large one, each stage that the team is given becomes a task for each CPU worker.
void work_on_graph(Index size, const std::function<void(Team&)>& work);

/// The same with tasks for each stage, at any size. Between the stages, the work may communicate with other ranks.
void work_in_stages(const std::function<void(Team&)>& work);

}  // namespace starla::core

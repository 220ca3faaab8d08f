#include "traces/report/critical_path.hpp"

#include <algorithm>
#include <stdexcept>
#include <unordered_map>

#include "drivers/io/lines.hpp"

namespace starla::traces {
namespace {

/// A task, a message, or a step of StarPU's own.
struct DagNode {
  std::optional<std::size_t> task;
  std::vector<DagNode*> successors;
  std::size_t waits_for = 0;
  double longest = 0;  ///< of the chains that lead here
  const DagNode* before = nullptr;
};
using Dag = std::unordered_map<std::string, DagNode>;

/// Tells whether every brace is closed.
bool add_edges(const std::string& path, Dag& dag) {
  constexpr std::string_view arrow = R"("->")";
  io::Lines lines(path);
  if (!lines.next().value_or("").starts_with("digraph")) lines.fail("the file does not start a digraph");
  int depth = 1;
  while (const auto line = lines.next()) {
    depth += (line->ends_with('{') ? 1 : 0) - (io::trimmed(*line) == "}" ? 1 : 0);
    const std::size_t middle = line->find(arrow);
    if (middle == std::string_view::npos) continue;
    const std::string_view left = line->substr(0, middle);
    const std::string_view right = line->substr(middle + arrow.size());
    DagNode& later = dag[std::string(right.substr(0, right.find('"')))];
    dag[std::string(left.substr(left.find('"') + 1))].successors.push_back(&later);
    ++later.waits_for;
  }
  return depth <= 0;
}

}  // namespace

std::optional<std::vector<std::size_t>> critical_path(const std::vector<Task>& tasks, const std::string& dag_path) {
  Dag dag;
  for (std::size_t k = 0; k < tasks.size(); ++k) dag["task_" + tasks[k].job].task = k;
  const bool is_whole = add_edges(dag_path, dag);

  std::vector<DagNode*> ready;
  for (auto& [name, node] : dag) {
    if (node.waits_for == 0) ready.push_back(&node);
  }
  const DagNode* last = nullptr;
  for (std::size_t next = 0; next < ready.size(); ++next) {
    DagNode& node = *ready[next];
    if (node.task) node.longest += tasks[*node.task].length();
    if (last == nullptr || node.longest > last->longest) last = &node;
    for (DagNode* successor : node.successors) {
      if (node.longest > successor->longest)
        std::tie(successor->longest, successor->before) = std::pair(node.longest, &node);
      if (--successor->waits_for == 0) ready.push_back(successor);
    }
  }
  if (ready.size() < dag.size()) throw std::invalid_argument(dag_path + ": the tasks depend on each other in a cycle");
  if (!is_whole) return std::nullopt;

  std::vector<std::size_t> path;
  for (; last != nullptr; last = last->before) {
    if (last->task) path.push_back(*last->task);
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace starla::traces

#include "graphs/partition/task_team.hpp"

#include <fmt/format.h>

#include "codelets/base/errors.hpp"
#include "codelets/partition/buffer.hpp"
#include "tasks/runtime.hpp"
#include "tasks/submit.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

constexpr std::array graph_stage_names = {"graph_symmetrise", "graph_survey",   "graph_match",  "graph_contract",
                                          "graph_bisect",     "graph_project",  "graph_border", "graph_search",
                                          "graph_rebalance",  "graph_exchange", "graph_whole"};
static_assert(graph_stage_names.size() == static_cast<std::size_t>(GraphStage::whole) + 1);

void* allocate_within_budget(std::size_t bytes) {
  HostMemory& memory = Runtime::current().host_memory();
  const auto total = static_cast<double>(memory.used()) + static_cast<double>(bytes);
  if (const auto budget = static_cast<double>(memory.budget()); total > budget) {
    throw ResourceError(fmt::format("partitioning needs at least {} of host memory, and {} may be used",
                                    format_bytes(total), format_bytes(budget)));
  }
  return memory.allocate(static_cast<Index>(bytes), false);
}

constexpr BufferPool budgeted_pool{allocate_within_budget, [](void* memory, std::size_t bytes) {
                                     Runtime::current().host_memory().release(memory, static_cast<Index>(bytes), false);
                                   }};

/// Takes items of a stage until none is left. The graph is in the host's memory, so the tile only places the task.
class TakeItems final : public detail::Body {
 public:
  TakeItems(const Team::Work& work, std::atomic<int>& next, int items, int member)
      : work_(work), next_(next), items_(items), member_(member) {}

  bool has_cuda() const override { return false; }
  int opencl_bits() const override { return 0; }
  void cpu(void** /*buffers*/) const override {
    const BudgetedBuffers budgeted;
    for (int item = next_++; item < items_; item = next_++) {
      throw_if_interrupted();
      work_(item, member_);
    }
  }
  void cuda(Gpu& /*gpu*/, void** buffers) const override { cpu(buffers); }
  void opencl(Opencl& /*device*/, void** buffers) const override { cpu(buffers); }

 private:
  const Team::Work& work_;
  std::atomic<int>& next_;
  int items_, member_;
};

class TaskTeam final : public Team {
 public:
  explicit TaskTeam(Index members) : Team(tuning().graph_block_size) {
    for (Index k = 0; k < members; ++k) tokens_.emplace_back(Shape{1, 1}, job().ranks().rank());
  }

  int size() const override { return static_cast<int>(tokens_.size()); }
  void run(GraphStage stage, int items, const Work& work) override {
    std::atomic<int> next = 0;
    // The tasks refer to this frame, so it must outlast them even if a submission fails.
    job().guard([&] {
      for (int member = 0; member < std::min(items, size()); ++member) {
        const std::array operands{detail::Operand{&tokens_[member].handle(), detail::Access::write, {1, 1}}};
        detail::submit(graph_stage_names[static_cast<int>(stage)], {}, {.flops = 1e6}, operands,
                       std::make_unique<TakeItems>(work, next, items, member));
      }
    });
    // The ranks have different stages to run, so they meet here only if this one has failed.
    if (job().ranks().uses_mpi()) job().catch_up();
    if (!job().ranks().uses_mpi() || job().has_failed()) job().wait();
  }

 private:
  std::vector<Tile<int>> tokens_;
};

}  // namespace

BudgetedBuffers::BudgetedBuffers() : before_(std::exchange(BufferPool::current, &budgeted_pool)) {}
BudgetedBuffers::~BudgetedBuffers() { BufferPool::current = before_; }

void work_on_graph(Index size, const std::function<void(Team&)>& work) {
  if (size > tuning().one_task_graph_size) return work_in_stages(work);
  TaskTeam(1).once(GraphStage::whole, [&] {
    Team alone;
    work(alone);
  });
  job().wait();
}

void work_in_stages(const std::function<void(Team&)>& work) {
  const BudgetedBuffers budgeted;
  TaskTeam team(std::max<Index>(job().capacity().cpus, 1));
  work(team);
  job().wait();
}

}  // namespace starla::core

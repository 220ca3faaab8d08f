#include "tasks/tile.hpp"

#include <starpu.h>

#include "tasks/graph_log.hpp"
#include "tasks/runtime.hpp"
#include "tasks/starpu/tile_memory.hpp"
#include "tasks/stop_early.hpp"

namespace starla::core {
namespace {

struct Move {
  DataHandle data;
  int node;
  Index evicted_bytes;
  Job* job;
};

void finish_move(void* argument) {
  const std::unique_ptr<Move> move(static_cast<Move*>(argument));
  if (move->evicted_bytes > 0) {
    starpu_data_release_to_on_node(move->data, STARPU_R, move->node);  // StarPU evicts nothing that is held for writing
    for (const Device* gpu : Runtime::current().gpus().open_devices())
      starpu_data_evict_from_node(move->data, gpu->node());
  }
  starpu_data_release_on_node(move->data, move->node);
  move->job->counters().last_end = Counters::Clock::now();
  move->job->end_work(move->evicted_bytes);
}

void start_move(const Handle& handle, int node, starpu_data_access_mode mode, Index evicted_bytes = 0) {
  Runtime::want_cpus();
  handle.note_use();
  job().begin_work(evicted_bytes);
  starpu_data_acquire_on_node_cb(handle.data(), node, mode, finish_move,
                                 new Move{handle.data(), node, evicted_bytes, &job()});
}

/// Nothing without a GPU, or for another rank's tile.
std::optional<int> gpu_node_of(const Handle& handle) {
  if (!handle.is_local() || job().seats().empty() || job().gpus() == 0) return std::nullopt;
  return static_cast<int>(job().seats()[std::max(handle.gpu(), 0) % job().gpus()].device->node());
}

}  // namespace

Handle::Handle(TileBuffer buffer, Home home, Placement placement, Value value)
    : layout_(buffer), home_(std::move(home)), placement_(placement), value_(value) {
  stop_early_if_needed();
  layout_.use = new TileUse{job().id()};
  const int node = home_.kind == Home::Kind::first_gpu ? *gpu_node_of(*this) : STARPU_MAIN_RAM;
  starpu_data_register(&data_, has_home() ? node : -1, &layout_, &tile_interface());
  GpuSet& gpus = job().runtime().gpus();
  for (Index k = 0; k < gpus.size() && home_.kind == Home::Kind::everywhere; ++k) {
    starpu_data_ptr_register(data_, gpus[k].node());
    static_cast<TileBuffer*>(starpu_data_get_interface_on_node(data_, gpus[k].node()))->data = layout_.data;
  }
  job().ranks().register_data(data_, owner());
  if (GraphLog* const log = job().graph_log()) log->declare(*this);
}

std::shared_ptr<Handle> Handle::summary(Index count, Index element_bytes, int owner) {
  const bool may_be_mapped =
      job().device() && !job().ranks().uses_mpi() && count * element_bytes <= HostMemory::slot_bytes;
  std::shared_ptr<std::byte> slot = may_be_mapped ? job().host_memory().take_slot() : nullptr;
  const TileBuffer buffer{.data = slot.get(), .shape = {count, 1}, .element_bytes = element_bytes};
  return std::make_shared<Handle>(buffer, slot ? Home{Home::Kind::everywhere, std::move(slot)} : Home{},
                                  Placement{owner}, Value::undefined);
}

/// Tells whether the graph is only written down.
bool Handle::logs(const char* event) const {
  GraphLog* const log = has_job() ? job().graph_log() : nullptr;
  if (log != nullptr && (value_ == Value::stored || event == std::string_view("free"))) log->note(event, *this);
  return log != nullptr;
}

void Handle::set_index(Position index) {
  starpu_data_set_coordinates(data_, 2, static_cast<int>(index.row), static_cast<int>(index.col));
  index_ = index;
}

// The last matrix or operator that holds a tile may end outside any job.
Handle::~Handle() {
  logs("free");
  // StarPU would submit tasks of its own to find that there are none to wait for.
  const bool is_idle = has_job() ? job().is_idle() : Runtime::current().is_idle();
  if (is_idle) starpu_data_set_sequential_consistency_flag(data_, 0);
  if (has_home() || is_idle || !has_job()) {
    starpu_data_unregister_no_coherency(data_);
  } else {
    layout_.use->released_by = &job();
    job().begin_work();
    starpu_data_unregister_submit(data_);
  }
}

void Handle::note_use() const { layout_.use->job = job().id(); }

bool Handle::is_local() const { return owner() == job().ranks().rank() || job().graph_log() != nullptr; }

std::optional<double> Handle::stand_in_offset() {
  GraphLog* const log = job().graph_log();
  return log != nullptr ? std::optional(log->next_offset()) : std::nullopt;
}

void Handle::access(int mode, const std::function<void(void*)>& use) const {
  if (logs(mode == STARPU_R ? "read" : "write")) return use(std::vector<std::byte>(layout_.bytes()).data());
  const bool is_in_place = home_.kind == Home::Kind::everywhere && mode == STARPU_R;
  if (is_in_place && job().is_idle()) return job().guard([&] { use(layout_.data); });
  const int node = is_in_place ? STARPU_ACQUIRE_NO_NODE : STARPU_MAIN_RAM;
  if (mode != STARPU_R) Runtime::want_cpus();  // they serve the host's requests for memory
  note_use();
  starpu_data_acquire_on_node(data_, node, static_cast<starpu_data_access_mode>(mode));
  const auto& copy = *static_cast<TileBuffer*>(starpu_data_get_interface_on_node(data_, STARPU_MAIN_RAM));
  job().guard([&] {
    require_memory(copy);
    use(copy.data);
  });
  copy.page_out();
  starpu_data_release_on_node(data_, node);
}

void Handle::write_out_zeros() {
  if (value_ != Value::zero) return;
  value_ = Value::stored;
  access(STARPU_W, [&](void* data) { std::memset(data, 0, layout_.bytes()); });
}

void Handle::read(Readers readers, const std::function<void(void*)>& use) {
  write_out_zeros();
  Ranks& ranks = job().ranks();
  const int count = readers == Readers::all_ranks ? ranks.count() : 1;
  for (int rank = 0; rank < count; ++rank) ranks.send(data_, rank);
  if (ranks.rank() < count) access(STARPU_R, use);
  drop_remote_copies();
}

void Handle::peek(const std::function<void(void*)>& use) {
  write_out_zeros();
  if (is_local()) access(STARPU_R, use);
}

void Handle::write(const std::function<void(void*)>& use) {
  write_out_zeros();
  const bool had_value = overwrite();
  drop_remote_copies();
  if (is_local()) access(had_value ? STARPU_RW : STARPU_W, use);
}

void Handle::prefetch(Index priority) const {
  const std::optional<int> node = gpu_node_of(*this);
  // A temporary, or a tile that was discarded, has no copy anywhere until the task that writes it has run.
  if (!node || value_ != Value::stored || !has_home() || was_discarded_ || job().awaits_input()) return;
  note_use();
  starpu_data_prefetch_on_node_prio(data_, *node, 1, static_cast<int>(priority));
}

void Handle::send_home() const {
  if (logs("fetch")) return;
  if (is_stored_here() && !job().seats().empty()) start_move(*this, STARPU_MAIN_RAM, STARPU_R);
}

// Taking the tile for writing also waits for its readers, and makes every other copy stale.
void Handle::evict() const {
  if (logs("evict")) return;
  drop_remote_copies();
  if (is_stored_here()) start_move(*this, STARPU_MAIN_RAM, STARPU_RW, layout_.bytes());
}

void Handle::demote() const {
  if (logs("evict")) return;
  drop_remote_copies();
  if (is_stored_here()) starpu_data_wont_use(data_);
}

void Handle::move_to_gpu() const {
  if (job().graph_log() != nullptr && value_ == Value::stored) job().graph_log()->place(*this);
  if (const auto node = gpu_node_of(*this); node && value_ == Value::stored && home_.kind != Home::Kind::first_gpu)
    start_move(*this, *node, STARPU_RW);
}

void Handle::drop_remote_copies() const { job().ranks().drop_remote_copies(data_); }

void Handle::discard() {
  const bool is_logged = logs("discard");
  drop_remote_copies();
  was_discarded_ = true;
  if (std::exchange(value_, Value::undefined) == Value::stored && is_local() && !is_logged)
    starpu_data_invalidate_submit(data_);
}

}  // namespace starla::core

#include "tasks/tile.hpp"

#include <starpu.h>

#include "tasks/runtime.hpp"

namespace starla::core {
namespace {

struct Move {
  DataHandle data;
  int node;
  Index evicted_bytes;
};

void finish_move(void* argument) {
  const std::unique_ptr<Move> move(static_cast<Move*>(argument));
  if (move->evicted_bytes > 0) {
    starpu_data_release_to_on_node(move->data, STARPU_R, move->node);  // StarPU evicts nothing that is held for writing
    for (const unsigned node : runtime().gpu_nodes()) starpu_data_evict_from_node(move->data, node);
  }
  starpu_data_release_on_node(move->data, move->node);
  runtime().end_move(move->evicted_bytes);
}

void start_move(Move move, starpu_data_access_mode mode) {
  runtime().begin_move(move.evicted_bytes);
  starpu_data_acquire_on_node_cb(move.data, move.node, mode, finish_move, new Move(move));
}

/// Nothing without a GPU, or for another rank's tile.
std::optional<int> gpu_node_of(const Handle& handle) {
  const std::vector<unsigned>& nodes = runtime().gpu_nodes();
  if (!handle.is_local() || nodes.empty()) return std::nullopt;
  return static_cast<int>(nodes[std::max(handle.gpu(), 0)]);
}

}  // namespace

Handle::Handle(TileBuffer buffer, std::shared_ptr<std::byte> home, Placement placement, bool has_value)
    : layout_(buffer), home_(std::move(home)), placement_(placement), has_value_(has_value) {
  starpu_data_register(&data_, home_ ? STARPU_MAIN_RAM : -1, &layout_, &tile_interface());
  runtime().ranks().register_data(data_, owner());
}

Handle::~Handle() {
  if (home_)
    starpu_data_unregister_no_coherency(data_);
  else
    starpu_data_unregister_submit(data_);
}

bool Handle::is_local() const { return owner() == runtime().ranks().rank(); }

void Handle::access(int mode, const std::function<void(void*)>& use) const {
  starpu_data_acquire(data_, static_cast<starpu_data_access_mode>(mode));
  const auto& copy = *static_cast<TileBuffer*>(starpu_data_get_interface_on_node(data_, STARPU_MAIN_RAM));
  runtime().guard([&] { use(copy.data); });
  copy.page_out();
  starpu_data_release(data_);
}

void Handle::read(Readers readers, const std::function<void(void*)>& use) const {
  const Ranks& ranks = runtime().ranks();
  const int count = readers == Readers::all_ranks ? ranks.count() : 1;
  for (int rank = 0; rank < count; ++rank) ranks.send(data_, rank);
  if (ranks.rank() < count) access(STARPU_R, use);
  drop_remote_copies();
}

void Handle::peek(const std::function<void(void*)>& use) const {
  if (is_local()) access(STARPU_R, use);
}

void Handle::write(const std::function<void(void*)>& use) {
  const bool had_value = overwrite();
  drop_remote_copies();
  if (is_local()) access(had_value ? STARPU_RW : STARPU_W, use);
}

void Handle::prefetch(Index priority) const {
  if (const auto node = gpu_node_of(*this))
    starpu_data_prefetch_on_node_prio(data_, *node, 1, static_cast<int>(priority));
}

void Handle::send_home() const {
  if (is_local() && has_value_ && !runtime().gpu_nodes().empty()) start_move({data_, STARPU_MAIN_RAM, 0}, STARPU_R);
}

// Taking the tile for writing also waits for its readers, and makes every other copy stale.
void Handle::evict() const {
  drop_remote_copies();
  if (is_local() && has_value_) start_move({data_, STARPU_MAIN_RAM, layout_.bytes()}, STARPU_RW);
}

void Handle::demote() const {
  drop_remote_copies();
  if (is_local() && has_value_) starpu_data_wont_use(data_);
}

void Handle::move_to_gpu() const {
  if (const auto node = gpu_node_of(*this)) start_move({data_, *node, 0}, STARPU_RW);
}

void Handle::drop_remote_copies() const { runtime().ranks().drop_remote_copies(data_); }

void Handle::discard() {
  drop_remote_copies();
  if (std::exchange(has_value_, false) && is_local()) starpu_data_invalidate_submit(data_);
}

}  // namespace starla::core

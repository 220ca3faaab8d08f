#include "tasks/matrix.hpp"

#include <fmt/format.h>

#include "codelets/base/errors.hpp"
#include "tasks/job.hpp"
#include "tasks/scopes.hpp"

namespace starla::core {
namespace {

constexpr Index most_tiles = Index{1} << 20;
constexpr Index most_tile_bytes = (Index{1} << 31) - 1;
constexpr Index alignment = 64;

NumaNodes numa_nodes_of_gpus() {
  NumaNodes nodes = 0;
  for (const Job::Seat& seat : job().seats()) nodes |= seat.device->site().numa_nodes();
  return nodes;
}

struct Slot {
  Position index;
  TileBuffer buffer;
  Placement placement;
  Index offset = 0;
};

std::shared_ptr<Handle> register_tile(const Slot& slot, Home home, Value value) {
  auto handle = std::make_shared<Handle>(slot.buffer, std::move(home), slot.placement, value);
  handle->set_index(slot.index);
  return handle;
}

std::vector<Slot> slots_for(const std::vector<TileRequest>& requests) {
  std::vector<Slot> slots;
  slots.reserve(requests.size());
  for (const auto& [index, shape, bytes, placement] : requests)
    slots.push_back({index, {.shape = shape, .element_bytes = bytes}, placement});
  return slots;
}

std::vector<std::shared_ptr<Handle>> without_memory(const std::vector<TileRequest>& requests) {
  std::vector<std::shared_ptr<Handle>> handles;
  for (const Slot& slot : slots_for(requests)) handles.push_back(register_tile(slot, {}, Value::zero));
  return handles;
}

}  // namespace

void require_possible(Shape shape, Index element_bytes) {
  const std::string matrix = fmt::format("a {}x{} matrix", shape.rows, shape.cols);
  if (shape.rows < 0 || shape.cols < 0) throw std::invalid_argument(fmt::format("{} has a negative size", matrix));
  const double bytes =
      static_cast<double>(shape.rows) * static_cast<double>(shape.cols) * static_cast<double>(element_bytes);
  if (!GpuOnlyScope::has_room_for(bytes) && job().graph_log() == nullptr)
    job().on_every_rank([&] { job().host_memory().require(bytes / job().ranks().count(), matrix); });
  if (bytes > 0x1p50 || std::max(shape.rows, shape.cols) > Index{1} << 50)
    throw ResourceError(matrix + " is too large for any machine");
}

void require_sensible_tiles(Shape shape, Index tile_size, Index element_bytes) {
  if (tile_size < 1 || tile_size > most_tile_bytes)
    throw std::invalid_argument(fmt::format("there are no tiles of {}", tile_size));
  if (std::min(shape.rows, tile_size) * std::min(shape.cols, tile_size) * element_bytes > most_tile_bytes) {
    throw std::invalid_argument(fmt::format("tiles of {} take 2 GiB or more; choose smaller ones", tile_size));
  }
  if (ceil_div(shape.rows, tile_size) * ceil_div(shape.cols, tile_size) > most_tiles) {
    throw std::invalid_argument(fmt::format("tiles of {} cut a {}x{} matrix into more than {}; choose larger ones",
                                            tile_size, shape.rows, shape.cols, most_tiles));
  }
}

std::vector<std::shared_ptr<Handle>> allocate_tiles(Shape shape, Index tile_size, Index element_bytes) {
  require_possible(shape, element_bytes);
  const Shape tiles{ceil_div(shape.rows, tile_size), ceil_div(shape.cols, tile_size)};
  std::vector<TileRequest> requests;
  for (Index left = 0; left < shape.cols && shape.rows > 0; left += tile_size) {
    for (Index top = 0; top < shape.rows; top += tile_size) {
      const Position index{top / tile_size, left / tile_size};
      const Shape extent{std::min(tile_size, shape.rows - top), std::min(tile_size, shape.cols - left)};
      requests.push_back({index, extent, element_bytes, place(index, tiles)});
    }
  }
  const bool stays = GpuOnlyScope::has_room_for(volume(shape.rows, shape.cols, element_bytes));
  return stays ? without_memory(requests) : allocate_tiles(requests);
}

std::vector<std::shared_ptr<Handle>> allocate_tiles(const std::vector<TileRequest>& requests) {
  if (job().graph_log() != nullptr) return without_memory(requests);
  HostMemory& host = job().host_memory();
  const Ranks& ranks = job().ranks();
  std::vector<Slot> slots = slots_for(requests);

  // Factorisations use the trailing corner longest, so it gets the RAM.
  std::vector<Slot*> own;
  for (Slot& slot : slots) {
    if (slot.placement.rank == ranks.rank()) own.push_back(&slot);
  }
  std::stable_sort(own.begin(), own.end(), [](const Slot* a, const Slot* b) {
    return std::min(a->index.row, a->index.col) > std::min(b->index.row, b->index.col);
  });
  Index ram_bytes = 0;
  Index scratch_bytes = 0;
  for (Slot* slot : own) {
    slot->buffer.spilled = host.has_scratch() && ram_bytes + slot->buffer.bytes() > host.room_for_matrices();
    Index& end = slot->buffer.spilled ? scratch_bytes : ram_bytes;
    slot->offset = std::exchange(end, round_up(end + slot->buffer.bytes(), alignment));
  }

  HostMemory::Slab ram;
  HostMemory::Slab scratch;
  job().on_every_rank([&] {
    if (scratch_bytes > 0) scratch.memory = host.map_scratch(scratch_bytes);
    if (ram_bytes > 0)
      ram = host.map_ram(ram_bytes, job().gpus() > 0 && ram_bytes >= least_pinned_bytes, numa_nodes_of_gpus());
  });

  std::vector<std::shared_ptr<Handle>> handles;
  for (Slot& slot : slots) {
    const HostMemory::Slab& slab = slot.buffer.spilled ? scratch : ram;
    const bool is_own = slot.placement.rank == ranks.rank();
    if (is_own) slot.buffer.data = slab.memory.get() + slot.offset;
    handles.push_back(register_tile(slot, is_own ? Home{Home::Kind::host, slab.memory} : Home{},
                                    slab.is_zeroed ? Value::stored : Value::zero));
  }
  return handles;
}

}  // namespace starla::core

#include "tasks/starpu/tile_buffer.hpp"

#include <starpu.h>

#include <cerrno>
#include <cstdio>

#include "codelets/base/errors.hpp"
#include "tasks/runtime.hpp"
#include "tasks/starpu/tile_memory.hpp"

namespace starla::core {
namespace {

std::byte no_memory;

TileBuffer& tile_of(void* buffer) { return *static_cast<TileBuffer*>(buffer); }
TileBuffer& tile_of(DataHandle data) { return tile_of(starpu_data_get_interface_on_node(data, STARPU_MAIN_RAM)); }
bool is_opencl(unsigned node) { return starpu_node_get_kind(node) == STARPU_OPENCL_RAM; }
bool is_gpu(unsigned node) { return starpu_node_get_kind(node) == STARPU_CUDA_RAM || is_opencl(node); }

void register_copies(DataHandle data, int home, void* original) {
  for (int node = 0; node < STARPU_MAXNODES; ++node) {
    TileBuffer& copy = tile_of(starpu_data_get_interface_on_node(data, node));
    copy = tile_of(original);
    if (node != home) copy = {.shape = copy.shape, .element_bytes = copy.element_bytes, .use = copy.use};
  }
}

/// Does nothing if the job that has last used the tile has ended.
template <class F> void tell_job_of(const TileBuffer& tile, F news) {
  Runtime::current().jobs().with_job(tile.use->job, news);
}

void* allocate_on_host(TileBuffer& tile) {
  Runtime& runtime = Runtime::current();
  HostMemory& host = runtime.host_memory();
  // After a failure no body runs, but StarPU still needs memory to finish the graph.
  for (const bool spilled : {host.should_spill(tile.bytes()), false}) {
    try {
      tile.spilled = spilled;
      void* memory = runtime.pinned_pool() ? runtime.pinned_pool()->allocate(tile.bytes()) : nullptr;
      if (memory == nullptr) memory = host.allocate(tile.bytes(), spilled);
      runtime.activity().lacks_host_memory = false;
      return memory;
    } catch (...) {
      tell_job_of(tile, [](Job& job) { job.record_failure(); });
    }
  }
  tile.spilled = false;
  runtime.activity().lacks_host_memory = true;
  return runtime.ranks().count() == 1 ? &no_memory : nullptr;  // MPI would write to it
}

void release_on_host(const TileBuffer& tile) {
  Runtime& runtime = Runtime::current();
  if (runtime.pinned_pool() && runtime.pinned_pool()->release(tile.data, tile.bytes())) return;
  runtime.host_memory().release(tile.data, tile.bytes(), tile.spilled);
}

void* allocate_on_gpu(GpuMemory& gpu, const TileBuffer& tile) {
  if (void* const memory = gpu.allocate(tile.bytes(), tile.use->job)) return memory;
  Runtime& runtime = Runtime::current();
  bool has_failed = false;
  tell_job_of(tile, [&](const Job& job) { has_failed = job.has_failed(); });
  const std::chrono::milliseconds patience(has_failed ? 1 : 2000);
  if (!gpu.is_starved(runtime.activity().ended_tasks, runtime.activity().running_tasks() > 0, patience)) return nullptr;
  tell_job_of(tile, [](Job& job) {
    job.guard([] {
      throw ResourceError("the GPU has no memory left for the tiles of this job: something else has taken it");
    });
  });
  try {
    const Index bytes = round_up(tile.bytes(), 512);
    const bool uses_cuda = runtime.gpus().uses_cuda();
    HostMemory::Slab stand_in = runtime.host_memory().map_ram(bytes, uses_cuda);
    return stand_in.is_pinned || !uses_cuda ? gpu.adopt(std::move(stand_in.memory), bytes) : nullptr;
  } catch (const std::exception&) {
    return nullptr;
  }
}

GpuMemory& memory_of_gpu(unsigned node) { return Runtime::current().gpus().on_node(node).memory(); }

starpu_ssize_t allocate(void* buffer, unsigned node) {
  TileBuffer& tile = tile_of(buffer);
  tile.data = is_gpu(node) ? allocate_on_gpu(memory_of_gpu(node), tile) : allocate_on_host(tile);
  return tile.data != nullptr ? tile.bytes() : -ENOMEM;
}

void release(void* buffer, unsigned node) {
  TileBuffer& tile = tile_of(buffer);
  if (is_gpu(node))
    memory_of_gpu(node).release(tile.data);
  else if (tile.data != &no_memory)
    release_on_host(tile);
  tile.data = nullptr;
}

void end_use(DataHandle data) {
  const std::unique_ptr<TileUse> use(tile_of(data).use);
  if (Job* const waiting = use->released_by) waiting->end_work();
}

void take_over(void* buffer, const void* evicted, unsigned /*node*/) {
  tile_of(buffer).data = static_cast<const TileBuffer*>(evicted)->data;
  tile_of(buffer).spilled = static_cast<const TileBuffer*>(evicted)->spilled;
}

/// As StarPU names it. Null for what stands in for an OpenCL device's memory after a failure.
uintptr_t memory_of(void* buffer, [[maybe_unused]] unsigned node) {
#ifdef STARLA_OPENCL
  if (is_opencl(node)) return reinterpret_cast<uintptr_t>(OpenclAddress(tile_of(buffer).data).buffer);
#endif
  return reinterpret_cast<uintptr_t>(tile_of(buffer).data);
}

int transfer(void* source, unsigned from, void* target, unsigned to, void* channel) {
  if (tile_of(source).data == tile_of(target).data) return 0;  // a summary is the same memory on every node
  if (tile_of(source).data == &no_memory || tile_of(target).data == &no_memory) {
    const TileBuffer& lost = tile_of(is_gpu(from) ? target : source);
    tell_job_of(lost, [&](Job& job) { job.guard([&] { require_memory(lost); }); });
    return 0;
  }
  const Index bytes = tile_of(source).bytes();
  if (is_gpu(to) != is_gpu(from)) {
    tell_job_of(tile_of(source),
                [&](Job& job) { (is_gpu(to) ? job.counters().bytes_to_gpu : job.counters().bytes_from_gpu) += bytes; });
  }
  if (memory_of(source, from) == 0 || memory_of(target, to) == 0) return 0;
  const int status =
      starpu_interface_copy(memory_of(source, from), 0, from, memory_of(target, to), 0, to, bytes, channel);
  starpu_interface_data_copy(from, to, bytes);
  tile_of(source).page_out();
  tile_of(target).page_out();
  return status;
}

// MPI unpacks a tile that arrives before its receive is posted.
int peek(DataHandle data, unsigned node, void* packed, size_t bytes) {
  std::memcpy(tile_of(starpu_data_get_interface_on_node(data, node)).data, packed, bytes);
  return 0;
}

starpu_data_interface_ops make_interface() {
  static starpu_data_copy_methods copying{};
  copying.any_to_any = transfer;
  static char name[] = "tile";

  starpu_data_interface_ops ops{};
  ops.register_data_handle = register_copies;
  ops.unregister_data_handle = end_use;
  ops.allocate_data_on_node = allocate;
  ops.free_data_on_node = release;
  ops.reuse_data_on_node = take_over;
  ops.copy_methods = &copying;
  ops.to_pointer = [](void* buffer, unsigned) { return tile_of(buffer).data; };
  ops.get_size = [](DataHandle data) { return static_cast<size_t>(tile_of(data).bytes()); };
  ops.footprint = [](DataHandle data) {
    const Index bytes = tile_of(data).bytes();
    return starpu_hash_crc32c_be_n(&bytes, sizeof bytes, 0);
  };
  ops.compare = [](void* a, void* b) { return tile_of(a).bytes() == tile_of(b).bytes() ? 1 : 0; };
  ops.describe = [](void* buffer, char* text, size_t size) -> starpu_ssize_t {
    const TileBuffer& tile = tile_of(buffer);
    return std::snprintf(text, size, "M%ldx%ldx%ld", tile.shape.rows, tile.shape.cols, tile.element_bytes);
  };
  ops.peek_data = peek;
  ops.unpack_data = [](DataHandle data, unsigned node, void* packed, size_t bytes) {
    peek(data, node, packed, bytes);
    starpu_free_on_node_flags(node, reinterpret_cast<uintptr_t>(packed), bytes, 0);
    return 0;
  };
  ops.interfaceid = static_cast<starpu_data_interface_id>(starpu_data_interface_get_next_id());
  ops.interface_size = sizeof(TileBuffer);
  ops.dontcache = 1;
  ops.name = name;
  return ops;
}

}  // namespace

void require_memory(const TileBuffer& tile) {
  if (tile.data == &no_memory) throw ResourceError("a tile was lost when the system refused host memory for it");
}

int landing_node(DataHandle data) {
  const bool is_tile = starpu_data_get_interface_id(data) == tile_interface().interfaceid;
  return std::max<int>(is_tile ? tile_of(data).use->landing_node.exchange(-1) : -1, STARPU_MAIN_RAM);
}

void TileBuffer::page_out() const {
  if (spilled) HostMemory::page_out(data, bytes());
}

starpu_data_interface_ops& tile_interface() {
  static starpu_data_interface_ops ops = make_interface();
  return ops;
}

}  // namespace starla::core

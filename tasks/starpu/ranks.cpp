#include "tasks/starpu/ranks.hpp"

#include <sched.h>
#include <starpu.h>

#ifdef STARLA_MPI
#include <starpu_mpi.h>
#endif

#include <cstdlib>

#include "codelets/base/errors.hpp"
#include "tasks/starpu/tile_buffer.hpp"

namespace starla::core {
namespace {

const char* rank_variable() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (const char* value = std::getenv(name)) return value;
  }
  return nullptr;
}

#ifdef STARLA_MPI

int tile_datatype(DataHandle data, unsigned node, MPI_Datatype* type) {
  const auto& tile = *static_cast<TileBuffer*>(starpu_data_get_interface_on_node(data, node));
  MPI_Datatype column = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(static_cast<int>(tile.shape.rows * tile.element_bytes), MPI_BYTE, &column);
  MPI_Type_contiguous(static_cast<int>(tile.shape.cols), column, type);
  MPI_Type_free(&column);
  return MPI_Type_commit(type);
}

/// Launchers give ranks the same cores or none in common, so this tells their sets apart.
int first_allowed_cpu() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  int cpu = 0;
  while (cpu < CPU_SETSIZE && !CPU_ISSET(cpu, &allowed)) ++cpu;
  return cpu;
}

thread_local int chosen_rank = 0;
int choose_rank(int /*me*/, int /*count*/, starpu_data_descr* /*data*/, int /*operands*/) { return chosen_rank; }

#endif

}  // namespace

int launcher_rank() {
  return rank_variable() != nullptr ? static_cast<int>(std::strtol(rank_variable(), nullptr, 10)) : 0;
}

Ranks::Ranks() {
#ifdef STARLA_MPI
  int started = 0;
  MPI_Initialized(&started);
  uses_mpi_ = started != 0 || rank_variable() != nullptr;
  if (!uses_mpi_) return;
  if (started == 0) {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    std::atexit([] { MPI_Finalize(); });  // MPI starts once, but a program may start several runtimes
  }
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &count_);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &rank_on_node_);
  MPI_Comm_size(node, &count_on_node_);
  MPI_Comm cores = MPI_COMM_NULL;
  MPI_Comm_split(node, first_allowed_cpu(), rank_, &cores);
  MPI_Comm_rank(cores, &rank_on_cores_);
  MPI_Comm_size(cores, &count_on_cores_);
  MPI_Comm_free(&cores);
  MPI_Comm_free(&node);
#else
  if (launcher_rank() > 0) throw ResourceError("this build has no MPI, so it runs as one process only");
#endif
}

int Ranks::start_starpu(starpu_conf& conf) const {
#ifdef STARLA_MPI
  if (uses_mpi_) {
    const int status = starpu_mpi_init_conf(nullptr, nullptr, 0, MPI_COMM_WORLD, &conf);
    if (status != 0) return status;
    starpu_mpi_interface_datatype_node_register(tile_interface().interfaceid, tile_datatype,
                                                [](MPI_Datatype* type) { MPI_Type_free(type); });
    return starpu_mpi_node_selection_set_current_policy(starpu_mpi_node_selection_register_policy(choose_rank));
  }
#endif
  return starpu_init(&conf);
}

void Ranks::stop_starpu() const {
#ifdef STARLA_MPI
  if (uses_mpi_) {
    starpu_mpi_interface_datatype_unregister(tile_interface().interfaceid);
    starpu_mpi_shutdown();
    MPI_Barrier(MPI_COMM_WORLD);
    return;
  }
#endif
  starpu_shutdown();
}

void Ranks::register_data([[maybe_unused]] DataHandle data, [[maybe_unused]] int owner) {
#ifdef STARLA_MPI
  if (uses_mpi_) starpu_mpi_data_register(data, next_tag_++, owner);
#endif
}

int Ranks::submit(starpu_task* task, [[maybe_unused]] int rank) const {
#ifdef STARLA_MPI
  if (uses_mpi_) {
    const auto operands = static_cast<unsigned>(task->nbuffers);
    starpu_data_descr data[STARPU_NMAXBUFS];
    starpu_mpi_task_exchange_params exchange{};
    chosen_rank = rank;
    int status = starpu_mpi_task_exchange_data_before_execution(MPI_COMM_WORLD, task, data, &exchange);
    if (exchange.do_execute != 0) {
      status = starpu_task_submit(task);
    } else {
      task->destroy = 0;
      starpu_task_destroy(task);
    }
    starpu_mpi_task_exchange_data_after_execution(MPI_COMM_WORLD, data, operands, exchange);
    return status;
  }
#endif
  return starpu_task_submit(task);
}

void Ranks::send([[maybe_unused]] DataHandle data, [[maybe_unused]] int rank) const {
#ifdef STARLA_MPI
  if (uses_mpi_) starpu_mpi_get_data_on_node_detached(MPI_COMM_WORLD, data, rank, nullptr, nullptr);
#endif
}

void Ranks::drop_remote_copies([[maybe_unused]] DataHandle data) const {
#ifdef STARLA_MPI
  if (uses_mpi_) starpu_mpi_cache_flush(MPI_COMM_WORLD, data);
#endif
}

void Ranks::wait_for_tasks() const {
#ifdef STARLA_MPI
  if (uses_mpi_) starpu_mpi_wait_for_all(MPI_COMM_WORLD);
#endif
  starpu_task_wait_for_all();
}

void Ranks::gather_bytes(const void* own, std::size_t bytes, void* all) {
  const auto part = [&](int rank) { return static_cast<std::byte*>(all) + rank * bytes; };
  std::memcpy(part(rank_), own, bytes);
#ifdef STARLA_MPI
  if (count_ == 1) return;
  if (starpu_is_initialized() == 0) {  // raw calls are safe only while StarPU's MPI thread is not running
    MPI_Allgather(own, static_cast<int>(bytes), MPI_BYTE, all, static_cast<int>(bytes), MPI_BYTE, MPI_COMM_WORLD);
    return;
  }
  std::vector<DataHandle> parts(count_);
  for (int rank = 0; rank < count_; ++rank) {
    starpu_variable_data_register(&parts[rank], STARPU_MAIN_RAM, reinterpret_cast<uintptr_t>(part(rank)), bytes);
  }
  const Index tag = next_tag_++;
  for (int rank = 0; rank < count_; ++rank) {
    if (rank == rank_) continue;
    starpu_mpi_isend_detached(parts[rank_], rank, tag, MPI_COMM_WORLD, nullptr, nullptr);
    starpu_mpi_irecv_detached(parts[rank], rank, tag, MPI_COMM_WORLD, nullptr, nullptr);
  }
  for (DataHandle handle : parts) starpu_data_unregister(handle);
#endif
}

}  // namespace starla::core

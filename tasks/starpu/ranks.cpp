#include "tasks/starpu/ranks.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sched.h>
#include <starpu.h>
#include <unistd.h>

#ifdef STARLA_MPI
#include <starpu_mpi.h>
#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include "tasks/starpu/roll_call.hpp"
#endif

#include <algorithm>
#include <cstdlib>

#include "codelets/base/errors.hpp"
#include "tasks/starpu/failure.hpp"
#include "tasks/starpu/tile_buffer.hpp"
#include "tasks/system/environment.hpp"

namespace starla::core {
namespace {

const char* rank_variable() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (const char* value = std::getenv(name)) return value;
  }
  return nullptr;
}

Index launched_processes() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(name)) return std::strtol(value, nullptr, 10);
  }
  return 1;
}

int allowed_cpus(pid_t process) {
  cpu_set_t allowed{};
  sched_getaffinity(process, sizeof allowed, &allowed);
  return std::max(CPU_COUNT(&allowed), 1);
}

#ifdef STARLA_MPI

bool is_finalised() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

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

void throw_unless_all_agree(const std::vector<Attendance>& all) {
  for (std::size_t rank = 0; rank < all.size(); ++rank)
    all[rank].failure.rethrow(all[rank].stage == Stage::step ? "" : fmt::format("rank {} has failed: ", rank));
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    if (all[rank].has_left) throw ResourceError(fmt::format("rank {} has ended, and the others need it", rank));
  }
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    if (all[rank].stage == all[0].stage && all[rank].name == all[0].name) continue;
    throw std::invalid_argument(fmt::format(
        "the call or its arguments differ between ranks 0 and {}, which work together and need the same", rank));
  }
}

thread_local int chosen_rank = 0;
int choose_rank(int /*me*/, int /*count*/, starpu_data_descr* /*data*/, int /*operands*/) { return chosen_rank; }

#endif

}  // namespace

int launcher_rank() {
  return rank_variable() != nullptr ? static_cast<int>(std::strtol(rank_variable(), nullptr, 10)) : 0;
}

void set_polling_pause(int (*pause)()) {
  if (void* const hook = dlsym(RTLD_DEFAULT, "starpu_mpi_give_way")) *static_cast<int (**)()>(hook) = pause;
}

void set_landing_choice(int (*choose)(DataHandle)) {
  if (void* const hook = dlsym(RTLD_DEFAULT, "starpu_mpi_landing_node"))
    *static_cast<int (**)(DataHandle)>(hook) = choose;
}

Ranks::Ranks(const Settings& settings) : grid_(settings.grid) {
  if (settings.alone && settings.communicator)
    throw std::invalid_argument("a runtime with a communicator is not alone");
  if (!settings.alone) join(settings);
  if (!uses_mpi_) count_siblings();
  has_strangers_ = launched_processes() > count_;
  if (has_strangers_ && count_ == 1 && !settings.alone && !settings.communicator) {
    warnings_.push_back(fmt::format(
        "the launcher has started {} copies, but MPI has not joined them, so each does all the work; use the mpirun of "
        "the MPI that Starla was built with, or srun --mpi=pmix",
        launched_processes()));
  }
}

// torchrun starts a process for each GPU, and by default binds none of them.
void Ranks::count_siblings() {
  const Index count = Environment::number("LOCAL_WORLD_SIZE").value_or(1);
  const Index own = Environment::number("LOCAL_RANK").value_or(0);
  if (own >= count) return;
  rank_on_node_ = static_cast<int>(own);
  count_on_node_ = static_cast<int>(count);
  // The processes share the launcher's cores, or else those of the NUMA node or socket that each is bound to.
  const int own_cpus = allowed_cpus(0);
  const int all_cpus = std::max(allowed_cpus(getppid()), own_cpus);
  count_on_cores_ = static_cast<int>(ceil_div(count * own_cpus, Index{all_cpus}));
  rank_on_cores_ = rank_on_node_ % count_on_cores_;
}

#ifdef STARLA_MPI

void Ranks::join(const Settings& settings) {
  int started = 0;
  int level = MPI_THREAD_SINGLE;
  MPI_Initialized(&started);
  if (started == 0 && settings.communicator) throw std::invalid_argument("a communicator was given before MPI_Init");
  if (started == 0 && rank_variable() == nullptr) return;
  if (is_finalised()) throw std::invalid_argument("MPI has been finalised, so a runtime can only work alone");
  if (started == 0) {
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
    // MPI starts once, but a program may start several runtimes.
    std::atexit([] { is_finalised() || MPI_Finalize() == MPI_SUCCESS; });
  }
  MPI_Comm given = settings.communicator ? MPI_Comm_f2c(*settings.communicator) : MPI_COMM_WORLD;
  int is_inter = 0;
  if (given == MPI_COMM_NULL || given == MPI_Comm{} || (MPI_Comm_test_inter(given, &is_inter), is_inter != 0))
    throw std::invalid_argument("the communicator is null, or joins two groups");
  int world = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &world);
  MPI_Comm_rank(given, &rank_);
  MPI_Comm_size(given, &count_);
  if (count_ == 1 && settings.communicator) return;
  MPI_Query_thread(&level);
  if (level < MPI_THREAD_MULTIPLE && count_ > 1) {
    constexpr auto cause =
        "Starla's threads call MPI at the same time, so start it by MPI_Init_thread with MPI_THREAD_MULTIPLE";
    if (settings.communicator) throw std::invalid_argument(cause);
    warnings_.emplace_back(cause);
  }
  if (!settings.trace.empty() && count_ < world)
    throw std::invalid_argument("a trace needs all of MPI_COMM_WORLD, over which StarPU aligns its clocks");

  MPI_Comm own = MPI_COMM_NULL;
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm cores = MPI_COMM_NULL;
  MPI_Comm_dup(given, &own);
  communicator_ = MPI_Comm_c2f(own);
  uses_mpi_ = true;
  if (count_ > 1) roll_call_ = RollCall::open(own);
  MPI_Comm_split_type(own, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &rank_on_node_);
  MPI_Comm_size(node, &count_on_node_);
  MPI_Comm_split(node, first_allowed_cpu(), rank_, &cores);
  MPI_Comm_rank(cores, &rank_on_cores_);
  MPI_Comm_size(cores, &count_on_cores_);
  MPI_Comm_free(&cores);
  MPI_Comm_free(&node);
}

Ranks::~Ranks() {
  if (!uses_mpi_ || is_finalised()) return;
  if (roll_call_) roll_call_->leave();
  MPI_Comm own = MPI_Comm_f2c(communicator_);
  MPI_Comm_free(&own);
}

bool Ranks::has_ended() const { return uses_mpi_ && is_finalised(); }

#else

void Ranks::join(const Settings& settings) {
  if (launcher_rank() > 0 || settings.communicator)
    throw ResourceError(
        "this build has no MPI, so it runs as one process only; build Starla from source, with an MPI installed");
}
Ranks::~Ranks() = default;
bool Ranks::has_ended() const { return false; }

#endif

// StarPU decides this in the same way, and has no function that tells.
bool Ranks::is_gpu_aware() const {
#ifdef MPIX_CUDA_AWARE_SUPPORT
  return count_ > 1 && Environment::number("STARPU_MPI_GPUDIRECT") != 0 && MPIX_Query_cuda_support() != 0;
#else
  return false;
#endif
}

int Ranks::start_starpu(starpu_conf& conf) const {
#ifdef STARLA_MPI
  if (uses_mpi_) {
    const int status = starpu_mpi_init_conf(nullptr, nullptr, 0, MPI_Comm_f2c(communicator_), &conf);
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
    if (roll_call_) roll_call_->leave();
    starpu_mpi_interface_datatype_unregister(tile_interface().interfaceid);
    starpu_mpi_shutdown_comm(MPI_Comm_f2c(communicator_));
    return;
  }
#endif
  starpu_shutdown();
}

void Ranks::register_data([[maybe_unused]] DataHandle data, [[maybe_unused]] int owner) {
#ifdef STARLA_MPI
  if (uses_mpi_) starpu_mpi_data_register_comm(data, next_tag_++, owner, MPI_Comm_f2c(communicator_));
#endif
}

void Ranks::count_transfer(DataHandle data, int from, int to) {
  const auto bytes = static_cast<Index>(starpu_data_get_size(data));
  if (from != to && from == rank_) traffic_.sent += bytes;
  if (from != to && to == rank_) traffic_.received += bytes;
}

void Ranks::count_fetch([[maybe_unused]] DataHandle data, [[maybe_unused]] int rank) {
#ifdef STARLA_MPI
  const int owner = starpu_mpi_data_get_rank(data);
  if (owner == rank || (rank_ != owner && rank_ != rank)) return;
  if ((rank_ == owner ? starpu_mpi_cached_send(data, rank) : starpu_mpi_cached_receive(data)) == 0)
    count_transfer(data, owner, rank);
#endif
}

int Ranks::submit(starpu_task* task, [[maybe_unused]] int rank) {
#ifdef STARLA_MPI
  if (uses_mpi_) {
    ++operations_;
    const auto operands = static_cast<unsigned>(task->nbuffers);
    starpu_data_descr data[STARPU_NMAXBUFS];
    starpu_mpi_task_exchange_params exchange{};
    chosen_rank = rank;
    for (unsigned k = 0; k < operands; ++k) {
      DataHandle tile = task->handles[k];
      const bool is_repeat = std::find(task->handles, task->handles + k, tile) != task->handles + k;
      if ((task->modes[k] & STARPU_R) != 0 && !is_repeat) count_fetch(tile, rank);
      if ((task->modes[k] & STARPU_W) != 0) count_transfer(tile, rank, starpu_mpi_data_get_rank(tile));
    }
    int status = starpu_mpi_task_exchange_data_before_execution(MPI_Comm_f2c(communicator_), task, data, &exchange);
    if (exchange.do_execute != 0) {
      status = starpu_task_submit(task);
    } else {
      task->destroy = 0;
      starpu_task_destroy(task);
    }
    starpu_mpi_task_exchange_data_after_execution(MPI_Comm_f2c(communicator_), data, operands, exchange);
    return status;
  }
#endif
  return starpu_task_submit(task);
}

bool Ranks::lacks_copy([[maybe_unused]] DataHandle data) const {
#ifdef STARLA_MPI
  if (uses_mpi_) return starpu_mpi_data_get_rank(data) != rank_ && starpu_mpi_cached_receive(data) == 0;
#endif
  return false;
}

void Ranks::send([[maybe_unused]] DataHandle data, [[maybe_unused]] int rank) {
#ifdef STARLA_MPI
  if (!uses_mpi_) return;
  ++operations_;
  count_fetch(data, rank);
  starpu_mpi_get_data_on_node_detached(MPI_Comm_f2c(communicator_), data, rank, nullptr, nullptr);
#endif
}

void Ranks::drop_remote_copies([[maybe_unused]] DataHandle data) const {
#ifdef STARLA_MPI
  if (uses_mpi_ && !is_finalised()) starpu_mpi_cache_flush(MPI_Comm_f2c(communicator_), data);
#endif
}

void Ranks::wait_for_tasks() const {
#ifdef STARLA_MPI
  if (uses_mpi_ && !is_finalised()) starpu_mpi_wait_for_all(MPI_Comm_f2c(communicator_));
#endif
  starpu_task_wait_for_all();
}

void Ranks::meet([[maybe_unused]] Stage stage, [[maybe_unused]] std::string_view name,
                 const std::exception_ptr& failure) {
#ifdef STARLA_MPI
  if (roll_call_) {
    const Attendance own{
        false, stage, std::hash<std::string_view>{}(name), next_tag_, operations_.exchange(0), Failure(failure)};
    // A rank that is deeper in its work throws when it sees this answer, and so comes here too.
    const auto is_deeper = [&](const Attendance& other) { return other.stage > stage; };
    const std::vector<Attendance>& all = roll_call_->exchange(own);
    while (std::ranges::any_of(all, is_deeper)) roll_call_->exchange(own);
    // A rank that has failed may have registered less data.
    next_tag_ = std::ranges::max(all, {}, &Attendance::next_tag).next_tag;
    if (stage == Stage::step || !failure) throw_unless_all_agree(all);
  }
#endif
  if (failure && stage == Stage::step) Failure(failure).rethrow("");
  if (failure) std::rethrow_exception(failure);
}

std::optional<std::string> Ranks::find_deserter() const {
#ifdef STARLA_MPI
  const std::vector<Attendance> early = roll_call_ ? roll_call_->early_answers() : std::vector<Attendance>();
  for (std::size_t rank = 0; rank < early.size(); ++rank) {
    if (early[rank].failure.kind != Failure::Kind::none && early[rank].operations < operations_)
      return fmt::format("rank {} has failed in the middle of a graph: {}", rank, early[rank].failure.message.data());
  }
#endif
  return std::nullopt;
}

void Ranks::end_all([[maybe_unused]] const std::string& cause) const {
#ifdef STARLA_MPI
  constexpr int out_of_resources = 3;
  fmt::print(stderr, "starla: {}; the ranks cannot finish their tasks, so all of them end\n", cause);
  MPI_Abort(MPI_Comm_f2c(communicator_), out_of_resources);
#endif
}

void Ranks::gather_bytes(const void* own, std::size_t bytes, void* all) {
  const auto part = [&](int rank) { return static_cast<std::byte*>(all) + rank * bytes; };
  std::memcpy(part(rank_), own, bytes);
  for (int rank = 1; rank < count_ && !uses_mpi_; ++rank) std::memcpy(part(rank), own, bytes);
#ifdef STARLA_MPI
  if (count_ == 1 || !uses_mpi_) return;
  if (starpu_is_initialized() == 0) {  // raw calls are safe only while StarPU's MPI thread is not running
    MPI_Allgather(own, static_cast<int>(bytes), MPI_BYTE, all, static_cast<int>(bytes), MPI_BYTE,
                  MPI_Comm_f2c(communicator_));
    return;
  }
  meet(Stage::step, fmt::format("gather {}", bytes), nullptr);
  std::vector<DataHandle> parts(count_);
  for (int rank = 0; rank < count_; ++rank) {
    starpu_variable_data_register(&parts[rank], STARPU_MAIN_RAM, reinterpret_cast<uintptr_t>(part(rank)), bytes);
  }
  const Index tag = next_tag_++;
  for (int rank = 0; rank < count_; ++rank) {
    if (rank == rank_) continue;
    starpu_mpi_isend_detached(parts[rank_], rank, tag, MPI_Comm_f2c(communicator_), nullptr, nullptr);
    starpu_mpi_irecv_detached(parts[rank], rank, tag, MPI_Comm_f2c(communicator_), nullptr, nullptr);
  }
  for (DataHandle handle : parts) starpu_data_unregister(handle);
#endif
}

}  // namespace starla::core

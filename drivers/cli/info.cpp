#include "codelets/backend/openblas.hpp"
#include "drivers/api/internals.hpp"
#include "drivers/cli/commands.hpp"
#include "drivers/cli/printing.hpp"
#include "tasks/starpu/trace.hpp"

namespace starla::cli {

void run_info(const Arguments& arguments) {
  const Runtime runtime(arguments.runtime);
  const core::Machine& machine = detail::Internals::of(runtime)->machine();
  const core::Capacity& capacity = machine.capacity;
  const core::Topology& topology = machine.topology;
  Json gpus = Json::array();
  for (const core::GpuProperties& gpu : machine.gpus) gpus.push_back({{"name", gpu.name}, {"bytes", gpu.memory}});
  const Json result = {
      {"command", "info"},
      {"version", STARLA_VERSION},
      {"starpu", machine.starpu_version},
      {"features", {{"cuda", core::built_with_cuda}, {"mpi", core::built_with_mpi}, {"fxt", core::can_trace()}}},
      {"workers", {{"cpu", capacity.cpus}, {"cuda", capacity.gpus * capacity.streams}}},
      {"gpus", gpus},
      {"ranks", runtime.ranks()},
      {"scheduler", machine.scheduler},
      {"topology",
       {{"processor", topology.processor},
        {"packages", topology.packages},
        {"numa_nodes", topology.numa_nodes},
        {"cores", topology.cores.size()}}},
      {"host_budget_bytes", capacity.host_memory},
      {"gpu_budget_bytes", capacity.gpu_memory},
      {"blas_kernel", core::openblas::kernel()},
      {"warnings", machine.warnings}};
  if (runtime.rank() == 0) print_result(result, arguments.json);
}

}  // namespace starla::cli

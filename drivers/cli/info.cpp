#include "drivers/cli/commands.hpp"

namespace starla::cli {
namespace {

struct InfoCommand final : Command {
  explicit InfoCommand(Flags& flags) { flags.machine(); }

  void run(const Arguments& arguments) const override {
    const Runtime runtime(arguments.runtime);
    const BuildInfo build = Runtime::build();
    const MachineInfo machine = runtime.machine();
    Json gpus = Json::array();
    for (const MachineInfo::Gpu& gpu : machine.gpus) gpus.push_back({{"name", gpu.name}, {"bytes", gpu.bytes}});
    const Json result = {{"command", "info"},
                         {"version", build.version},
                         {"starpu", machine.starpu_version},
                         {"features", {{"cuda", build.cuda}, {"mpi", build.mpi}, {"fxt", build.tracing}}},
                         {"workers", {{"cpu", machine.cpu_workers}, {"cuda", machine.gpu_workers}}},
                         {"gpus", gpus},
                         {"ranks", runtime.ranks()},
                         {"scheduler", machine.scheduler},
                         {"topology",
                          {{"processor", machine.processor},
                           {"packages", machine.packages},
                           {"numa_nodes", machine.numa_nodes},
                           {"cores", machine.cores}}},
                         {"host_budget_bytes", machine.host_budget},
                         {"gpu_budget_bytes", machine.gpu_budget},
                         {"blas_kernel", machine.blas_kernel},
                         {"warnings", machine.warnings}};
    if (runtime.rank() == 0) print_result(result, arguments.json);
  }
};

}  // namespace

CommandPtr info_command(Flags& flags) { return std::make_unique<InfoCommand>(flags); }

}  // namespace starla::cli

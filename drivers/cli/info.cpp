#include "drivers/cli/commands.hpp"

namespace starla::cli {
namespace {

void list_file(const Runtime& runtime, const std::string& file, bool as_json) {
  std::vector<std::string> notes;
  Json tensors = Json::array();
  std::string text;
  for (const auto& [name, type, shape] : list_arrays(runtime, file, {.notes = &notes})) {
    tensors.push_back({{"name", name}, {"type", type}, {"shape", shape}});
    const std::string extents = shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, " x "));
    text += fmt::format("{:<40} {:<8} {}\n", printable(name.empty() ? file : name), printable(type), extents);
  }
  if (runtime.rank() != 0) return;
  as_json ? print_result({{"command", "info"}, {"file", file}, {"tensors", tensors}, {"warnings", notes}}, true)
          : print_text(text, notes);
}

struct InfoCommand final : Command {
  explicit InfoCommand(Flags& flags) {
    flags.optional_file("List its tensors or its matrix, with their shapes").machine();
  }

  void run(const Arguments& arguments) const override {
    const Runtime runtime(arguments.runtime);
    if (!arguments.inputs.empty()) return list_file(runtime, arguments.inputs[0], arguments.json);
    const BuildInfo build = Runtime::build();
    const MachineInfo machine = runtime.machine();
    Json gpus = Json::array();
    for (const MachineInfo::Gpu& gpu : machine.gpus) {
      gpus.push_back({{"name", gpu.name}, {"bytes", gpu.bytes}, {"device", gpu.device}, {"budget_bytes", gpu.budget}});
      if (gpu.numa_node) gpus.back()["numa_node"] = *gpu.numa_node;
      if (gpu.peer_bandwidth) gpus.back()["peer_gb_per_s"] = *gpu.peer_bandwidth / 1e9;
    }
    const bool is_opencl = machine.backend == Backend::opencl;
    Json workers = {{"cpu", machine.cpu_workers}, {"cuda", is_opencl ? 0 : machine.gpu_workers}};
    if (is_opencl) workers["opencl"] = machine.gpu_workers;
    const Json result = {
        {"command", "info"},
        {"version", build.version},
        {"starpu", machine.starpu_version},
        {"features", {{"cuda", build.cuda}, {"mpi", build.mpi}, {"fxt", build.tracing}, {"opencl", build.opencl}}},
        {"workers", workers},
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

const Listed<InfoCommand> info_command("info", "Show the build, the workers and the machine, or what a file holds");

}  // namespace
}  // namespace starla::cli

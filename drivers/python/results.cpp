// The options and the report that all routines share.
#include "drivers/python/bindings.hpp"

namespace starla::python {

void bind_results(nb::module_& module) {
  nb::class_<Options>(module, "Options")
      .def(
          "__init__",
          [](Options* self, Math math, bool check, std::uint64_t seed) {
            new (self) Options{.math = math, .check = check, .seed = seed};
          },
          "math"_a, "check"_a, "seed"_a);
  nb::class_<Report>(module, "Report")
      .def_ro("method", &Report::method)
      .def_prop_ro("math", [](const Report& report) { return std::string(enum_name(report.math)); })
      .def_ro("seconds", &Report::seconds)
      .def_ro("cpu_tasks", &Report::cpu_tasks)
      .def_ro("cuda_tasks", &Report::cuda_tasks)
      .def_ro("opencl_tasks", &Report::opencl_tasks)
      .def_ro("bytes_to_gpu", &Report::bytes_to_gpu)
      .def_ro("bytes_from_gpu", &Report::bytes_from_gpu)
      .def_ro("gpu_peak_bytes", &Report::gpu_peak_bytes)
      .def_ro("gpus", &Report::gpus)
      .def_ro("bytes_sent", &Report::bytes_sent)
      .def_ro("bytes_received", &Report::bytes_received)
      .def_ro("host_peak_bytes", &Report::host_peak_bytes)
      .def_ro("error_estimate", &Report::error_estimate)
      .def_ro("warnings", &Report::warnings)
      .def_prop_ro("check", [](const Report& report) {
        return report.check ? std::optional(report.check->ratio) : std::nullopt;
      });
}

}  // namespace starla::python

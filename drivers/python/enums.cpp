#include <algorithm>

#include "drivers/python/bindings.hpp"

namespace starla::python {
namespace {

template <class Enum> void bind_enum(nb::module_& module, const char* name) {
  nb::enum_<Enum> type(module, name);
  std::vector<std::pair<std::string, Enum>> all;
  for (const auto& [value, spelling] : EnumNames<Enum>::all) {
    std::string identifier = all.emplace_back(spelling, value).first;
    std::ranges::replace_if(
        identifier, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    type.value(identifier.c_str(), value);
  }
  type.def_static("spellings", [all] { return all; });
}

}  // namespace

void bind_enums(nb::module_& module) {
  bind_enum<Precision>(module, "Precision");
  bind_enum<Uplo>(module, "Uplo");
  bind_enum<Math>(module, "Math");
  bind_enum<Backend>(module, "Backend");
  bind_enum<SolveMethod>(module, "SolveMethod");
  bind_enum<LogdetMethod>(module, "LogdetMethod");
  bind_enum<SvdMethod>(module, "SvdMethod");
  bind_enum<Which>(module, "Which");
  bind_enum<EigMethod>(module, "EigMethod");
  bind_enum<Preconditioner>(module, "Preconditioner");
  bind_enum<Estimator>(module, "Estimator");
  bind_enum<Probe>(module, "Probe");
  bind_enum<Laplacian>(module, "Laplacian");
  module.def("promoted_precision", promoted_precision).def("working_precision", working_precision);
}

}  // namespace starla::python

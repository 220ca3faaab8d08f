#include <dlfcn.h>
#include <unistd.h>

#include <filesystem>

#include "drivers/cli/commands.hpp"
#include "drivers/cli/expression.hpp"
#include "tasks/system/environment.hpp"

namespace starla::cli {
namespace {

/// They lie beside libstarla.
constexpr const char* preloaded_libraries[] = {
    "libstarla_lapack.so",
    "libstarla_scalapack.so",
    "libstarla_metis.so",
};

}  // namespace

void exec_with_lapack(char** words) {
  Dl_info own{};
  dladdr(reinterpret_cast<const void*>(&Runtime::build), &own);
  const std::filesystem::path folder = std::filesystem::canonical(own.dli_fname).parent_path();
  // The loader splits LD_PRELOAD at spaces, and LD_LIBRARY_PATH only at colons.
  const bool has_space = folder.string().find(' ') != std::string::npos;
  std::vector<std::string> libraries;
  for (const char* name : preloaded_libraries) {
    const std::string path = folder / name;
    if (!std::filesystem::exists(path)) throw Error(Error::Kind::resources, fmt::format("there is no {}", path));
    libraries.push_back(has_space ? name : path);
  }
  core::Environment environment;
  const auto prepend = [&](const char* variable, const std::string& value) {
    const std::string before = core::Environment::text(variable).value_or("");
    environment.set(variable, before.empty() ? value : value + ":" + before);
  };
  if (has_space) prepend("LD_LIBRARY_PATH", folder);
  prepend("LD_PRELOAD", fmt::format("{}", fmt::join(libraries, ":")));
  execvp(words[0], words);
  refuse(fmt::format("cannot run {}: {}", words[0], std::strerror(errno)));
}

}  // namespace starla::cli

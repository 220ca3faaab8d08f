#include <dlfcn.h>
#include <unistd.h>

#include <filesystem>

#include "drivers/cli/commands.hpp"
#include "drivers/cli/expression.hpp"
#include "tasks/system/environment.hpp"

namespace starla::cli {

void exec_with_lapack(char** words) {
  Dl_info own{};
  dladdr(reinterpret_cast<const void*>(&Runtime::build), &own);
  const std::filesystem::path library =
      std::filesystem::canonical(own.dli_fname).replace_filename("libstarla_lapack.so");
  if (!std::filesystem::exists(library))
    throw Error(Error::Kind::resources, fmt::format("there is no {}", library.string()));
  core::Environment environment;
  const auto prepend = [&](const char* variable, const std::string& value) {
    const std::string before = core::Environment::text(variable).value_or("");
    environment.set(variable, before.empty() ? value : value + ":" + before);
  };
  // The loader splits LD_PRELOAD at spaces, and LD_LIBRARY_PATH only at colons.
  const bool has_space = library.string().find(' ') != std::string::npos;
  if (has_space) prepend("LD_LIBRARY_PATH", library.parent_path());
  for (const auto& preloaded : {library.parent_path() / "libstarla_metis.so", library})
    prepend("LD_PRELOAD", has_space ? preloaded.filename() : preloaded);
  execvp(words[0], words);
  refuse(fmt::format("cannot run {}: {}", words[0], std::strerror(errno)));
}

}  // namespace starla::cli

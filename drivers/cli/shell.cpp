#include "drivers/cli/shell.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "starla/error.hpp"
#include "tasks/system/environment.hpp"

namespace starla::cli {
namespace {

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || std::strchr("-_./:=+,", c) != nullptr; };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string text;
  if (printable(word) == word) {
    for (const char c : word) text += c == '\'' ? R"('\'')" : std::string(1, c);
    return "'" + text + "'";
  }
  for (const unsigned char c : word)
    text += std::isalnum(c) != 0 ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:03o}", c);
  return "\"$(printf '" + text + "')\"";
}

/// An assignment that lets the shell find this program, if it would not.
std::string path_to_program() {
  std::error_code ignored;
  const std::filesystem::path own = std::filesystem::read_symlink("/proc/self/exe", ignored);
  std::istringstream folders(core::Environment::text("PATH").value_or(""));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access((folder + "/starla").c_str(), X_OK) == 0) return "";
  }
  return fmt::format(" PATH={}:\"$PATH\"", shell_word(own.parent_path()));
}

std::string launcher(const std::string& variables, int ranks) {
  if (ranks == 1) return "";
  std::string words = fmt::format(" mpirun -n {}", ranks);
  if (!core::Environment::text("OMPI_COMM_WORLD_RANK")) return words;
  // Open MPI takes only the variables that it is told of to other nodes.
  std::istringstream assignments(variables);
  for (std::string assignment; assignments >> assignment;) words += " -x " + assignment.substr(0, assignment.find('='));
  if (getuid() == 0) words += " --allow-run-as-root";
  if (core::Environment::text("OMPI_MCA_mpi_oversubscribe") == "1") words += " --oversubscribe";
  if (const auto binding = core::Environment::text("OMPI_MCA_hwloc_base_binding_policy"))
    words += " --bind-to " + shell_word(*binding);
  return words;
}

}  // namespace

std::string pasteable_line(const std::string& variables, int ranks, const std::string& flags,
                           const std::vector<std::string>& words) {
  std::string line = variables + path_to_program() + launcher(variables, ranks) + " starla";
  const auto append = [&](const std::string& word) { line += " " + shell_word(word); };
  const auto end_of_options = std::ranges::find(words, "--");
  std::for_each(words.begin(), end_of_options, append);
  if (!flags.empty()) line += " " + flags;
  std::for_each(end_of_options, words.end(), append);
  return line;
}

}  // namespace starla::cli

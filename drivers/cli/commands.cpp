#include "drivers/cli/commands.hpp"

#include <fmt/ranges.h>

#include "drivers/cli/expression.hpp"
#include "drivers/io/numbers.hpp"

namespace starla::cli {
namespace {

struct CommandEntry {
  const char* help;
  CommandPtr (*declare)(Flags&);
};

/// By name. It is filled before main() starts.
std::map<std::string, CommandEntry>& all_commands() {
  static std::map<std::string, CommandEntry> entries;
  return entries;
}

/// The value of an unknown option counts as an input, so CLI11 would report some other fault first.
void refuse_unknown_option(const CLI::App& app) {
  for (const std::string& word : app.remaining(true)) {
    if (!word.starts_with('-') || word == "--") continue;
    const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " ";
    refuse(fmt::format("there is no option {}; see 'starla {}--help'", word.substr(0, word.find('=')), command));
  }
}

}  // namespace

void list_command(const char* name, const char* help, CommandPtr (*declare)(Flags&)) {
  all_commands()[name] = {help, declare};
}

CommandPtr parse_command_line(int count, char** words, Arguments& a) {
  CLI::App app("Tiled linear algebra on CPUs and GPUs.", "starla");
  app.set_version_flag("--version", STARLA_VERSION);
  app.require_subcommand(0, 1);
  std::map<std::string, CommandPtr> declared;
  for (const auto& [name, entry] : all_commands()) {
    Flags flags(*app.add_subcommand(name, entry.help), a);
    declared[name] = entry.declare(flags);
  }
  app.add_subcommand(
      "tune", "With COMMAND INPUT... after it: try tile sizes, schedulers and stream counts, and print the best");

  app.add_subcommand("exec",
                     "With PROGRAM ARGS... after it: run a program with Starla's libraries in front of its own");

  std::vector<std::string> commands;
  for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
  a.words.assign(words + 1, words + count);
  a.tune = count > 2 && a.words[0] == "tune" && a.words[1] != "-h" && a.words[1] != "--help";
  if (a.tune) a.words.erase(a.words.begin());
  // CLI11 takes the words backwards. A space keeps it from reading an expression such as -A as a flag.
  std::vector<std::string> backwards(a.words.rbegin(), a.words.rend());
  const bool has_names =
      std::ranges::any_of(backwards, [](const std::string& word) { return word.starts_with("--let"); });
  for (std::string& word : backwards) {
    if (has_names && word.size() > 1 && word[0] == '-' && word[1] != '-' && word != "-h" && !io::parse_real(word))
      word.insert(0, " ");
  }
  try {
    app.parse(backwards);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const Error&) {
    refuse_unknown_option(app);
    throw;
  } catch (const CLI::ParseError& error) {
    refuse_unknown_option(app);
    if (!app.get_subcommands().empty()) {
      refuse(fmt::format("{}; see 'starla {} --help'", error.what(), app.get_subcommands().front()->get_name()));
    }
  }
  if (app.get_subcommands().empty()) {
    refuse(fmt::format("{}; the commands are {}",
                       count > 1 ? fmt::format("{} is not a command", a.words[0]) : "no command was given",
                       fmt::join(commands, ", ")));
  }
  a.command = app.get_subcommands().front()->get_name();
  if (a.command == "exec" && !a.tune) refuse("exec needs a program after it, as in 'starla exec python script.py'");
  if (a.command == "tune" || a.command == "exec" ||
      (a.tune && (a.command == "info" || a.command == "report" || a.command == "simulate")))
    refuse("tune needs a computing command after it, as in 'starla tune cholesky gen:spd:8000'");
  for (std::string& input : a.inputs) {
    if (input.starts_with(" -")) input.erase(0, 1);
  }
  a.options.seed = a.matrix.seed;
  a.options.isolated = a.repeat || a.tune;
  return std::move(declared.at(a.command));
}

}  // namespace starla::cli

#pragma once

#include "drivers/cli/flags.hpp"

namespace starla::cli {

/// A command keeps its own options, and its constructor declares them. It throws an Error if it fails.
struct Command {
  virtual ~Command() = default;
  virtual void run(const Arguments& arguments) const = 0;
  /// For inputs with leading dimensions. A command that takes no batch refuses them as it reads them.
  virtual void run_batch(const Arguments& arguments) const { run(arguments); }
};

using CommandPtr = std::unique_ptr<Command>;

void list_command(const char* name, const char* help, CommandPtr (*declare)(Flags&));

/// A constant of this type, in the command's own file, puts the command on the command line.
template <class C> struct Listed {
  Listed(const char* name, const char* help) noexcept {
    list_command(name, help, [](Flags& flags) -> CommandPtr { return std::make_unique<C>(flags); });
  }
};

constexpr auto rcond_help = "Singular values under X times the largest count as zero (default: rounding errors)";

/// Runs a computing command with several settings, and prints the fastest.
void tune(const Command& command, const Arguments& arguments);

/// Fills in the arguments. It gives null when it has printed the help or the version.
CommandPtr parse_command_line(int count, char** words, Arguments& arguments);

/// Becomes that program, with Starla's LAPACK and its other libraries preloaded.
[[noreturn]] void exec_with_lapack(char** words);

}  // namespace starla::cli

#include "drivers/cli/arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "drivers/io/numbers.hpp"
#include "drivers/io/source.hpp"

namespace starla::cli {
namespace {

[[noreturn]] void refuse(const std::string& message) { throw Error(Error::Kind::input, message); }

/// An option whose text `take` converts.
CLI::Option* add(CLI::App& command, const char* flag, const char* type, const char* help,
                 const std::function<void(const std::string&)>& take) {
  return command.add_option_function<std::string>(flag, take, help)->type_name(type);
}

template <class Target>
void add_integer(CLI::App& command, const char* flag, const char* help, core::Index least, Target& target) {
  add(command, flag, "N", help, [=, &target](const std::string& text) {
    const core::Index value = io::parse_integer(text).value_or(-1);
    const core::Index most =
        std::is_arithmetic_v<Target> ? std::numeric_limits<core::Index>::max() : std::numeric_limits<int>::max();
    if (value < least || value > most)
      refuse(fmt::format("{} {} is not a whole number from {} to {}", flag, text, least, most));
    target = value;
  });
}

template <class Names>
void add_choice(CLI::App& command, const char* flag, const char* help, Names names,
                const std::function<void(int)>& take) {
  const std::string choices = fmt::format("{}", fmt::join(names, "|"));
  add(command, flag, choices.c_str(), help, [=](const std::string& text) {
    const auto found = std::find(names.begin(), names.end(), text);
    if (found == names.end()) refuse(fmt::format("{} {} is none of {}", flag, text, choices));
    take(static_cast<int>(found - names.begin()));
  });
}

void add_machine_options(CLI::App& command, Arguments& a) {
  add_integer(command, "--cpus", "CPU workers (default: the free cores)", 0, a.runtime.cpus);
  add_integer(command, "--gpus", "GPUs (default: all)", 0, a.runtime.gpus);
  add(command, "--gpu-memory", "SIZE", "Budget of each GPU, such as 2G",
      [&](const std::string& text) { a.runtime.gpu_memory = parse_size("--gpu-memory", text); });
  add(command, "--host-memory", "SIZE", "Budget of each rank, such as 512M",
      [&](const std::string& text) { a.runtime.host_memory = parse_size("--host-memory", text); });
  command.add_flag("--json", a.json, "Print one JSON object");
  command.add_flag("--quiet", a.quiet, "No progress bar");
}

CLI::App& add_computing_command(CLI::App& app, Arguments& a, const char* name, const char* help, int inputs,
                                const char* out) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.add_option("INPUT", a.inputs, "A .mtx, .mtx.gz or .npy file, or a generator such as gen:spd:1000")
      ->required()
      ->expected(inputs);
  if (out != nullptr)
    command.add_option("--out", a.out, fmt::format("Write {} as .npy, .mtx or .mtx.gz", out))->type_name("FILE");
  command.add_flag("--check", a.options.check, "Compute a scaled residual, and fail if it is too large");
  add_choice(command, "--precision", "Default: the input's own", io::precision_names,
             [&](int index) { a.matrix.precision = static_cast<Precision>(index); });
  add_choice(command, "--math", "fast forms FP32 products on tensor cores", std::array{"strict", "fast"},
             [&](int index) { a.options.math = static_cast<Math>(index); });
  add_integer(command, "--tile", "Tile size (default: one that suits the machine)", 1, a.matrix.tile);
  add_machine_options(command, a);
  command.add_option("--scratch", a.runtime.scratch, "Takes what exceeds the host's budget")->type_name("DIR");
  add_integer(command, "--seed", "Of generators and of the check (default: 0)", 0, a.matrix.seed);
  add_integer(command, "--repeat", "One warm-up, then the median time of N runs", 1, a.repeat);
  command.add_flag("--resident", a.options.resident, "Time with the input and the result on the GPU");
  command.add_option("--trace", a.runtime.trace, "Write paje.trace, dag.dot and tasks.rec")->type_name("DIR");
  return command;
}

CLI::App& with_jitter(CLI::App& command, Arguments& a) {
  add(command, "--jitter", "X", "Add X to the diagonal first", [&](const std::string& text) {
    a.jitter = io::parse_real(text).value_or(-1);
    if (!(a.jitter >= 0 && std::isfinite(a.jitter)))
      refuse(fmt::format("--jitter {} is not a finite number from 0 up", text));
  });
  return command;
}

CLI::App& with_method(CLI::App& command, const char* method) {
  add_choice(command, "--method", "Default: auto", std::array{"auto", method}, [](int) {});
  return command;
}

void with_tolerance(CLI::App& command) {
  add(command, "--tol", "X", "Relative tolerance; a direct method has no use for it", [](const std::string& text) {
    if (!(io::parse_real(text).value_or(0) > 0)) refuse(fmt::format("--tol {} is not a positive number", text));
  });
}

}  // namespace

std::int64_t parse_size(const std::string& flag, const std::string& text) {
  const std::string lower = io::lower_case(text);
  const std::size_t unit = std::min(lower.find_first_of("kmgtb"), lower.size());
  double bytes = io::parse_real(std::string_view(lower).substr(0, unit)).value_or(0);
  std::string_view rest = std::string_view(lower).substr(unit);
  if (const auto power = rest.empty() ? std::string_view::npos : std::string_view("kmgt").find(rest.front());
      power < 4) {
    bytes = std::ldexp(bytes, 10 * static_cast<int>(power + 1));
    rest.remove_prefix(rest.ends_with("ib") ? 2 : 1);
  }
  if (!(bytes >= 1 && bytes < 0x1p62) || !(rest.empty() || rest == "b")) {
    refuse(fmt::format("{} {} is not a size such as 512M or 2G", flag, text));
  }
  return static_cast<std::int64_t>(std::ceil(bytes));
}

std::optional<Arguments> parse_arguments(int count, char** words) {
  Arguments a;
  CLI::App app("Tiled linear algebra on CPUs and GPUs.", "starla");
  app.set_version_flag("--version", STARLA_VERSION);
  app.require_subcommand(0, 1);
  with_jitter(add_computing_command(app, a, "cholesky", "Factor a positive definite A as L L^H", 1, "L"), a);
  with_jitter(add_computing_command(app, a, "inverse", "Invert a positive definite A", 1, "the inverse"), a);
  with_tolerance(with_method(
      with_jitter(add_computing_command(app, a, "solve", "Solve A X = B for a positive definite A", 2, "X"), a),
      "cholesky"));
  with_tolerance(with_method(
      with_jitter(add_computing_command(app, a, "logdet", "The log-determinant of a positive definite A", 1, nullptr),
                  a),
      "cholesky"));
  with_method(add_computing_command(app, a, "svd", "The singular values of A", 1, "the values"), "two-stage");
  add_machine_options(*app.add_subcommand("info", "Show the build, the workers and the machine"), a);

  std::vector<std::string> commands;
  for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    if (!app.get_subcommands().empty()) {
      refuse(fmt::format("{}; see 'starla {} --help'", error.what(), app.get_subcommands().front()->get_name()));
    }
  }
  if (app.get_subcommands().empty()) {
    refuse(fmt::format("{}; the commands are {}",
                       count > 1 ? fmt::format("{} is not a command", words[1]) : "no command was given",
                       fmt::join(commands, ", ")));
  }
  a.command = app.get_subcommands().front()->get_name();
  a.options.seed = a.matrix.seed;
  return a;
}

}  // namespace starla::cli

#include "drivers/cli/flags.hpp"

#include "drivers/cli/expression.hpp"
#include "drivers/io/numbers.hpp"

namespace starla::cli {
namespace {

/// Rewrites a number as CLI11 reads it best. Left to itself, it would take 010 for octal, and let NaN into any range.
template <class Number> CLI::Validator decimal(std::optional<Number> (*parse)(std::string_view)) {
  return {[parse](std::string& text) -> std::string {
            const std::optional<Number> value = parse(text);
            if (!value || std::isnan(static_cast<double>(*value))) return "no number";
            text = fmt::format("{}", *value);
            return "";
          },
          ""};
}

/// Bytes, from a size such as 512M or 1.5GiB. CLI11's sizes have no fractions.
std::int64_t parse_size(const std::string& flag, const std::string& text) {
  const std::string lower = CLI::ignore_case(text);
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

}  // namespace

CLI::Validator Flags::quoting(const char* flag, const std::string& fault, const CLI::Validator& check) {
  return {[=](std::string& text) {
            const std::string given = text;
            if (!check(text).empty()) refuse(fmt::format("{} {} is {}", flag, given, fault));
            return std::string();
          },
          ""};
}

CLI::Validator Flags::whole_number(const char* flag, std::int64_t least, std::int64_t most) {
  return quoting(flag, fmt::format("not a whole number from {} to {}", least, most),
                 decimal(io::parse_integer) & CLI::Range(least, most));
}

CLI::Validator Flags::real_number(const char* flag, const char* kind, double least, double most) {
  return quoting(flag, fmt::format("not {}", kind), decimal(io::parse_real) & CLI::Range(least, most));
}

Flags& Flags::flag(const char* flag, const char* help, bool& target) {
  app_.add_flag(flag, target, help);
  return *this;
}

template <class Number>
Flags& Flags::ends(const char* flag, const char* type, const char* help,
                   std::optional<std::pair<Number, Number>>& target) {
  const auto parse = [](std::string_view text) {
    if constexpr (std::is_integral_v<Number>)
      return io::parse_integer(text);
    else
      return io::parse_real(text);
  };
  const auto take = [=, &target](const std::string& given) {
    const std::string text = CLI::detail::trim_copy(given);
    const std::size_t colon = text.find(':');
    const std::optional<Number> first = parse(text.substr(0, colon));
    const std::optional<Number> last = colon < text.size() ? parse(text.substr(colon + 1)) : std::nullopt;
    if (!first || !last)
      refuse(
          fmt::format("{} {} is not {}, two {}numbers", flag, text, type, std::is_integral_v<Number> ? "whole " : ""));
    target.emplace(*first, *last);
  };
  app_.add_option_function<std::string>(flag, take, help)->type_name(type);
  return *this;
}
template Flags& Flags::ends(const char*, const char*, const char*,
                            std::optional<std::pair<std::int64_t, std::int64_t>>&);
template Flags& Flags::ends(const char*, const char*, const char*, std::optional<std::pair<double, double>>&);

CLI::Option* Flags::path(const char* flag, const char* type, const std::string& help, std::string& target) {
  return app_.add_option(flag, target, help)->type_name(type)->each([flag](const std::string& name) {
    if (name.empty()) refuse(fmt::format("{} has an empty name", flag));
  });
}

Flags& Flags::output(const char* flag, const char* what, std::string& target) {
  path(flag, "FILE", fmt::format("Write {} as .npy, .mtx, .mtx.gz, .csv, .tsv or .txt", what), target)
      ->each([&outputs = shared_.outputs](const std::string& name) { outputs.push_back({name}); });
  return *this;
}

Flags& Flags::text_output(const char* flag, const char* type, const std::string& help, std::string& target) {
  path(flag, type, help, target)->each([&outputs = shared_.outputs](const std::string& name) {
    outputs.push_back({name, true});
  });
  return *this;
}

Flags& Flags::printing() {
  return flag("--json", "Print one JSON object", shared_.json).flag("--quiet", "No progress bar", shared_.quiet);
}

void Flags::size(const char* flag, const char* help, std::optional<std::int64_t>& target) {
  app_.add_option_function<std::string>(
          flag, [flag, &target](const std::string& text) { target = parse_size(flag, text); }, help)
      ->type_name("SIZE");
}

void Flags::simulates(SimulatedJob& job, std::string& machine) {
  choice<SimulatedJob>("COMMAND", "What to predict", job);
  app_.get_option("COMMAND")->required();
  app_.add_option("INPUT", shared_.inputs, "A file or a generator, of which only the shape counts")
      ->required()
      ->expected(1);
  path("--machine", "FILE", "Its GPUs, links and kernel times, as JSON (default: 8 H100s)", machine);
  integer("--gpus", "Of that machine's (default: those that a real run takes)", 1, shared_.runtime.gpus);
  choice<Precision>("--precision", "Default: the input's own", shared_.matrix.precision);
  size("--gpu-memory", "Of each GPU, instead of that machine's", shared_.runtime.gpu_memory);
  integer("--tile", "Tile size (default: that of a real run)", 1, shared_.matrix.tile);
  path("--trace", "DIR", "Write the simulated run's trace", shared_.runtime.trace);
  printing();
}

Flags& Flags::machine() {
  integer("--cpus", "CPU workers (default: the free cores)", 0, shared_.runtime.cpus);
  integer("--gpus", "GPUs (default: as many as are predicted to be fastest)", 0, shared_.runtime.gpus);
  choice<Backend>("--backend", "The kind of GPU (default: CUDA, else an OpenCL GPU)", shared_.runtime.backend);
  size("--gpu-memory", "Budget of each GPU, such as 2G", shared_.runtime.gpu_memory);
  size("--host-memory", "Budget of each rank, such as 512M", shared_.runtime.host_memory);
  return printing();
}

Flags& Flags::folder(const char* help) {
  app_.add_option("DIR", shared_.inputs, help)->required()->expected(1, 2);
  return *this;
}

Flags& Flags::optional_file(const char* help) {
  app_.add_option("FILE", shared_.inputs, help)->expected(0, 1);
  return *this;
}

void Flags::computes(int least_inputs, int most_inputs) {
  app_.add_option(
          "INPUT", shared_.inputs,
          "A .mtx, .npy, .csv, .tsv, .txt or .graph file, FILE.safetensors:TENSOR, a generator such as gen:spd:1000, "
          "or an expression such as 'kron(A,B) + 0.1*I'")
      ->required()
      ->expected(least_inputs, most_inputs);
  const auto bind = [&lets = shared_.lets](const std::vector<std::string>& bindings) {
    for (const std::string& binding : bindings) {
      const std::string name = binding.substr(0, binding.find('='));
      if (!is_name(name) || name == "I" || name.size() + 1 >= binding.size())
        refuse(fmt::format("--let {} is not NAME=INPUT, with a name other than I", binding));
      if (!lets.emplace(name, binding.substr(name.size() + 1)).second)
        refuse(fmt::format("--let binds {} twice", name));
    }
  };
  app_.add_option_function<std::vector<std::string>>("--let", bind, "Bind a name for expressions")
      ->type_name("NAME=INPUT")
      ->allow_extra_args(false);
  flag("--check", "Compute a scaled residual, and fail if it is too large", shared_.options.check);
  choice<Precision>("--precision", "Default: the input's own", shared_.matrix.precision);
  choice<Math>("--math", "Default: auto, the fastest arithmetic that is as accurate as strict IEEE arithmetic",
               shared_.options.math);
  integer("--tile", "Tile size (default: one that suits the machine)", 1, shared_.matrix.tile);
  machine();
  const auto grid = [&target = shared_.runtime.grid](const std::string& text) {
    const std::size_t cross = std::min(text.find('x'), text.size());
    const auto rows = io::parse_integer(text.substr(0, cross));
    const auto cols = io::parse_integer(text.substr(std::min(cross + 1, text.size())));
    if (!rows || !cols || std::min(*rows, *cols) < 1 || std::max(*rows, *cols) > 1 << 30)
      refuse(fmt::format("--grid {} is not PxQ, two positive whole numbers", text));
    target = {static_cast<int>(*rows), static_cast<int>(*cols)};
  };
  app_.add_option_function<std::string>("--grid", grid, "Of the ranks (default: the squarest)")->type_name("PxQ");
  path("--scratch", "DIR", "Takes what exceeds the host's budget", shared_.runtime.scratch);
  integer("--seed", "Of generators, random starts and probes (default: 0)", 0, shared_.matrix.seed);
  integer("--repeat", "One warm-up, then the median time of N runs", 1, shared_.repeat);
  flag("--resident", "Time with the input and the result on the GPU", shared_.options.resident);
  path("--trace", "DIR", "Write paje.trace, dag.dot and tasks.rec", shared_.runtime.trace);
}

}  // namespace starla::cli

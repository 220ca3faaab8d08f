#include "drivers/cli/arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "drivers/cli/expression.hpp"
#include "drivers/io/numbers.hpp"
#include "drivers/io/source.hpp"

namespace starla::cli {
namespace {

/// Declares the options of a command.
class Command {
 public:
  Command(CLI::App& app, Arguments& arguments, const char* name, const char* help)
      : app_(*app.add_subcommand(name, help)), a_(arguments) {}

  /// An option whose text `take` converts.
  Command& option(const char* flag, const std::string& type, const std::string& help,
                  const std::function<void(const std::string&)>& take) {
    app_.add_option_function<std::string>(flag, take, help)->type_name(type);
    return *this;
  }
  Command& flag(const char* flag, const char* help, bool& target) {
    app_.add_flag(flag, target, help);
    return *this;
  }
  Command& text(const char* flag, const char* type, const std::string& help, std::string& target) {
    return option(flag, type, help, [=, &target](const std::string& text) {
      if (text.empty()) refuse(fmt::format("{} has an empty name", flag));
      target = text;
    });
  }
  Command& output(const char* flag, const char* what, std::string& target) {
    return text(flag, "FILE", fmt::format("Write {} as .npy, .mtx, .mtx.gz, .csv, .tsv or .txt", what), target);
  }
  template <class Target> Command& integer(const char* flag, const char* help, core::Index least, Target& target) {
    return option(flag, "N", help, [=, &target](const std::string& text) {
      constexpr core::Index most =
          std::is_arithmetic_v<Target> ? std::numeric_limits<core::Index>::max() : std::numeric_limits<int>::max();
      const auto value = io::parse_integer(text);
      if (!value || *value < least || *value > most)
        refuse(fmt::format("{} {} is not a whole number from {} to {}", flag, text, least, most));
      target = *value;  // NOLINT(bugprone-optional-value-conversion): not every target is optional
    });
  }
  template <class Target>
  Command& number(const char* flag, const char* help, const char* kind, bool (*is_valid)(double), Target& target) {
    return option(flag, "X", help, [=, &target](const std::string& text) {
      const double value = io::parse_real(text).value_or(NAN);
      if (!is_valid(value)) refuse(fmt::format("{} {} is not {}", flag, text, kind));
      target = value;
    });
  }
  template <class Target> Command& finite(const char* flag, const char* help, Target& target) {
    return number(
        flag, help, "a finite number", [](double x) { return std::isfinite(x); }, target);
  }
  /// The names are in the order of Value.
  template <class Value, class Target>
  Command& choice(const char* flag, const char* help, const std::vector<std::string_view>& names, Target& target) {
    const std::string choices = fmt::format("{}", fmt::join(names, "|"));
    return option(flag, choices, help, [=, &target](const std::string& text) {
      const auto found = std::find(names.begin(), names.end(), text);
      if (found == names.end()) refuse(fmt::format("{} {} is none of {}", flag, text, choices));
      target = static_cast<Value>(found - names.begin());
    });
  }

  Command& method(const std::vector<std::string_view>& names) {
    return choice<int>("--method", "Default: auto", names, a_.method);
  }
  Command& nonnegative(const char* flag, const char* help, double& target) {
    return number(
        flag, help, "a finite number from 0 up", [](double x) { return x >= 0 && std::isfinite(x); }, target);
  }
  Command& jitter() { return nonnegative("--jitter", "Add X to the diagonal first", a_.jitter); }
  Command& preconditioner() {
    return choice<Preconditioner>("--preconditioner", "Of LOBPCG (default: auto)",
                                  {"auto", "none", "jacobi", "polynomial", "multilevel"}, a_.eig.preconditioner);
  }
  Command& tolerance(const char* help) {
    return number(
        "--tol", help, "a positive number under 1", [](double x) { return x > 0 && x < 1; }, a_.tolerance);
  }

  Command& iterations() {
    return integer("--max-iterations", "Default: 10 times the order, within 1000 and 50000", 1, a_.max_iterations);
  }
  Command& probes() {
    integer("--probes", "Products with vectors: so many without --tol, and at most so many with it", 2, a_.probes);
    return choice<Probe>("--probe", "Default: rademacher", {"rademacher", "normal"}, a_.probe);
  }

  Command& machine() {
    const auto size = [&](const char* flag, const char* help, std::optional<std::int64_t>& target) {
      option(flag, "SIZE", help, [=, &target](const std::string& text) { target = parse_size(flag, text); });
    };
    integer("--cpus", "CPU workers (default: the free cores)", 0, a_.runtime.cpus);
    integer("--gpus", "GPUs (default: all)", 0, a_.runtime.gpus);
    size("--gpu-memory", "Budget of each GPU, such as 2G", a_.runtime.gpu_memory);
    size("--host-memory", "Budget of each rank, such as 512M", a_.runtime.host_memory);
    flag("--json", "Print one JSON object", a_.json);
    return flag("--quiet", "No progress bar", a_.quiet);
  }

  Command& trace_folder() {
    app_.add_option("DIR", a_.inputs, "A folder that --trace has filled")->required()->expected(1);
    return *this;
  }

  /// What every computing command has, after its own options.
  void computes(int least_inputs, int most_inputs, const char* result) {
    app_.add_option(
            "INPUT", a_.inputs,
            "A .mtx, .npy, .csv, .tsv, .txt or .graph file, FILE.safetensors:TENSOR, a generator such as gen:spd:1000, "
            "or an expression such as 'kron(A,B) + 0.1*I'")
        ->required()
        ->expected(least_inputs, most_inputs);
    const auto bind = [&lets = a_.lets](const std::vector<std::string>& bindings) {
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
    if (result != nullptr) output("--out", result, a_.out);
    flag("--check", "Compute a scaled residual, and fail if it is too large", a_.options.check);
    choice<Precision>("--precision", "Default: the input's own",
                      {io::precision_names.begin(), io::precision_names.end()}, a_.matrix.precision);
    choice<Math>("--math", "fast forms FP32 products on tensor cores", {"strict", "fast"}, a_.options.math);
    integer("--tile", "Tile size (default: one that suits the machine)", 1, a_.matrix.tile);
    machine();
    text("--scratch", "DIR", "Takes what exceeds the host's budget", a_.runtime.scratch);
    integer("--seed", "Of generators, random starts and probes (default: 0)", 0, a_.matrix.seed);
    integer("--repeat", "One warm-up, then the median time of N runs", 1, a_.repeat);
    flag("--resident", "Time with the input and the result on the GPU", a_.options.resident);
    text("--trace", "DIR", "Write paje.trace, dag.dot and tasks.rec", a_.runtime.trace);
  }

 private:
  CLI::App& app_;
  Arguments& a_;
};

void add_commands(CLI::App& app, Arguments& a) {
  const auto command = [&](const char* name, const char* help) { return Command(app, a, name, help); };
  command("cholesky", "Factor a positive definite A as L L^H").jitter().computes(1, 1, "L");
  command("inverse", "Invert a positive definite A").jitter().computes(1, 1, "the inverse");
  command("solve", "Solve A X = B, by least squares for a tall A")
      .method({"auto", "cholesky", "qr", "cg", "gmres"})
      .tolerance("Of the residual over B (default for iterations: 1e-8 in FP64, 1e-4 in FP32)")
      .iterations()
      .jitter()
      .computes(2, 2, "X");
  command("logdet", "The logarithm of |det A|, and its sign")
      .method({"auto", "cholesky", "qr", "slq"})
      .tolerance("Of two standard errors over an estimate (default: 1e-2)")
      .iterations()
      .jitter()
      .computes(1, 1, nullptr);
  command("svd", "The singular values of A, and their vectors")
      .method({"auto", "two-stage", "gram", "randomized"})
      .integer("--rank", "Only the N largest", 1, a.svd.rank)
      .flag("--center", "Subtract each column's mean, for a PCA of samples in rows", a.svd.center)
      .flag("--vectors", "Compute the thin U and V too", a.svd.vectors)
      .tolerance("Of a randomized triplet's residual over its value (default: 1e-2)")
      .integer("--max-passes", "Of the randomized method over A (default: 500)", 2, a.svd.max_passes)
      .output("--out-u", "U", a.out_vectors)
      .output("--out-vt", "V^H", a.out_vt)
      .output("--out-means", "the means", a.out_means)
      .computes(1, 1, "the values");
  command("gemm", "beta C + alpha op(A) B, for the inputs A B [C]")
      .flag("--adjoint-a", "Multiply by the conjugate transpose of A", a.adjoint_a)
      .finite("--alpha", "Default: 1", a.alpha)
      .finite("--beta", "Default: 1 where there is a C; with 0, C is not read", a.beta)
      .computes(2, 3, "the result");
  command("arnoldi", "An orthonormal Krylov basis Q of A, and the Hessenberg matrix H")
      .integer("--steps", "Default: 30", 1, a.steps)
      .output("--out-q", "Q", a.out_vectors)
      .computes(1, 1, "H");
  command("eig", "Some eigenvalues of A, and their vectors")
      .integer("--count", "Default: 6", 1, a.eig.count)
      .choice<Which>("--which", "Largest or smallest, in magnitude or real part (default: LM)",
                     {"LM", "SM", "LR", "SR"}, a.eig.which)
      .method({"auto", "arnoldi", "lanczos", "lobpcg"})
      .preconditioner()
      .tolerance("Of a residual over its eigenvalue (default: 1e-8 in FP64, 1e-4 in FP32)")
      .integer("--max-restarts", "Or steps of LOBPCG (default: 1000)", 0, a.eig.max_restarts)
      .output("--out-vectors", "the eigenvectors", a.out_vectors)
      .computes(1, 1, "the values");
  command("trace", "The trace of A, exact or estimated")
      .method({"auto", "exact", "hutchinson", "hutch++", "xtrace"})
      .tolerance("Of two standard errors over the trace (default: 1e-2)")
      .probes()
      .computes(1, 1, nullptr);
  command("diag", "A diagonal of A, exact or estimated")
      .integer("--offset", "Take the entries (i, i + N)", -std::numeric_limits<core::Index>::max(), a.offset)
      .method({"auto", "exact", "hutchinson", "hutch++", "xtrace", "xdiag"})
      .tolerance("Of the standard errors over the diagonal, in the 2-norm (default: 1e-2)")
      .probes()
      .output("--out-errors", "the standard errors", a.out_vectors)
      .computes(1, 1, "the diagonal");
  command("partition", "Cut a graph into balanced parts with few edges between them")
      .integer("--parts", "Default: 2", 1, a.partition.parts)
      .nonnegative("--imbalance", "By which a part may exceed the mean weight (default: 0.03)", a.partition.imbalance)
      .flag("--no-refine", "Stop after the cuts of the embedding", a.no_refine)
      .flag("--weighted", "Take a matrix's magnitudes for the edges' weights", a.weighted)
      .choice<Laplacian>("--laplacian", "Default: by the degrees",
                         {"auto", "combinatorial", "normalized", "generalized"}, a.partition.laplacian)
      .preconditioner()
      .text("--out", "FILE", "Write each vertex's part, from 0, on a line of its own", a.out_labels)
      .text("--plot", "FILE.svg", "Draw the parts on the spectral embedding", a.plot)
      .computes(1, 1, nullptr);
  command("info", "Show the build, the workers and the machine").machine();
  command("report", "Summarise a trace, and draw it on one HTML page")
      .trace_folder()
      .text("--out", "FILE", "The page (default: DIR/report.html)", a.out)
      .flag("--whole-run", "Cover reading, checks and repeats too, and not only the last timed graph", a.whole_run)
      .flag("--json", "Print one JSON object", a.json)
      .flag("--quiet", "No progress bar", a.quiet);
  command("tune", "With COMMAND INPUT... after it: try tile sizes, schedulers and stream counts, and print the best");
}

}  // namespace

std::vector<std::string> Arguments::outputs() const {
  std::vector<std::string> paths = {out, out_vectors, out_vt, out_means, out_labels, plot};
  std::erase(paths, "");
  return paths;
}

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
  add_commands(app, a);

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
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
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
  if (a.command == "tune" || (a.tune && (a.command == "info" || a.command == "report")))
    refuse("tune needs a computing command after it, as in 'starla tune cholesky gen:spd:8000'");
  for (std::string& input : a.inputs) {
    if (input.starts_with(" -")) input.erase(0, 1);
  }
  a.options.seed = a.matrix.seed;
  return a;
}

}  // namespace starla::cli

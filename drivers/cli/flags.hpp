// Declares a command's options to CLI11, with messages that quote the flag and its value.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "drivers/cli/arguments.hpp"

namespace starla::cli {

class Flags {
 public:
  Flags(CLI::App& command, Arguments& shared) : app_(command), shared_(shared) {}

  Flags& flag(const char* flag, const char* help, bool& target);
  Flags& input(const char* flag, const char* help, std::string& target) {
    path(flag, "INPUT", help, target);
    return *this;
  }
  /// Of a file for a matrix, and for text.
  Flags& output(const char* flag, const char* what, std::string& target);
  Flags& text_output(const char* flag, const char* type, const std::string& help, std::string& target);

  template <class Target> Flags& integer(const char* flag, const char* help, std::int64_t least, Target& target) {
    constexpr std::int64_t most =
        std::is_arithmetic_v<Target> ? std::numeric_limits<std::int64_t>::max() : std::numeric_limits<int>::max();
    app_.add_option(flag, target, help)->type_name("N")->transform(whole_number(flag, least, most));
    return *this;
  }
  template <class Target> Flags& finite(const char* flag, const char* help, Target& target) {
    return number(flag, help, "a finite number", -largest, largest, target);
  }
  template <class Target> Flags& nonnegative(const char* flag, const char* help, Target& target) {
    return number(flag, help, "a finite number from 0 up", 0, largest, target);
  }
  Flags& tolerance(const char* help, std::optional<double>& target) {
    return number("--tol", help, "a positive number under 1", std::nextafter(0.0, 1.0), std::nextafter(1.0, 0.0),
                  target);
  }

  /// Two numbers with a colon between them: whole ones, or real ones that may be infinite.
  template <class Number>
  Flags& ends(const char* flag, const char* type, const char* help, std::optional<std::pair<Number, Number>>& target);

  template <class Enum, class Target> Flags& choice(const char* flag, const char* help, Target& target) {
    std::map<std::string, Enum> values;
    std::vector<std::string> names;
    for (const Named<Enum>& entry : EnumNames<Enum>::all) values[names.emplace_back(entry.name)] = entry.value;
    const std::string listed = fmt::format("{}", fmt::join(names, "|"));
    app_.add_option_function<std::string>(
            flag, [values, &target](const std::string& name) { target = values.at(name); }, help)
        ->type_name(listed)
        ->check(quoting(flag, "none of " + listed, CLI::IsMember(names)));
    return *this;
  }
  template <class Enum> Flags& method(Enum& target) { return choice<Enum>("--method", "Default: auto", target); }

  // Those that several commands have.
  Flags& jitter(double& target) { return nonnegative("--jitter", "Add X to the diagonal first", target); }
  Flags& iterations(std::optional<std::int64_t>& target) {
    return integer("--max-iterations", "Default: 10 times the order, within 1000 and 50000", 1, target);
  }
  Flags& preconditioner(Preconditioner& target) {
    return choice<Preconditioner>("--preconditioner", "Of LOBPCG (default: auto)", target);
  }
  Flags& printing();
  Flags& machine();
  Flags& folder(const char* help);
  Flags& optional_file(const char* help);
  Flags& triangle() {
    return choice<Uplo>("--triangle", "Read only this one, and take A for Hermitian", shared_.triangle);
  }
  /// What every computing command has, after its own options.
  void computes(int least_inputs, int most_inputs);
  void simulates(SimulatedJob& job, std::string& machine);

 private:
  static constexpr double largest = std::numeric_limits<double>::max();

  /// Refuses what `check` does, with "FLAG VALUE is `fault`".
  static CLI::Validator quoting(const char* flag, const std::string& fault, const CLI::Validator& check);
  static CLI::Validator whole_number(const char* flag, std::int64_t least, std::int64_t most);
  static CLI::Validator real_number(const char* flag, const char* kind, double least, double most);
  template <class Target>
  Flags& number(const char* flag, const char* help, const char* kind, double least, double most, Target& target) {
    app_.add_option(flag, target, help)->type_name("X")->transform(real_number(flag, kind, least, most));
    return *this;
  }
  void size(const char* flag, const char* help, std::optional<std::int64_t>& target);
  CLI::Option* path(const char* flag, const char* type, const std::string& help, std::string& target);

  CLI::App& app_;
  Arguments& shared_;
};

}  // namespace starla::cli

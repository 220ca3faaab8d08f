#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "drivers/cli/printing.hpp"
#include "starla/starla.hpp"

namespace starla::cli {

/// A file that a command is to write.
struct Output {
  std::string path;
  bool is_text = false;  ///< under any name, where a matrix needs a known extension
};

/// What the commands share. Each keeps its own options itself.
struct Arguments {
  std::string command;
  std::vector<std::string> inputs;
  std::map<std::string, std::string> lets;
  std::vector<Output> outputs;
  RuntimeOptions runtime;
  MatrixOptions matrix;
  Options options;
  std::optional<Uplo> triangle;  ///< of the first input, for which the user vouches
  std::optional<int> repeat;
  bool json = false, quiet = false;

  bool tune = false;
  std::vector<std::string> words;                ///< of the command to tune
  std::function<void(const Json&)> take_result;  ///< of a trial, instead of printing it
  std::optional<double> time_limit;              ///< of a trial, in seconds
};

}  // namespace starla::cli

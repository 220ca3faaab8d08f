#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "drivers/cli/printing.hpp"
#include "starla/starla.hpp"

namespace starla::cli {

struct Arguments {
  std::string command;
  std::vector<std::string> inputs;
  std::map<std::string, std::string> lets;
  std::string out, out_vectors, out_vt, out_means;
  RuntimeOptions runtime;
  MatrixOptions matrix;
  Options options;
  int method = 0;  ///< its place in the command's list, which starts with auto
  std::optional<double> tolerance;
  double jitter = 0;
  bool adjoint_a = false;
  double alpha = 1;
  std::optional<double> beta;
  std::optional<std::int64_t> steps, max_iterations, probes;
  Probe probe = Probe::rademacher;
  std::int64_t offset = 0;
  EigOptions eig;
  SvdOptions svd;
  PartitionOptions partition;
  bool no_refine = false, weighted = false;
  std::string out_labels, plot;  ///< text files
  std::optional<int> repeat;
  bool json = false, quiet = false;
  bool whole_run = false;

  bool tune = false;
  std::vector<std::string> words;                ///< of the command to tune
  std::function<void(const Json&)> take_result;  ///< of a trial, instead of printing it
  std::optional<double> time_limit;              ///< of a trial, in seconds

  /// The files to write.
  std::vector<std::string> outputs() const;
};

/// Nothing, when it has printed the help or the version.
std::optional<Arguments> parse_arguments(int count, char** words);

/// Bytes, from a size such as 512M or 1.5GiB.
std::int64_t parse_size(const std::string& flag, const std::string& text);

}  // namespace starla::cli

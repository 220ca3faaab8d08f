// What a trace says of tasks and transfers. Times are in milliseconds.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace starla::traces {

struct Span {
  double begin = 0, end = 0;

  double length() const { return end - begin; }
};

struct Task : Span {
  std::size_t worker = 0, kernel = 0;
  double gflop = 0;
  std::string job;  ///< its number in dag.dot
  std::string rank;
  std::string place;      ///< its tile and step, in words
  std::size_t stage = 0;  ///< among core::stage_names
};

struct Transfer : Span {
  std::size_t route = 0;
  double bytes = 0;
  std::string rank;  ///< of the sender
};

struct Route {
  std::string name;
  std::vector<std::size_t> workers;  ///< whose tasks hide its transfers: those of its GPUs, or of the receiving rank
};

struct Timeline {
  std::vector<std::pair<std::string, std::string>> about;  ///< the run, where the trace tells
  std::vector<std::string> workers, kernels;
  std::vector<Route> routes;
  std::vector<Task> tasks;
  std::vector<Transfer> transfers;
  /// The timed graphs of the last call, by rank, since their clocks may disagree.
  std::map<std::string, std::vector<Span>> graphs;
  bool has_unfinished_graph = false;
  bool has_running_threads = false;  ///< at its end, which is the only sign of a cut in a file without a trailer
};

/// Reads StarPU's Paje file.
Timeline read_timeline(const std::string& path);

}  // namespace starla::traces

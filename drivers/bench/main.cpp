// Runs Starla and its peer side by side: cuSOLVER or cuBLAS where there is a GPU, and OpenBLAS otherwise.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "drivers/bench/jobs.hpp"

namespace starla::bench {

std::vector<Row> time_starla(const Setup& setup, const std::function<std::pair<Report, double>(const Options&)>& run) {
  std::vector<Row> rows;
  for (const bool resident : setup.residences) {
    Row& row = rows.emplace_back(Row{resident ? "Starla, resident" : "Starla, from the host"});
    int runs = 0;
    row.seconds = median_seconds(setup.repeat, [&] {
      const auto [report, error] = run({.math = setup.math, .check = runs++ == 0, .resident = resident});
      row.gpu_peak_bytes = report.gpu_peak_bytes;
      if (runs == 1) row.error = error;
      row.bytes_moved = report.bytes_to_gpu + report.bytes_from_gpu;
      return report.seconds;
    });
  }
  return rows;
}

namespace {

int run(int count, char** words) {
  std::string job;
  std::vector<std::string> inputs;
  std::string precision = "f64";
  std::string math = "auto";
  std::string start = "both";
  RuntimeOptions machine;
  MatrixOptions matrix;
  int repeat = 3;
  bool vectors = false;
  std::optional<Index> pairs;
  std::vector<std::string> peers = {"gesvd", "gesvdp"};
  std::map<std::string, Precision> precisions;
  for (const auto& [value, name] : EnumNames<Precision>::all) precisions.emplace(name, value);
  const std::map<std::string, Table (*)(const Setup&)> jobs = {
      {"cholesky", [](const Setup& setup) { return compare_cholesky(setup, false); }},
      {"inverse", [](const Setup& setup) { return compare_cholesky(setup, true); }},
      {"svd", compare_svd},
      {"eigh", compare_eigh},
      {"gemm", compare_gemm}};
  CLI::App app("Times Starla and its peer on the same matrix.", "starla-bench");
  app.add_option("JOB", job)->required()->check(CLI::IsMember(jobs));
  app.add_option("INPUT", inputs, "Files or generators, one after the other")->required();
  app.add_option("--precision", precision)->check(CLI::IsMember(precisions));
  app.add_option("--math", math)->check(CLI::IsMember({"auto", "strict"}));
  app.add_option("--repeat", repeat, "One warm-up, then the median of so many runs")->check(CLI::PositiveNumber);
  app.add_option("--start", start, "Where Starla's data lies at the start and the end. Under a budget, on the host.")
      ->check(CLI::IsMember({"gpu", "host", "both"}));
  app.add_option("--cpus", machine.cpus);
  app.add_option("--gpus", machine.gpus, "With 0, the peer is OpenBLAS");
  app.add_option("--gpu-memory", machine.gpu_memory, "Starla's budget; the peer has none")
      ->transform(CLI::AsSizeValue(false));
  app.add_option("--peers", peers, "Of svd on a GPU")
      ->delimiter(',')
      ->check(CLI::IsMember({"gesvd", "gesvdp", "none"}));
  app.add_flag("--vectors", vectors, "Of svd and eigh");
  app.add_option("--count", pairs, "Of eigh: only so many of the smallest")->check(CLI::PositiveNumber);
  app.add_option("--tile", matrix.tile);
  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  matrix.precision = precisions.at(precision);

  const Runtime runtime(machine);
  if (runtime.ranks() > 1) throw std::invalid_argument("the peers run on one rank, so the benchmark does too");
  const core::Machine& found = detail::Internals::of(runtime)->machine();
  for (const std::string& warning : found.warnings) fmt::print(stderr, "starla-bench: warning: {}\n", warning);
  if (found.gpus.empty() || machine.gpu_memory) start = "host";
  const auto residences = start == "both" ? std::vector{true, false} : std::vector{start == "gpu"};
  for (const std::string& input : inputs) {
    fmt::print("{} {} in {}, {} math, on {} cores and {}\n", job, input, precision, math, found.capacity.cpus,
               found.gpus.empty() ? "no GPU" : fmt::format("{} x {}", found.gpus.size(), found.gpus.front().name));
    const Setup setup{runtime, input,   matrix, math == "auto" ? Math::automatic : Math::strict, repeat, residences,
                      peers,   vectors, pairs};
    Table table = jobs.at(job)(setup);
    if constexpr (core::built_with_cuda) {
      if (setup.has_gpu() && machine.gpu_memory) table.figures.emplace_back("bus GB/s", bus_bandwidth() / 1e9);
    }
    print(table);
    append_to_log(input, table);
  }
  return 0;
}

}  // namespace
}  // namespace starla::bench

int main(int count, char** words) {
  try {
    try {
      return starla::bench::run(count, words);
    } catch (...) {
      starla::detail::rethrow_as_error();
    }
  } catch (const starla::Error& error) {
    std::fprintf(stderr, "starla-bench: %s\n", error.what());
    return static_cast<int>(error.kind());
  }
}

#include "tasks/starpu/calibration.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <vector>

#include "codelets/base/errors.hpp"

namespace starla::core {
namespace {

/// As StarPU spells it.
std::string host_name() {
  if (const auto given = Environment::text("STARPU_HOSTNAME"); given && !given->empty()) return given->substr(0, 63);
  char name[65] = {};
  gethostname(name, sizeof name - 1);
  return {name, std::strcspn(name, ".")};
}

std::string bus_file(const std::string& folder, const char* kind) {
  return fmt::format("{}/bus/{}.{}", folder, host_name(), kind);
}

bool can_hold_calibration(const std::string& folder) {
  constexpr std::size_t longest = 160;  // StarPU cuts paths short at 256 characters
  if (folder.size() > longest) return false;
  for (const char* part : {"", "/bus", "/codelets", "/debug"}) {
    if (!make_writable_folder(folder + part)) return false;
  }
  const auto kinds = {"config", "affinity", "latency", "bandwidth", "platform.xml", "platform.v4.xml"};
  return std::ranges::all_of(kinds, [&](const char* kind) {
    const std::string path = bus_file(folder, kind);
    std::error_code error;
    return !std::filesystem::exists(path, error) ||
           (std::filesystem::is_regular_file(path, error) && access(path.c_str(), R_OK | W_OK) == 0);
  });
}

std::string calibration_folder() {
  const std::pair<const char*, std::string> candidates[] = {{"STARPU_PERF_MODEL_DIR", ""},
                                                            {"STARPU_HOME", "/.starpu/sampling"},
                                                            {"XDG_CACHE_HOME", "/starla"},
                                                            {"HOME", "/.cache/starla"},
                                                            {"TMPDIR", fmt::format("/starla-{}", getuid())}};
  for (const auto& [name, suffix] : candidates) {
    const auto base = Environment::text(name);
    if (base && !base->empty() && can_hold_calibration(*base + suffix)) return *base + suffix;
  }
  std::string temporary = fmt::format("/tmp/starla-{}", getuid());
  if (can_hold_calibration(temporary)) return temporary;
  throw ResourceError("no folder for StarPU's calibration can be written; name one in STARPU_PERF_MODEL_DIR");
}

std::string text_of(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// The rows of numbers between the comments. Nothing for a file with other words, or one that was cut short.
std::optional<std::vector<std::vector<double>>> rows_of(const std::string& text) {
  if (!text.ends_with('\n')) return std::nullopt;
  std::vector<std::vector<double>> rows;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('#')) continue;
    std::istringstream words(line.substr(0, line.find('#')));
    std::vector<double>& row = rows.emplace_back();
    for (std::string word; words >> word;) {
      char* end = nullptr;
      row.push_back(std::strtod(word.c_str(), &end));
      if (end != word.data() + word.size() || row.back() < 0) return std::nullopt;
    }
    if (row.empty()) return std::nullopt;
  }
  return rows;
}

/// A heading that names the NUMA nodes, then each GPU's number with those nodes from near to far.
bool has_sound_affinities(const std::string& folder) {
  const std::string text = text_of(bus_file(folder, "affinity"));
  const auto rows = rows_of(text);
  if (!rows || !text.starts_with("# GPU\tNUMA0\t")) return false;
  const auto nodes = static_cast<double>(std::ranges::count(text.substr(0, text.find('\n')), 'N'));
  double next_gpu = 0;
  return text.find_first_not_of("0123456789\t\n", text.find('\n')) == std::string::npos &&
         std::ranges::all_of(*rows, [&](const std::vector<double>& row) {
           return row[0] == next_gpu++ && static_cast<double>(row.size()) == nodes + 1 &&
                  std::all_of(row.begin() + 1, row.end(), [&](double node) { return node < nodes; });
         });
}

bool has_sound_calibration(const std::string& folder) {
  const auto has_numbers = [&](const char* kind) {
    const auto rows = rows_of(text_of(bus_file(folder, kind)));
    return rows && !rows->empty();
  };
  return has_numbers("config") && has_numbers("latency") && has_numbers("bandwidth") && has_sound_affinities(folder);
}

}  // namespace

void prepare_calibration(Environment& environment) {
  const std::string folder = calibration_folder();
  environment.set("STARPU_PERF_MODEL_DIR", folder);
  if (has_sound_calibration(folder)) return;
  // Without this file, StarPU would turn to other folders.
  const std::ofstream placeholder(bus_file(folder, "config"), std::ios::app);
  environment.set("STARPU_BUS_CALIBRATE", "1");
}

}  // namespace starla::core

#include "drivers/bench/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "tasks/system/environment.hpp"
#include "tasks/system/machine.hpp"

namespace starla::bench {
namespace {

using Json = nlohmann::ordered_json;

Json records_of(const std::vector<Row>& rows) {
  Json records = Json::array();
  for (const Row& row : rows) {
    Json figures = Json::object();
    if (row.error != 0) figures["error"] = row.error;
    if (row.gpu_peak_bytes > 0) figures["GPU GiB"] = static_cast<double>(row.gpu_peak_bytes) / 0x1p30;
    if (row.bytes_moved > 0) figures["GiB moved"] = static_cast<double>(row.bytes_moved) / 0x1p30;
    records.push_back({{"name", row.name}, {"seconds", row.seconds}, {"figures", figures}});
  }
  return records;
}

}  // namespace

void print(const Table& table) {
  constexpr auto columns = "{:<28}{:>10}{:>14}{:>12}{:>12}  {}\n";
  fmt::print(columns, "", "seconds", "peer / this", "GPU peak", "moved", table.error_name);
  for (const std::vector<Row>* rows : {&table.starla, &table.peers}) {
    for (const Row& row : *rows) {
      std::vector<std::string> ratios;
      ratios.reserve(table.peers.size());
      for (const Row& peer : table.peers) ratios.push_back(fmt::format("{:.2f}", peer.seconds / row.seconds));
      fmt::print(columns, row.name, fmt::format("{:.4g}", row.seconds), fmt::format("{}", fmt::join(ratios, ", ")),
                 core::format_bytes(static_cast<double>(row.gpu_peak_bytes)),
                 core::format_bytes(static_cast<double>(row.bytes_moved)), fmt::format("{:.2e}", row.error));
    }
  }
  for (const auto& [name, value] : table.figures) fmt::print("Starla's {}: {:.3g}\n", name, value);
  for (const std::string& note : table.notes) fmt::print("{}\n", note);
  std::fflush(stdout);
}

void append_to_log(const std::string& title, const Table& table) {
  const std::optional<std::string> path = core::Environment::text("STARLA_BENCH_LOG");
  if (!path) return;
  Json record = {{"title", title}, {"starla", records_of(table.starla)}, {"peers", records_of(table.peers)}};
  for (const auto& [name, value] : table.figures) record["starla"][0]["figures"][name] = value;
  if (!(std::ofstream(*path, std::ios::app) << record.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n'
                                            << std::flush))
    throw std::invalid_argument(fmt::format("cannot write {}", *path));
}

}  // namespace starla::bench

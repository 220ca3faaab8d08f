// The outcome of one comparison.
#pragma once

#include "drivers/bench/peers.hpp"

namespace starla::bench {

struct Table {
  std::string error_name;
  std::vector<Row> starla, peers;
  std::vector<std::pair<std::string, double>> figures;  ///< further ones, of Starla's first row
  std::vector<std::string> notes;
};

void print(const Table& table);
/// Appends a line of JSON to the file that STARLA_BENCH_LOG names, if it is set.
void append_to_log(const std::string& title, const Table& table);

}  // namespace starla::bench

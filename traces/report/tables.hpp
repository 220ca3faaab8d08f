// A summary in words, for the terminal and the page alike.
#pragma once

#include "traces/report/summary.hpp"

namespace starla::traces {

struct Table {
  std::vector<std::string> header;  ///< empty for a list of names and values
  std::vector<std::vector<std::string>> rows;
};

/// The overview comes first.
std::vector<Table> tables_of(const Summary& summary);
/// Two runs, and their kernels side by side.
std::vector<Table> tables_of(const Summary& first, const Summary& second);

/// In aligned columns.
std::string as_text(const Table& table);

}  // namespace starla::traces

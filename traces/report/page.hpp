#pragma once

#include "traces/report/summary.hpp"

namespace starla::traces {

/// HTML that needs no other file.
std::string page_of(const Summary& summary);

}  // namespace starla::traces

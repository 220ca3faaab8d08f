#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace starla::io {

/// Reads the parts' shares in the format of gpmetis's -tpwgts, and gives them part by part, one for each weight.
///
/// A line is `PARTS = SHARE` or `PARTS:WEIGHTS = SHARE`, where either list is a number from 0 or a range such as 2-5.
/// A later line overrides an earlier one. The parts that no line names share equally what is left.
std::vector<double> read_targets(const std::string& path, std::int64_t parts, std::int64_t weights_per_vertex);

}  // namespace starla::io

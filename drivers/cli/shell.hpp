#pragma once

#include <string>
#include <vector>

namespace starla::cli {

/// A line for a POSIX shell that runs this program with these words on so many ranks. `variables` are assignments and
/// `flags` are further options, both with spaces between them and nothing to quote.
std::string pasteable_line(const std::string& variables, int ranks, const std::string& flags,
                           const std::vector<std::string>& words);

}  // namespace starla::cli

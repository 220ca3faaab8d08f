#pragma once

#include <optional>
#include <string>
#include <vector>

namespace starla::io {

/// What a line such as "sep=;" declares, as spreadsheets have it.
std::optional<char> declared_separator(std::string_view line);

/// The separator of a table's cells, from its first lines. `named` is the one that its extension stands for.
/// It notes what it assumes, and throws where it cannot tell.
char find_separator(const std::string& path, char named, std::vector<std::string>& notes);

}  // namespace starla::io

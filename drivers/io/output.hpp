#pragma once

#include <string>

#include "drivers/io/any_matrix.hpp"

namespace starla::io {

/// Throws, on every rank, what save() would for a bad name, so that a long run does not end on it.
void require_writable(const std::string& path);

/// The first rank writes the file, which replaces an older one only when it is complete.
void save(const AnyMatrix& matrix, const std::string& path);

/// The same for text under any name. Without text, it only tries whether the file can be written.
void save_text(std::optional<std::string_view> text, const std::string& path);

}  // namespace starla::io

// Each rank fills its own tiles from the caller's data, so ranks with different data would get a mixture. Not
// installed.
#pragma once

#include <span>

#include "drivers/api/internals.hpp"

namespace starla::detail {

/// These throw on every rank unless all have the same.
void require_same_array(const Internals::Owner& runtime, const ConstArrayView& array, const std::string& name);
void require_same_entries(const Internals::Owner& runtime, const io::Source& sparse);
void require_same_bytes(const Internals::Owner& runtime, std::span<const std::byte> bytes, const std::string& name);

}  // namespace starla::detail

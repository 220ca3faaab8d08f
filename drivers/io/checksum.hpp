// Checksums of a caller's data, by which ranks can tell that they have the same.
#pragma once

#include <span>

#include "drivers/io/source.hpp"
#include "starla/array.hpp"

namespace starla::io {

using Checksum = std::uint32_t;

Checksum checksum_of(std::span<const std::byte> bytes, Checksum so_far = 0);
/// It does not depend on the strides of the array.
Checksum checksum_of(const ConstArrayView& array);
Checksum checksum_of(const Source& sparse);

}  // namespace starla::io

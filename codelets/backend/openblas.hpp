// The state of OpenBLAS in this process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace starla::core::openblas {

std::string kernel();
/// Names the cure when that kernel is far older than the processor.
std::optional<std::string> kernel_warning();
/// Returns the count that held before.
int set_threads(int count);
/// Each thread that is in a call uses a buffer of this size. This maps them for so many threads.
constexpr std::int64_t buffer_bytes = std::int64_t{129} << 20;
void reserve_buffers(std::int64_t threads);
/// FP64 flops a second of one core, from a product that takes about a millisecond.
double measure_rate();

}  // namespace starla::core::openblas

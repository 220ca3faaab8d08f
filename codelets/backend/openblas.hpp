// The state of OpenBLAS in this process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace starla::core::openblas {

std::string kernel();
/// A value for OPENBLAS_CORETYPE, if OpenBLAS does not know this processor and has fallen back on a slow kernel.
std::optional<std::string> better_kernel();
/// Whether Starla alone uses it. Only then may it choose its kernel again, by that variable.
bool is_private();
void choose_kernel_again();
/// Returns the count that held before.
int set_threads(int count);
/// Each thread that is in a call uses a buffer of this size. This maps them for so many threads.
constexpr std::int64_t buffer_bytes = std::int64_t{129} << 20;
void reserve_buffers(std::int64_t threads);
/// FP64 flops a second of one core, from a product that takes about a millisecond.
double measure_rate();

}  // namespace starla::core::openblas

#include "tasks/system/address_space.hpp"

#include <fmt/format.h>
#include <malloc.h>
#include <sys/resource.h>

#include <fstream>

#include "codelets/backend/openblas.hpp"
#include "codelets/base/errors.hpp"
#include "tasks/system/sizes.hpp"

namespace starla::core {
namespace {

std::optional<Index> unused_address_space() {
  std::optional<Index> least;
  for (const auto& [resource, field] : {std::pair(RLIMIT_AS, "VmSize:"), {RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    std::ifstream status("/proc/self/status");
    Index kib = 0;
    for (std::string word; status >> word && !(word == field && status >> kib);) continue;
    const Index left = static_cast<Index>(limit.rlim_cur) - kib * 1024;
    least = std::min(least.value_or(left), left);
  }
  return least;
}

}  // namespace

std::optional<Index> reserve_address_space(Index threads) {
  const std::optional<Index> left = unused_address_space();
  if (!left) return std::nullopt;
  static Index reserved = 0;  // OpenBLAS keeps its buffers
  constexpr Index for_a_thread = Index{16} << 20;
  constexpr Index for_starpu = Index{64} << 20;
  const Index needed =
      std::max<Index>(threads - reserved, 0) * openblas::buffer_bytes + threads * for_a_thread + for_starpu;
  if (needed >= *left) {
    throw ResourceError(fmt::format(
        "{} threads need {} of address space, and ulimit leaves {}; raise it or use fewer CPUs", threads,
        format_bytes(static_cast<double>(needed)), format_bytes(static_cast<double>(std::max<Index>(*left, 0)))));
  }
  mallopt(M_ARENA_MAX, 1);  // each thread's own arena would take 64 MiB
  openblas::reserve_buffers(threads);
  reserved = std::max(reserved, threads);
  return *left - needed;
}

}  // namespace starla::core

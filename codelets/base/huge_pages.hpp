#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <vector>

namespace starla::core {

/// Reserves room on huge pages, which are quicker to fill and to reach at random.
template <class T> void reserve_on_huge_pages(std::vector<T>& values, std::size_t count) {
  constexpr std::size_t huge_page = 2 << 20;
  values.reserve(count);
  if (count * sizeof(T) < 2 * huge_page) return;
  const std::size_t unaligned = -reinterpret_cast<std::uintptr_t>(values.data()) % huge_page;
  madvise(reinterpret_cast<char*>(values.data()) + unaligned, count * sizeof(T) - unaligned, MADV_HUGEPAGE);
}

}  // namespace starla::core

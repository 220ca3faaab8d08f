#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace starla::core {

/// Leaves new entries unwritten, so that the tasks which fill an array also share the cost of its page faults. Large
/// arrays lie on huge pages.
template <class T> struct LazyAllocator {
  using value_type = T;

  LazyAllocator() = default;
  template <class U> explicit LazyAllocator(const LazyAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) {
    constexpr std::size_t huge_page = 2 << 20;
    T* const data = std::allocator<T>().allocate(count);
    if (count * sizeof(T) >= 2 * huge_page) {
      const std::size_t unaligned = -reinterpret_cast<std::uintptr_t>(data) % huge_page;
      madvise(reinterpret_cast<char*>(data) + unaligned, count * sizeof(T) - unaligned, MADV_HUGEPAGE);
    }
    return data;
  }
  void deallocate(T* data, std::size_t count) { std::allocator<T>().deallocate(data, count); }
  template <class U> void construct(U* place) { ::new (static_cast<void*>(place)) U; }
  bool operator==(const LazyAllocator&) const = default;
};

/// A vector whose entries are undefined until they are written, unless it is given a value for them.
template <class T> using Buffer = std::vector<T, LazyAllocator<T>>;

}  // namespace starla::core

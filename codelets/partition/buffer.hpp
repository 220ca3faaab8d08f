#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace starla::core {

/// Memory that counts towards a budget.
struct BufferPool {
  /// The buffers that this thread makes take their memory from this pool, if there is one.
  static inline thread_local const BufferPool* current = nullptr;

  void* (*allocate)(std::size_t bytes);
  void (*release)(void* memory, std::size_t bytes);
};

/// Leaves new entries unwritten, so that the tasks which fill an array also share the cost of its page faults. Large
/// arrays lie on huge pages.
template <class T> struct LazyAllocator {
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;

  LazyAllocator() = default;
  template <class U> explicit LazyAllocator(const LazyAllocator<U>& other) : pool(other.pool) {}

  T* allocate(std::size_t count) {
    if (is_pooled(count)) return static_cast<T*>(pool->allocate(count * sizeof(T)));
    constexpr std::size_t huge_page = 2 << 20;
    T* const data = std::allocator<T>().allocate(count);
    if (count * sizeof(T) >= 2 * huge_page) {
      const std::size_t unaligned = -reinterpret_cast<std::uintptr_t>(data) % huge_page;
      madvise(reinterpret_cast<char*>(data) + unaligned, count * sizeof(T) - unaligned, MADV_HUGEPAGE);
    }
    return data;
  }
  void deallocate(T* data, std::size_t count) {
    if (is_pooled(count)) return pool->release(data, count * sizeof(T));
    std::allocator<T>().deallocate(data, count);
  }
  template <class U> void construct(U* place) { ::new (static_cast<void*>(place)) U; }
  bool operator==(const LazyAllocator&) const = default;
  /// The attempts at a bisection make many tiny arrays, which are not worth counting.
  bool is_pooled(std::size_t count) const { return pool != nullptr && count * sizeof(T) >= 4096; }

  const BufferPool* pool = BufferPool::current;
};

/// A vector whose entries are undefined until they are written, unless it is given a value for them.
template <class T> using Buffer = std::vector<T, LazyAllocator<T>>;

}  // namespace starla::core

#include "tasks/memory/host_memory.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "codelets/backend/gpu_driver.hpp"
#include "codelets/base/errors.hpp"
#include "tasks/system/address_space.hpp"
#include "tasks/system/environment.hpp"
#include "tasks/system/machine.hpp"

namespace starla::core {
namespace {

const Index page = sysconf(_SC_PAGE_SIZE);
/// From here on, malloc would keep freed blocks in each thread's arena.
constexpr Index own_mapping = Index{1} << 20;
constexpr Index slot_page_bytes = Index{1} << 18;

void* map_anonymous(Index bytes) {
  require_address_space(bytes);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw ResourceError(fmt::format("the system refused {} of host memory", format_bytes(static_cast<double>(bytes))));
  }
  madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

/// Pinning pages that exist is eight times as fast as having the driver create them.
void touch_pages(std::byte* memory, Index bytes) {
  const Index threads = std::clamp<Index>(bytes >> 24, 1, std::max(1U, std::thread::hardware_concurrency()));
  const Index share = round_up(ceil_div(bytes, threads), page);
  const auto touch = [=](Index first) {
    for (Index at = first; at < std::min(bytes, first + share); at += page) memory[at] = std::byte{0};
  };
  std::vector<std::jthread> workers;
  for (Index first = share; first < bytes; first += share) workers.emplace_back(touch, first);
  touch(0);
}

std::function<void()> pin_for_cuda(void* memory, Index bytes) {
  if (!gpu_driver::pin(memory, bytes)) return nullptr;
  return [memory] { gpu_driver::unpin(memory); };
}

}  // namespace

HostMemory::HostMemory(Index budget, std::string scratch_folder, bool keeps_spares)
    : pin(pin_for_cuda),
      budget_(budget),
      scratch_(std::move(scratch_folder)),
      keeps_spares_(keeps_spares && !has_scratch()) {  // pages of scratch files need the room
  if (has_scratch() && !make_writable_folder(scratch_)) {
    throw std::invalid_argument(fmt::format("cannot write to the scratch folder {}", scratch_));
  }
}

HostMemory::~HostMemory() {
  free_spares();
  for (const Mapping& pages : slot_pages_) unmap_slab(pages, slot_page_bytes);
}

std::optional<std::string> HostMemory::shortage(double bytes, const std::string& purpose) const {
  const auto budget = static_cast<double>(budget_);
  double total = bytes + static_cast<double>(used_);
  bool may_wait = bytes <= budget;
  while (total > budget && may_wait) {
    may_wait = make_room();
    total = bytes + static_cast<double>(used_);
  }
  if (total <= budget) return std::nullopt;
  return fmt::format("{} needs at least {} of host memory, and {} may be used", purpose, format_bytes(total),
                     format_bytes(static_cast<double>(budget_)));
}

void HostMemory::require(double bytes, const std::string& purpose) const {
  if (has_scratch()) return;
  if (const auto message = shortage(bytes, purpose))
    throw ResourceError(*message + "; a scratch folder can take the rest");
}

void HostMemory::require_ram(double bytes, const std::string& purpose) const {
  if (const auto message = shortage(bytes, purpose)) throw ResourceError(*message);
}

HostMemory::Mapping HostMemory::map_slab(Index bytes, bool pinned, NumaNodes nodes) const {
  auto* const memory = static_cast<std::byte*>(map_anonymous(bytes));
  if (!pinned) return {memory, nullptr, nodes};
  place_pages(memory, bytes, nodes);
  touch_pages(memory, bytes);
  return {memory, pin(memory, bytes), nodes};
}

void HostMemory::unmap_slab(const Mapping& slab, Index bytes) {
  if (slab.is_pinned()) slab.unpin();
  munmap(slab.start, bytes);
}

std::optional<std::pair<Index, HostMemory::Mapping>> HostMemory::reuse_slab(Index bytes, bool pinned, NumaNodes nodes) {
  const std::scoped_lock lock(mutex_);
  const auto spare = spare_slabs_.lower_bound(bytes);
  if (spare == spare_slabs_.end() || spare->first > bytes + bytes / 8 || spare->second.is_pinned() != pinned ||
      (pinned && spare->second.nodes != nodes))
    return std::nullopt;
  std::pair<Index, Mapping> found = *spare;
  spare_slabs_.erase(spare);
  return found;
}

HostMemory::Slab HostMemory::map_ram(Index bytes, bool pinned, NumaNodes nodes) {
  if (!pinned && bytes < own_mapping) {
    auto* small = static_cast<std::byte*>(std::memset(allocate(bytes, false), 0, bytes));
    return {{small, [this, bytes](std::byte* start) { release(start, bytes, false); }}};
  }
  const auto reused = reuse_slab(bytes, pinned, nodes);
  if (!reused) free_spares(bytes);
  const std::pair<Index, Mapping> slab = reused ? *reused : std::pair(bytes, map_slab(bytes, pinned, nodes));
  count_as_used(bytes);
  const auto give_back = [this, bytes, slab](std::byte* /*start*/) {
    used_ -= bytes;
    if (!keeps_spares_) return unmap_slab(slab.second, slab.first);
    const std::scoped_lock lock(mutex_);
    spare_slabs_.insert(slab);
  };
  return {{slab.second.start, give_back}, !reused, slab.second.is_pinned()};
}

std::shared_ptr<std::byte> HostMemory::take_slot() {
  const std::scoped_lock lock(mutex_);
  if (free_slots_.empty()) {
    if (!slot_pages_.empty() && !slot_pages_.back().is_pinned()) return nullptr;
    const Mapping& pages = slot_pages_.emplace_back(map_slab(slot_page_bytes, true));
    if (!pages.is_pinned()) return nullptr;
    for (Index at = 0; at < slot_page_bytes; at += slot_bytes) free_slots_.push_back(pages.start + at);
  }
  std::byte* const slot = free_slots_.back();
  free_slots_.pop_back();
  return {slot, [this](std::byte* start) {
            const std::scoped_lock returning(mutex_);
            free_slots_.push_back(start);
          }};
}

void* HostMemory::map_file(Index bytes) const {
  require_address_space(bytes);
  std::string name = scratch_ + "/starla-XXXXXX";
  const int file = mkostemp(name.data(), O_CLOEXEC);
  int error = file < 0 ? errno : 0;
  void* memory = MAP_FAILED;
  if (file >= 0) {
    unlink(name.c_str());
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    error = static_cast<rlim_t>(bytes) > limit.rlim_cur ? EFBIG : posix_fallocate(file, 0, bytes);
    if (error == 0) memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (error == 0 && memory == MAP_FAILED) error = errno;
    close(file);
  }
  if (error != 0) {
    throw ResourceError(fmt::format("cannot reserve {} in the scratch folder {}: {}",
                                    format_bytes(static_cast<double>(bytes)), scratch_, std::strerror(error)));
  }
  return memory;
}

std::shared_ptr<std::byte> HostMemory::map_scratch(Index bytes) const {
  return {static_cast<std::byte*>(map_file(bytes)), [bytes](std::byte* start) { munmap(start, bytes); }};
}

void HostMemory::page_out(void* memory, Index bytes) {
  const auto into_page = static_cast<Index>(reinterpret_cast<std::uintptr_t>(memory) % page);
  madvise(static_cast<std::byte*>(memory) - into_page, bytes + into_page, MADV_DONTNEED);
}

bool HostMemory::should_spill(Index bytes) const {
  return has_scratch() && bytes >= 16 * page && used_ + bytes > budget_ / 4 * 3;
}

void* HostMemory::allocate(Index bytes, bool spilled) {
  if (spilled) return map_file(bytes);
  // Small blocks are too many to look at the limit for each.
  if (bytes < own_mapping && used_ / own_mapping != (used_ + bytes) / own_mapping) require_address_space(bytes);
  void* memory =
      bytes >= own_mapping ? reuse_or_map(round_up(bytes, page)) : ::operator new (bytes, std::align_val_t{64});
  count_as_used(bytes);
  return memory;
}

void HostMemory::release(void* memory, Index bytes, bool spilled) {
  if (!spilled) used_ -= bytes;
  if (spilled || (bytes >= own_mapping && !keeps_spares_)) {
    munmap(memory, bytes);
  } else if (bytes >= own_mapping) {
    const std::scoped_lock lock(mutex_);
    spares_.add(static_cast<std::byte*>(memory), round_up(bytes, page));
  } else {
    ::operator delete (memory, std::align_val_t{64});
  }
}

void HostMemory::count_as_used(Index bytes) {
  const Index now = used_ += bytes;
  for (Index peak = peak_; peak < now && !peak_.compare_exchange_weak(peak, now);) continue;
}

// As much goes back as is newly mapped, so spares do not raise the peak.
void* HostMemory::reuse_or_map(Index bytes) {
  std::unique_lock lock(mutex_);
  if (std::byte* const spare = spares_.take(bytes)) return spare;
  lock.unlock();
  free_spares(bytes);
  return map_anonymous(bytes);
}

void HostMemory::free_spares(Index bytes) {
  const std::scoped_lock lock(mutex_);
  while (const auto spare = bytes > 0 ? spares_.take_first() : std::nullopt) {
    munmap(spare->first, spare->second);
    bytes -= spare->second;
  }
  // A slab is slow to pin again, so a far smaller block does not displace it.
  while (bytes > 0 && !spare_slabs_.empty() && spare_slabs_.begin()->first / 8 <= bytes) {
    const auto spare = spare_slabs_.extract(spare_slabs_.begin());
    unmap_slab(spare.mapped(), spare.key());
    bytes -= spare.key();
  }
}

}  // namespace starla::core

// The host's pool and budget, and the scratch files that take what exceeds it.
#pragma once

#include <atomic>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "codelets/base/scalar.hpp"
#include "tasks/memory/free_ranges.hpp"
#include "tasks/system/wiring.hpp"

namespace starla::core {

/// Pinning less would take longer than many transfers without it.
constexpr Index least_pinned_bytes = Index{1} << 18;

class HostMemory {
 public:
  /// Under MPI, buffers are allocated long before their data arrives, so spares would only add to the peak.
  HostMemory(Index budget, std::string scratch_folder, bool keeps_spares);
  HostMemory(const HostMemory&) = delete;
  HostMemory& operator=(const HostMemory&) = delete;
  ~HostMemory();

  bool has_scratch() const { return !scratch_.empty(); }
  Index budget() const { return budget_; }
  Index used() const { return used_; }
  /// The most that has been in use since it was last asked.
  Index take_peak() { return std::max(peak_.exchange(0), used()); }
  /// How much more a matrix may keep in RAM. With scratch, half of the budget stays free for the
  /// graphs' temporaries and for the spilled tiles in use.
  Index room_for_matrices() const { return (has_scratch() ? budget_ / 2 : budget_) - used_; }
  /// Is asked to free memory when the budget is spent, and returns false if it cannot.
  std::function<bool()> make_room = [] { return false; };
  /// Throws unless `bytes` more fit, in RAM or on scratch.
  void require(double bytes, const std::string& purpose) const;
  /// The same for what cannot go to scratch.
  void require_ram(double bytes, const std::string& purpose) const;

  /// The memory of a matrix's tiles.
  struct Slab {
    std::shared_ptr<std::byte> memory;
    bool is_zeroed = true;  ///< unless it has been used before
    bool is_pinned = false;
  };
  /// Page-locks memory and gives what undoes that, or nothing. It is CUDA's until it is replaced.
  std::function<std::function<void()>(void* memory, Index bytes)> pin;
  /// Page-locked for a GPU on request, if the system allows, and then dealt out over these NUMA nodes.
  Slab map_ram(Index bytes, bool pinned, NumaNodes nodes = 0);
  /// A few pinned bytes for a kernel to write its result to. Null if there are none.
  static constexpr Index slot_bytes = 512;
  std::shared_ptr<std::byte> take_slot();
  /// Zeroed pages of a file that has its space reserved and no name, so nothing can be left behind.
  std::shared_ptr<std::byte> map_scratch(Index bytes) const;
  /// Hands scratch pages back to the kernel, which writes them out. Their contents stay.
  static void page_out(void* memory, Index bytes);

  /// Whether a temporary or a copy of this size belongs on scratch.
  bool should_spill(Index bytes) const;
  /// For temporaries and copies. It overdraws the budget rather than fail, since StarPU would wait for ever.
  void* allocate(Index bytes, bool spilled);
  void release(void* memory, Index bytes, bool spilled);
  /// Large blocks are kept for reuse, since fresh pages are slow. This returns them to the system.
  void free_spares(Index bytes = std::numeric_limits<Index>::max());

 private:
  struct Mapping {
    std::byte* start;
    std::function<void()> unpin;
    NumaNodes nodes = 0;

    bool is_pinned() const { return unpin != nullptr; }
  };

  std::optional<std::pair<Index, Mapping>> reuse_slab(Index bytes, bool pinned, NumaNodes nodes);
  Mapping map_slab(Index bytes, bool pinned, NumaNodes nodes = 0) const;
  static void unmap_slab(const Mapping& slab, Index bytes);
  std::optional<std::string> shortage(double bytes, const std::string& purpose) const;
  void count_as_used(Index bytes);
  void* reuse_or_map(Index bytes);
  void* map_file(Index bytes) const;

  Index budget_;
  std::string scratch_;
  bool keeps_spares_;
  std::atomic<Index> used_ = 0, peak_ = 0;
  std::mutex mutex_;
  FreeRanges spares_;                          ///< whole pages
  std::multimap<Index, Mapping> spare_slabs_;  ///< kept whole, as they were pinned
  std::vector<Mapping> slot_pages_;
  std::vector<std::byte*> free_slots_;
};

}  // namespace starla::core

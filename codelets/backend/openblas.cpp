#include "codelets/backend/openblas.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <set>
#include <vector>

#include "codelets/backend/blas.hpp"
#include "codelets/backend/lapack.hpp"

#ifdef STARLA_SITE_BLAS

// A site's library chooses its own kernels and keeps its own buffers.
namespace starla::core::openblas {
std::string kernel() { return "site"; }
std::optional<std::string> better_kernel() { return std::nullopt; }
void choose_kernel_again() {}
bool reserve_buffer() { return true; }
}  // namespace starla::core::openblas

#else

// The linker sends OpenBLAS's own calls to the wrappers; see cmake/blas.cmake.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
#pragma GCC visibility push(hidden)
extern "C" {
void* __real_blas_memory_alloc(int position);
void* __wrap_blas_memory_alloc(int position);
void __wrap_blas_memory_free(void* buffer);
int __wrap_openblas_num_threads_env();
// Only a build for several processors has these.
[[gnu::weak]] void gotoblas_dynamic_init();
[[gnu::weak]] void gotoblas_dynamic_quit();
}
#pragma GCC visibility pop

namespace starla::core::openblas {
namespace {

/// OpenBLAS's allocator tries for ever when the system refuses, so it is asked only where there is room.
class Buffers {
 public:
  /// Threads may still be in a call when the static variables end.
  static Buffers& get() {
    static Buffers& buffers = *new Buffers;
    return buffers;
  }

  bool reserve() {
    const std::scoped_lock lock(mutex_);
    return count_ > 0 || grow();
  }

  void* take() {
    std::unique_lock lock(mutex_);
    returned_.wait(lock, [&] { return !spare_.empty() || grow(); });
    void* const buffer = spare_.back();
    spare_.pop_back();
    return buffer;
  }

  void give_back(void* buffer) {
    const std::scoped_lock lock(mutex_);
    spare_.push_back(buffer);
    returned_.notify_one();
  }

 private:
  Buffers() { spare_.reserve(1024); }  // more than there can be workers, so that nothing throws into OpenBLAS

  /// A further buffer must leave as much again for the data.
  bool grow() {
    const std::size_t room = (count_ == 0 ? 1 : 2) * buffer_bytes;
    void* const trial = mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (trial == MAP_FAILED) return false;
    munmap(trial, room);
    spare_.push_back(__real_blas_memory_alloc(0));
    ++count_;
    return true;
  }

  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<void*> spare_;
  std::size_t count_ = 0;
};

}  // namespace

std::string kernel() { return openblas_get_corename(); }

std::optional<std::string> better_kernel() {
#ifdef __x86_64__
  const std::set<std::string> before_avx2 = {"Katmai", "Prescott", "Core2",   "Penryn",    "Dunnington", "Nehalem",
                                             "Atom",   "Nano",     "Opteron", "Barcelona", "Bobcat",     "Sandybridge"};
  if (before_avx2.contains(kernel()) && __builtin_cpu_supports("avx2"))
    return __builtin_cpu_supports("avx512vl") ? "SkylakeX" : "Haswell";
#endif
  return std::nullopt;
}

void choose_kernel_again() {
  if (gotoblas_dynamic_init == nullptr) return;
  gotoblas_dynamic_quit();
  gotoblas_dynamic_init();
}

bool reserve_buffer() { return Buffers::get().reserve(); }

}  // namespace starla::core::openblas

void* __wrap_blas_memory_alloc(int /*position*/) { return starla::core::openblas::Buffers::get().take(); }
void __wrap_blas_memory_free(void* buffer) { starla::core::openblas::Buffers::get().give_back(buffer); }
/// Each task is one thread. OpenBLAS asks this as it is loaded, and so starts no threads of its own.
int __wrap_openblas_num_threads_env() { return 1; }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

#endif

namespace starla::core::openblas {

double measure_rate() {
  constexpr Index n = 192;
  std::vector<double> entries(2 * n * n, 1.0);
  const View<double> a{entries.data(), n, n, n};
  double fastest = 1;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    gemm<double>(Cpu{}, {}, a, a, a.col_range(n, n));
    fastest = std::min(fastest, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return 2 * n * n * n / std::max(fastest, 1e-6);
}

}  // namespace starla::core::openblas

#include "codelets/backend/openblas.hpp"

#include <algorithm>
#include <chrono>
#include <set>
#include <vector>

#include "codelets/backend/blas.hpp"
#include "codelets/backend/bundled.hpp"
#include "codelets/backend/lapack.hpp"

extern "C" {
void* blas_memory_alloc(int position);
void blas_memory_free(void* buffer);
[[gnu::weak]] void gotoblas_dynamic_init();
[[gnu::weak]] void gotoblas_dynamic_quit();
}

namespace starla::core::openblas {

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

bool is_private() { return gotoblas_dynamic_init != nullptr && is_bundled(gotoblas_dynamic_init); }

void choose_kernel_again() {
  gotoblas_dynamic_quit();
  gotoblas_dynamic_init();
}

int set_threads(int count) {
  const int before = openblas_get_num_threads();
  if (count != before) openblas_set_num_threads(count);
  return before;
}

void reserve_buffers(std::int64_t threads) {
  std::vector<void*> buffers(threads);
  std::ranges::generate(buffers, [] { return blas_memory_alloc(0); });
  std::ranges::for_each(buffers, blas_memory_free);
}

double measure_rate() {
  constexpr Index n = 192;
  std::vector<double> entries(2 * n * n, 1.0);
  const View<double> a{entries.data(), n, n, n};
  const int threads = set_threads(1);
  double fastest = 1;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    gemm<double>(Cpu{}, {}, a, a, a.col_range(n, n));
    fastest = std::min(fastest, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  set_threads(threads);
  return 2 * n * n * n / std::max(fastest, 1e-6);
}

}  // namespace starla::core::openblas

#include "tasks/gpu_count.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace starla::core {
namespace {

/// The orders of a real FP64 matrix from which 2, 4 and 8 GPUs are faster than fewer, by `starla simulate` on its own
/// machine. They are rounded up, since it leaves out the time that the host needs to submit short tasks.
std::array<double, 3> least_orders(Workload workload) {
  switch (workload) {
    case Workload::cholesky: return {14000, 16000, 24000};
    case Workload::lu: return {22000, 22000, 22000};
    case Workload::spectrum: return {14000, 14000, 16000};
    case Workload::spectrum_with_vectors: return {12000, 12000, 16000};
    default: return {};
  }
}

/// The same with 25 GB/s between the GPUs, as PCIe has. More than two then serve only to hold a matrix.
std::array<double, 3> least_orders_on_pcie(Workload workload) {
  switch (workload) {
    case Workload::cholesky: return {26000, INFINITY, INFINITY};
    case Workload::lu: return {INFINITY, INFINITY, INFINITY};
    case Workload::spectrum: return {50000, INFINITY, INFINITY};
    case Workload::spectrum_with_vectors: return {21000, INFINITY, INFINITY};
    default: return {};
  }
}

}  // namespace

// A job counts as that matrix whose product takes as long on the simulated GPU. Latencies are much the same on all.
Index fastest_gpu_count(const Needs& needs, const GpuRates& rates) {
  constexpr double simulated_rate = 63e12;
  const double rate = needs.has_64_bits ? rates.flops64 : rates.flops32;
  const double order = std::cbrt(needs.product_flops / 2 * simulated_rate / rate);
  // Slow links hold a GPU up only if it computes fast.
  constexpr double most_flops_per_byte = 600;
  const auto orders =
      (rate > most_flops_per_byte * rates.peer_bandwidth ? least_orders_on_pcie : least_orders)(needs.workload);
  const auto steps = std::ranges::count_if(orders, [&](double least) { return order >= least; });
  return steps < 3 ? Index{1} << steps : std::numeric_limits<Index>::max();
}

Index gpus_to_take(const Needs& needs, const Capacity& capacity) {
  Index count = std::min(fastest_gpu_count(needs, capacity.gpu_rates), capacity.gpus);
  while (count < capacity.gpus && !capacity.can_hold(needs.bytes / static_cast<double>(count))) ++count;
  return count;
}

}  // namespace starla::core

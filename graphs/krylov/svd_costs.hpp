// Predicts which passes, or the full SVD, reach the largest singular triplets sooner.
#pragma once

#include "graphs/krylov/block_krylov.hpp"
#include "graphs/svd/gram_levels.hpp"
#include "tasks/cost_model.hpp"
#include "tasks/job.hpp"
#include "tasks/room.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {

/// Whether a product with the block takes less time than the host's share of a pass.
template <class T> bool has_brief_products(Shape a, Index count) {
  const Load product{arithmetic_cost<T>(volume(a.rows, a.cols, triplet_block(a, count))), a.size() * Index{sizeof(T)}};
  const bool streams = has_full_gpus() && 2 * product.touched_bytes > room_on_gpus();
  const double seconds = has_full_gpus() ? gpu_seconds(product) : cpu_seconds(product);
  return !streams && job().ranks().count() == 1 &&
         1e6 * seconds < static_cast<double>(tuning().power_pass_microseconds);
}

/// How many passes take as long as the direct method does.
template <class T> double passes_for_full_svd(Shape a, Index count) {
  const auto [n, m] = std::minmax(a.rows, a.cols);
  const Index block = triplet_block(a, count);
  // A pass waits for the host about ten times, and ends with the SVD of a projection of up to three blocks.
  Load pass{arithmetic_cost<T>(volume(m, n, block) + 6 * volume(m + n, block, block), 200 + static_cast<double>(block)),
            m * n * Index{sizeof(T)}};
  const Load on_host{arithmetic_cost<Wide<T>>(volume(block, block, has_full_gpus() ? 8 * block : 200 * block))};
  const bool has_levels = suits_gram_levels(a, is_complex<T>, true);
  const double multiply_adds = has_levels ? volume(n, n, m + 12 * n) : volume(n, n, 3 * m + 14 * n);
  const Load full{arithmetic_cost<Wide<T>>(multiply_adds, 100 + static_cast<double>(n) / (has_levels ? 2 : 0.5))};
  const auto seconds = [](const Load& load) {
    return (has_full_gpus() ? gpu_seconds(load) : cpu_seconds(load)) / static_cast<double>(parallel_tasks());
  };
  return seconds(full) / (seconds(pass) + cpu_seconds(on_host));
}

}  // namespace starla::core

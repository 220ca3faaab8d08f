#pragma once

#include <vector>

#include "tasks/job.hpp"
#include "tasks/tile.hpp"

namespace starla::core {

/// Waits for the tasks that write these tiles of one entry each, and joins them by += in their order, to the same bits
/// on every rank. After a failure the sum means nothing.
template <class Sum> Sum peek_sum(const std::vector<Tile<Sum>>& parts) {
  std::vector<Sum> own(parts.size());
  for (std::size_t k = 0; k < parts.size(); ++k) {
    parts[k].handle().peek([&](void* data) { own[k] = parts[k].shown(data)(0); });
  }
  const std::vector<Sum> all = job().ranks().gather(own);
  Sum sum{};
  for (std::size_t k = 0; k < parts.size(); ++k) sum += all[parts[k].owner() * parts.size() + k];
  return sum;
}

/// The same after waiting for all tasks.
template <class Sum> Sum read_sum(const std::vector<Tile<Sum>>& parts) {
  job().wait();
  return peek_sum(parts);
}

}  // namespace starla::core

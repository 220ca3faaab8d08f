// Sorts the edges by their new ends, so that hubs need no special care and the result repeats.
#include "codelets/partition/contract.hpp"
#include "codelets/partition/parallel.cuh"

namespace starla::core {
namespace {

/// The first place in a ascending list with at least this value.
template <class T> __device__ int first_reaching(const T* list, int count, T value) {
  int low = 0;
  while (low < count) {
    const int middle = low + (count - low) / 2;
    if (list[middle] < value)
      low = middle + 1;
    else
      count = middle;
  }
  return low;
}

}  // namespace

void Contract::cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<int> /*mates*/, In<int> coarse,
                    Out<int> joined_pattern, Out<double> joined_weights, Out<int> count, Out<Key> scratch) const {
  const Adjacency graph(order, pattern, weights);
  const int rows = coarse_order;
  const int total = edges;
  const int bits = bits_for(rows);
  const View<Key> keys = scratch.block(0, 0, total, 2);
  const View<int> sources{reinterpret_cast<int*>(&scratch(0, 2)), total, 2, total};
  const View<int> places = sources.col_range(1, 1);
  const Key inner = static_cast<Key>(rows) << bits;  // of the edges inside a pair, which sort last

  for_each_index(gpu, total, [=] __device__(int k) {
    const Key row = coarse(first_reaching(graph.starts, graph.vertices, k + 1) - 1);
    const Key column = coarse(graph.neighbours[k]);
    keys(k) = row == column ? inner : row << bits | column;
    sources(k) = k;
  });
  if (total > 0) sort_pairs(gpu, keys, sources, 2 * bits);
  for_each_index(gpu, total, [=] __device__(int k) { places(k) = k + 1 == total || keys(k) != keys(k + 1) ? 1 : 0; });
  if (total > 0) exclusive_sum(gpu, places);
  for_each_index(gpu, total, [=] __device__(int k) {
    if (keys(k) == inner || (k > 0 && keys(k - 1) == keys(k))) return;
    double sum = 0;
    for (int same = k; same < total && keys(same) == keys(k); ++same) sum += graph.weights[sources(same)];
    joined_pattern(rows + 1 + places(k)) = static_cast<int>(keys(k) & ((Key{1} << bits) - 1));
    joined_weights(places(k)) = sum;
  });
  for_each_index(gpu, rows + 1, [=] __device__(int row) {
    const int first = first_reaching(keys.data, total, static_cast<Key>(row) << bits);
    joined_pattern(row) = first == 0 ? 0 : places(first - 1) + 1;
    if (row == rows) count(0) = joined_pattern(row);
  });
}

}  // namespace starla::core

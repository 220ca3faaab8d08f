#include "graphs/band/bulge_chasing.hpp"

#include "codelets/band/chase.hpp"
#include "tasks/job.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

template <class T> ChasedBand<T> chase_bulges(CompactBand<T> band, const ChasePlan& plan) {
  const StageScope stage(AlgorithmStage::chase);
  ChasedBand<T> result{std::move(band), ChaseReflectors<T>(plan), ChaseReflectors<T>(plan)};
  const std::vector<Tile<T>>& chunks = result.bidiagonal.chunks;
  const Index n = plan.order;
  const Index last = std::ssize(chunks) - 2;
  for (Index sweep = 0; sweep < n - 1; sweep += plan.sweeps_per_task) {
    const Step step(sweep / plan.sweeps_per_task);
    const Index count = std::min(plan.sweeps_per_task, n - 1 - sweep);
    const Index recorded = plan.bundle_sweeps > 0 ? ChaseBlocks{n, plan.width, sweep, count}.record().rows : 0;
    const Tile<T> carry({plan.width + 1 + (plan.is_hermitian ? 1 : 2) * recorded, count}, CompactBand<T>::placement());
    const Index first = std::min((sweep + 1) / plan.chunk_columns, last);
    Chase<T> task{};
    for (Index k = first; k <= last; ++k) {
      task = {
          n,        plan.width,       sweep, count, k * plan.chunk_columns, plan.chunk_columns, k == first, k == last,
          recorded, plan.is_hermitian};
      submit({}, task, chunks[k], chunks[k + 1], carry);
    }
    if (plan.bundle_sweeps == 0) continue;
    if (!plan.is_hermitian) result.q.add(carry.row_range(task.record_row(Side::left), recorded));
    result.p.add(carry.row_range(task.record_row(Side::right), recorded));
  }
  return result;
}

#define INSTANTIATE(T) template ChasedBand<T> chase_bulges(CompactBand<T>, const ChasePlan&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

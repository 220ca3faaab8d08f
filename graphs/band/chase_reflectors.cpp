#include "graphs/band/chase_reflectors.hpp"

#include "codelets/band/chase_back_transform.hpp"
#include "codelets/band/group_reflectors.hpp"
#include "codelets/elementwise/copy.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

template <class T> ChaseBlocks ChaseReflectors<T>::bundle(Index k) const {
  const Index first = k * plan_.bundle_sweeps;
  return {plan_.order, plan_.width, first, std::min(plan_.bundle_sweeps, plan_.order - 1 - first)};
}

template <class T> void ChaseReflectors<T>::add(const Tile<T>& record) {
  for (Index done = 0; done < record.shape().cols;) {
    const Index place = sweeps_ % plan_.bundle_sweeps;
    if (place == 0) records_.emplace_back(bundle(std::ssize(records_)).record(), record.owner());
    const Tile<T>& target = records_.back();
    const Shape shape{std::min(record.shape().rows, target.shape().rows),
                      std::min(record.shape().cols - done, target.shape().cols - place)};
    submit({}, Copy<T>{}, record.block({0, done}, shape), target.block({0, place}, shape));
    if (plan_.streams_reflectors && place + shape.cols == target.shape().cols) target.evict();
    done += shape.cols;
    sweeps_ += shape.cols;
  }
}

template <class T> void ChaseReflectors<T>::apply(const std::vector<Tile<T>>& panels) const {
  if (records_.empty()) return;
  // Two in turn, so that one bundle is grouped while the other is applied, and no more take memory.
  const Tile<T> storages[] = {{bundle(0).storage(), records_[0].owner()}, {bundle(0).storage(), records_[0].owner()}};
  std::vector<Tile<T>> buffers;
  buffers.reserve(panels.size());
  for (const Tile<T>& panel : panels)
    buffers.emplace_back(ChaseBackTransform<T>{bundle(0)}.buffer(panel.shape().cols), panel.owner());
  for (Index k = std::ssize(records_) - 1; k >= 0; --k) {
    const Tile<T> storage = storages[k % 2].block({}, bundle(k).storage());
    submit({1}, GroupReflectors<T>{bundle(k)}, records_[k], storage);
    for (std::size_t p = 0; p < panels.size(); ++p)
      submit({}, ChaseBackTransform<T>{bundle(k)}, storage, panels[p], buffers[p]);
    storage.retire();
    if (plan_.streams_reflectors) records_[k].evict();
  }
}

#define INSTANTIATE(T) template class ChaseReflectors<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

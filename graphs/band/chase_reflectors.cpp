#include "graphs/band/chase_reflectors.hpp"

#include "codelets/band/apply_recorded.hpp"
#include "codelets/band/chase_back_transform.hpp"
#include "codelets/band/diamonds.hpp"
#include "codelets/band/group_reflectors.hpp"
#include "codelets/elementwise/copy.hpp"
#include "tasks/submit.hpp"
#include "tasks/tile_cache.hpp"

namespace starla::core {
namespace {

/// A tile's rank, and its GPU if that rank has several.
template <class T> std::pair<int, int> site_of(const Tile<T>& tile) {
  return {tile.owner(), job().gpus() > 1 ? tile.handle().gpu() : -1};
}

/// The scratch tile that a codelet needs beside each panel.
template <class T> std::vector<Tile<T>> buffers_for(const auto& codelet, const std::vector<Tile<T>>& panels) {
  std::vector<Tile<T>> buffers;
  buffers.reserve(panels.size());
  for (const Tile<T>& panel : panels) buffers.emplace_back(codelet.buffer(panel.shape().cols), panel.owner());
  return buffers;
}

}  // namespace

template <class T> ChaseBlocks ChaseReflectors<T>::bundle(Index k) const {
  const Index first = k * plan_.bundle_sweeps;
  return {plan_.order, plan_.width, first, std::min(plan_.bundle_sweeps, plan_.order - 1 - first)};
}

template <class T> void ChaseReflectors<T>::add(const Tile<T>& record) {
  for (Index done = 0; done < record.shape().cols;) {
    const Index place = sweeps_ % plan_.bundle_sweeps;
    const Index number = std::ssize(records_);
    if (place == 0) records_.push_back(cache_.temporary<T>(bundle(number).record(), {rank_in_turn(number)}));
    const Tile<T>& target = records_.back();
    const Shape shape{std::min(record.shape().rows, target.shape().rows),
                      std::min(record.shape().cols - done, target.shape().cols - place)};
    submit({}, Copy<T>{}, record.block({0, done}, shape), target.block({0, place}, shape));
    if (place + shape.cols == target.shape().cols) cache_.release(target, NextUse::next_stage);
    done += shape.cols;
    sweeps_ += shape.cols;
  }
}

template <class T> template <class F> void ChaseReflectors<T>::for_each_record(bool is_last, F apply) {
  for (Index k = std::ssize(records_) - 1; k >= 0; --k) {
    apply(k, records_[k]);
    records_[k].retire();
    cache_.release(records_[k], NextUse::next_sweep);
    if (is_last && !cache_.streams()) records_.pop_back();
  }
}

// A bundle is several times as large in blocks, so it travels as it was recorded, and each rank or GPU groups it for
// itself.
template <class T>
template <class Entry, class F>
void ChaseReflectors<T>::for_each_bundle(const std::vector<Tile<T>>& panels, Shape storage, bool is_last, F apply) {
  // Two tiles take turns, so that one bundle is grouped while the other is applied, and no more take memory.
  std::map<std::pair<int, int>, std::array<Tile<Entry>, 2>> storages;
  for (const Tile<T>& panel : panels) {
    const auto [rank, gpu] = site_of(panel);
    if (!storages.contains({rank, gpu}))
      storages[{rank, gpu}] = {{{storage, Placement{rank, gpu}}, {storage, Placement{rank, gpu}}}};
  }
  for_each_record(is_last, [&](Index k, const Tile<T>& record) {
    for (const auto& [site, own] : storages) apply(bundle(k), record, own[k % 2]);
  });
}

template <class T> void ChaseReflectors<T>::apply_as_recorded(const std::vector<Tile<T>>& panels, bool is_last) {
  const std::vector<Tile<T>> buffers = buffers_for(ApplyRecorded<T>{bundle(0)}, panels);
  for_each_record(is_last, [&](Index k, const Tile<T>& record) {
    for (std::size_t p = 0; p < panels.size(); ++p)
      submit({}, ApplyRecorded<T>{bundle(k)}, record, panels[p], buffers[p]);
  });
}

template <class T> void ChaseReflectors<T>::apply_in_diamonds(const std::vector<Tile<T>>& panels, bool is_last) {
  const auto apply_bundle = [&](ChaseBlocks blocks, const Tile<T>& record, const Tile<double>& room) {
    const Tile<double> storage = room.block({}, Diamonds<T>{blocks}.storage());
    submit({1}, GroupDiamonds<T>{{blocks}}, record, storage);
    for (const Tile<T>& panel : panels) {
      if (site_of(panel) == site_of(storage)) submit({}, ApplyDiamonds<T>{{blocks}}, storage, panel);
    }
  };
  for_each_bundle<double>(panels, Diamonds<T>{bundle(0)}.storage(), is_last, apply_bundle);
}

template <class T> void ChaseReflectors<T>::apply_in_blocks(const std::vector<Tile<T>>& panels, bool is_last) {
  const std::vector<Tile<T>> buffers = buffers_for(ChaseBackTransform<T>{bundle(0)}, panels);
  const auto apply_bundle = [&](ChaseBlocks blocks, const Tile<T>& record, const Tile<T>& room) {
    const Tile<T> storage = room.block({}, blocks.storage());
    submit({1}, GroupReflectors<T>{blocks}, record, storage);
    for (std::size_t p = 0; p < panels.size(); ++p) {
      if (site_of(panels[p]) == site_of(storage))
        submit({}, ChaseBackTransform<T>{blocks}, storage, panels[p], buffers[p]);
    }
  };
  for_each_bundle<T>(panels, bundle(0).storage(), is_last, apply_bundle);
}

template <class T> void ChaseReflectors<T>::apply(const std::vector<Tile<T>>& panels, bool is_last) {
  if (records_.empty()) return;
  if (plan_.way_back == WayBack::as_recorded) return apply_as_recorded(panels, is_last);
  if (plan_.has_diamonds()) return apply_in_diamonds(panels, is_last);
  apply_in_blocks(panels, is_last);
}

#define INSTANTIATE(T) template class ChaseReflectors<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

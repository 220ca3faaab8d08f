#pragma once

#include <vector>

#include "codelets/elementwise/copy.hpp"
#include "tasks/job.hpp"
#include "tasks/submit.hpp"

namespace starla::core {

/// A block that all GPUs of a node read. Each gets its copy from the one before, in a ring. Left to StarPU, all would
/// fetch the whole tile at once, through the link of its owner.
template <class T> class Relay {
 public:
  /// Copies the block to the next `readers` GPUs after the one that holds it.
  Relay(const Tile<T>& block, Index readers, Priority priority) : block_(block) {
    const Index gpus = job().ranks().count() == 1 && block.handle().gpu() >= 0 ? job().gpus() : 1;
    Tile<T> previous = block;
    for (Index k = 0; k < std::min(gpus, readers + 1) && gpus > 1; ++k) {
      const Tile<T> next(block.shape(), Placement{0, static_cast<int>((block.handle().gpu() + k) % gpus)});
      submit(priority, Copy<T>{}, previous, next);
      copies_.push_back(previous = next);
    }
  }

  /// The copy that lies on the same GPU as `reader`.
  const Tile<T>& beside(const Tile<T>& reader) const {
    const auto same =
        std::ranges::find(copies_, reader.handle().gpu(), [](const Tile<T>& own) { return own.handle().gpu(); });
    return same == copies_.end() ? block_ : *same;
  }

 private:
  Tile<T> block_;
  std::vector<Tile<T>> copies_;
};

}  // namespace starla::core

#pragma once

#include <memory>

namespace starla::core {

/// Stands for the tiles and the cached results of a matrix or an operator. Even a job that only reads the object may
/// change those, so jobs that use the same state take turns. Copies stand for the same state.
class SharedState {
 public:
  SharedState();

  /// From now on the two are one state, as for an operator and its parts.
  void join(const SharedState& other) const;
  bool is_same_as(const SharedState& other) const;

 private:
  struct Node;

  const std::shared_ptr<Node>& root() const;

  std::shared_ptr<Node> node_;
};

}  // namespace starla::core

#include "tasks/shared_state.hpp"

#include <mutex>

namespace starla::core {
namespace {

std::mutex forest_mutex;

}  // namespace

/// The states form a disjoint-set forest. The smaller tree joins the larger, so that a long sum gives no deep chain.
struct SharedState::Node {
  std::shared_ptr<Node> parent;
  std::size_t size = 1;
};

SharedState::SharedState() : node_(std::make_shared<Node>()) {}

const std::shared_ptr<SharedState::Node>& SharedState::root() const {
  const std::shared_ptr<Node>* node = &node_;
  while ((*node)->parent) node = &(*node)->parent;
  return *node;
}

void SharedState::join(const SharedState& other) const {
  const std::scoped_lock lock(forest_mutex);
  std::shared_ptr<Node> larger = root();
  std::shared_ptr<Node> smaller = other.root();
  if (larger == smaller) return;
  if (larger->size < smaller->size) larger.swap(smaller);
  larger->size += smaller->size;
  smaller->parent = larger;
}

bool SharedState::is_same_as(const SharedState& other) const {
  const std::scoped_lock lock(forest_mutex);
  return root() == other.root();
}

}  // namespace starla::core

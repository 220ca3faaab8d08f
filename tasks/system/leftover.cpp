#include "tasks/system/leftover.hpp"

#include <unistd.h>

#include <atomic>

namespace starla::core {
namespace {

std::atomic<const char*> leftovers[16];

void replace_leftover(const char* before, const char* after) {
  for (std::atomic<const char*>& slot : leftovers) {
    if (const char* expected = before; slot.compare_exchange_strong(expected, after)) return;
  }
}

}  // namespace

Leftover::Leftover(std::string path) : path_(std::move(path)) { replace_leftover(nullptr, path_.c_str()); }

Leftover::~Leftover() {
  unlink(path_.c_str());
  replace_leftover(path_.c_str(), nullptr);
}

void Leftover::remove_all() noexcept {
  for (const std::atomic<const char*>& slot : leftovers) {
    if (const char* path = slot) unlink(path);
  }
}

}  // namespace starla::core

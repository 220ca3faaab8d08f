#pragma once

#include "codelets/support/cost.hpp"

namespace starla::core {

/// While it lives, tasks go to one kind of worker. Their data then stays in one place, and their rounding errors
/// repeat, which a result needs if it is discrete.
class Confinement {
 public:
  explicit Confinement(Workers workers);
  Confinement(const Confinement&) = delete;
  Confinement& operator=(const Confinement&) = delete;
  ~Confinement();

 private:
  Workers before_;
};

}  // namespace starla::core

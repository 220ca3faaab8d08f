#include "tasks/stop_early.hpp"

#include "tasks/job.hpp"
#include "tasks/system/address_space.hpp"

namespace starla::core {

void stop_if_interrupted() {
  if (is_interrupted() && job().ranks().count() == 1) throw_if_interrupted();
}

void stop_early_if_needed() {
  constexpr unsigned between_checks = 64;  // a system call for each would slow small jobs
  thread_local unsigned count = 0;
  bool must_stop = is_interrupted();
  try {
    if (++count % between_checks == 0) require_address_space(0);
  } catch (...) {
    job().record_failure();
    must_stop = true;
    --count;  // the next call must look again
  }
  if (must_stop && job().ranks().count() == 1) job().wait();
}

}  // namespace starla::core

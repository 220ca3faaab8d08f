#include "starla/runtime.hpp"

#include "drivers/api/internals.hpp"

namespace starla {

void detail::rethrow_as_error() {
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const std::invalid_argument& error) {
    throw Error(Error::Kind::input, error.what());
  } catch (const core::NumericalError& error) {
    throw Error(Error::Kind::numerical, error.what());
  } catch (const std::bad_alloc&) {
    throw Error(Error::Kind::resources, "out of host memory");
  } catch (const std::exception& error) {
    throw Error(Error::Kind::resources, error.what());
  }
}

const std::shared_ptr<core::Runtime>& detail::Internals::of(const Runtime& runtime) {
  if (!runtime.core_) throw Error(Error::Kind::input, "this runtime has been moved from");
  return runtime.core_;
}

Runtime::Runtime(const RuntimeOptions& options) {
  if (options.cpus.value_or(0) < 0 || options.gpus.value_or(0) < 0) {
    throw Error(Error::Kind::input, "the numbers of CPUs and GPUs cannot be negative");
  }
  if (options.gpu_memory.value_or(1) <= 0 || options.host_memory.value_or(1) <= 0) {
    throw Error(Error::Kind::input, "a memory budget must be positive");
  }
  try {
    core_ = std::make_shared<core::Runtime>(core::Settings{options.cpus, options.gpus, options.gpu_memory,
                                                           options.host_memory, options.scratch, options.trace});
  } catch (...) {
    detail::rethrow_as_error();
  }
}

int Runtime::rank() const { return detail::Internals::of(*this)->ranks().rank(); }
int Runtime::ranks() const { return detail::Internals::of(*this)->ranks().count(); }

}  // namespace starla

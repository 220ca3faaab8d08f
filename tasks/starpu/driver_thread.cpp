#include "tasks/starpu/driver_thread.hpp"

#include <starpu.h>

#include <future>

#include "tasks/system/environment.hpp"

namespace starla::core {

DriverThread::DriverThread(int device, Gate& gate) {
  Environment environment;
  environment.set("STARPU_ENABLE_CUDA_GPU_GPU_DIRECT", "0");  // StarPU would make a context on every peer
  std::promise<void> started;
  const std::future<void> has_started = started.get_future();
  thread_ = std::jthread([device, &gate, started = std::move(started)](const std::stop_token& stop) mutable {
    starpu_driver driver{};
    driver.type = STARPU_CUDA_WORKER;
    driver.id.cuda_id = device;
    starpu_driver_init(&driver);
    started.set_value();
    while (!stop.stop_requested()) {
      gate.wait_until_open();
      starpu_driver_run_once(&driver);
    }
    starpu_driver_deinit(&driver);
  });
  has_started.wait();
}

}  // namespace starla::core

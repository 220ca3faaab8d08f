#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace starla {

namespace core {
class Runtime;
}
namespace detail {
struct Internals;
}

/// What is left unset comes from its STARPU_* variable, and otherwise takes the whole machine.
struct RuntimeOptions {
  std::optional<int> cpus = {};
  std::optional<int> gpus = {};
  std::optional<std::int64_t> gpu_memory = {};   ///< bytes of each GPU, for data and workspaces
  std::optional<std::int64_t> host_memory = {};  ///< bytes of each rank
  std::string scratch = {};                      ///< a folder for what exceeds host_memory
  std::string trace = {};                        ///< a folder for the trace, written when the runtime ends
};

/// Starts the workers. They sleep between calls, and end with the last Runtime or Matrix that uses
/// them. A process has one set at a time. Under MPI, every rank makes the same calls.
class Runtime {
 public:
  explicit Runtime(const RuntimeOptions& options = {});

  int rank() const;
  int ranks() const;

 private:
  friend detail::Internals;
  std::shared_ptr<core::Runtime> core_;
};

}  // namespace starla

// What stands behind the public classes. Not installed.
#pragma once

#include <stdexcept>

#include "drivers/io/source.hpp"
#include "starla/error.hpp"
#include "starla/matrix.hpp"
#include "tasks/room.hpp"
#include "tasks/runtime.hpp"

namespace starla {

struct Matrix::Data {
  Data(std::shared_ptr<core::Runtime> owner, io::AnyMatrix matrix, std::string input)
      : runtime(std::move(owner)), tiles(std::move(matrix)), name(std::move(input)) {}
  Data(const Data&) = delete;
  Data& operator=(const Data&) = delete;
  ~Data();

  std::shared_ptr<core::Runtime> runtime;
  io::AnyMatrix tiles;
  std::string name;  ///< for messages
};

namespace detail {

struct Internals {
  static const std::shared_ptr<core::Runtime>& of(const Runtime& runtime);
  static Matrix::Data& of(const Matrix& matrix);
  /// Fills a new matrix from a source that is open already, unless the job with this footprint cannot run on it.
  using Footprint = core::FootprintOf (*)(core::Shape, core::Index element_bytes);
  static Matrix load(const Runtime& runtime, const io::Source& source, const MatrixOptions& options,
                     Footprint footprint = core::three_tiles);
};

/// Throws the exception in flight as an Error.
[[noreturn]] void rethrow_as_error();

/// Every public function does its work through this: the workers are awake, and failures become Errors.
/// The runtime is held by value, since the work may destroy the last matrix that uses it.
template <class F> auto call(std::shared_ptr<core::Runtime> runtime, F&& work) {  // NOLINT(performance-*)
  try {
    const core::Runtime::Awake awake(*runtime);
    return work();
  } catch (...) {
    rethrow_as_error();
  }
}

/// Opens an input, with the same outcome on every rank.
std::unique_ptr<io::Source> open(const Runtime& runtime, const std::string& input, std::uint64_t seed);

}  // namespace detail
}  // namespace starla

// What the routines of the C API share: the runtime, the way from arrays to matrices and back, and the way from
// exceptions to statuses.
#pragma once

#include <functional>

#include "starla/matrix.hpp"
#include "starla/starla.h"

namespace starla::c_api {

/// Throws an input Error with this message unless the condition holds.
void demand(bool condition, const std::string& message);

/// The caller's array for a result.
class Output {
 public:
  /// Throws unless the array has this shape, and the precision of the first input. An optional one may be left out.
  Output(const char* name, const starla_array* array, const Matrix& first, std::int64_t rows, std::int64_t cols,
         bool is_optional = false);

  bool is_wanted() const { return array_ != nullptr; }
  void write(const Matrix& result) const;

 private:
  const char* name_;
  const starla_array* array_;
};

struct Session {
  /// An array on the host or on a GPU is read only when a function uses the matrix.
  Matrix input(const char* name, const starla_array* array) const;
  /// Throws if the check has failed. Otherwise it keeps the report and its warnings for the calling thread.
  void accept(const Report& report) const;
  /// Does that, and writes the matrix.
  void deliver(const MatrixResult& result, const Output& output) const;

  Runtime runtime;
  std::optional<std::int64_t> tile;
  Options options;
};

bool is_given(const starla_array* array);

/// Runs a routine. It fails on all ranks if it fails on one, or if their `arguments` differ.
starla_status serve(const char* routine, std::initializer_list<double> arguments,
                    const std::function<void(const Session&)>& body) noexcept;

}  // namespace starla::c_api

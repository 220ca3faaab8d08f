// The runtime, and the matrices and operators that Python holds.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <functional>
#include <variant>

#include "starla/starla.hpp"

namespace starla::python {

namespace nb = nanobind;

/// Work that is over in milliseconds needs no Ctrl-C, and waking another thread would double its time.
enum class Length { any, brief };

/// Of a direct method. A GPU does far more in that time, unless it is given small tiles.
inline Length length_for(std::int64_t rows, std::int64_t cols, bool is_left_to_gpu = false) {
  return std::max(rows, cols) <= (is_left_to_gpu ? 4096 : 128) ? Length::brief : Length::any;
}

/// Runs `work` without the GIL, and on another thread unless it is brief. It runs beside the work of other callers,
/// except under MPI.
void run(const std::function<void()>& work, Length length = Length::any);

template <class F> auto compute(F work, Length length = Length::any) {
  std::optional<decltype(work())> result;
  run([&] { result.emplace(work()); }, length);
  return std::move(*result);
}

/// Ends the runtime and frees all that is held. The next runtime gets `options`, if they are given.
void close(const std::optional<RuntimeOptions>& options);
/// The same, after stopping the calls of other threads for good.
void close_at_exit();
bool is_running();

/// Starts it if need be. Only `work` may call this.
const Runtime& runtime();

/// Calls Python from a task, with the GIL. What that raises comes out of run().
void call_back(const std::function<void()>& work);

/// Python's claim on a value. Only `work` may make one or look inside, and any thread may drop it during a call.
class Held {
 public:
  using Value = std::variant<Matrix, Operator>;

  /// By default the length is that of a matrix on the host, and any for an operator.
  Held(Value value, std::optional<Length> length = {});
  Held(Held&& other) noexcept;
  Held& operator=(Held&&) = delete;
  ~Held();

  /// Keeps the array of a borrowed matrix alive.
  void keep(nb::ndarray<nb::ro> array) { array_ = std::move(array); }
  /// The matrix can be taken once, so that its memory is free as soon as the work is done.
  Matrix take() const;
  const Operator& op() const { return std::get<Operator>(value()); }

  std::pair<std::int64_t, std::int64_t> shape() const { return shape_; }
  Precision precision() const { return precision_; }
  bool is_matrix() const { return is_matrix_; }
  bool is_hermitian() const {
    return compute([&] { return op().is_hermitian(); }, Length::brief);
  }
  /// Of a direct method on it.
  Length length() const { return length_; }

 private:
  Value& value() const;

  mutable std::uint64_t key_ = 0;
  nb::ndarray<nb::ro> array_;
  std::pair<std::int64_t, std::int64_t> shape_;
  Precision precision_ = Precision::f64;
  bool is_matrix_ = false;
  Length length_ = Length::any;
};

}  // namespace starla::python

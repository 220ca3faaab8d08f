#pragma once

#include <memory>
#include <optional>

#include "graphs/vectors.hpp"
#include "tasks/room.hpp"

namespace starla::core {

/// y := β·y + α·op(A)·x. With β = 0, y is not read.
struct Action {
  Op op = Op::none;
  Complex<double> alpha = 1, beta = 0;
  Math math = Math::strict;

  Blend blend() const { return {alpha, beta}; }
};

struct Interval {
  double low = 0, high = 0;
};

/// A matrix known by what it does to vectors. It never changes.
template <class T> class Operator {
 public:
  using Element = T;
  struct Traits {
    Shape shape;
    Index block_rows = 0;  ///< of the vectors that it takes without a copy; 0 for any
    bool hermitian = false;
  };

  explicit Operator(Traits traits) : traits_(traits) {}
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  const Traits& traits() const { return traits_; }
  Shape shape() const { return traits_.shape; }
  Index rows() const { return shape().rows; }
  Index cols() const { return shape().cols; }
  bool is_hermitian() const { return traits_.hermitian; }

  /// Submits the tasks of an action, with A − shift·I for A. x and y share no tile.
  void apply(Action action, const Vectors<T>& x, const Vectors<T>& y, double shift = 0) const;

  /// Holds all eigenvalues. Only a Hermitian operator whose products are cheap gives one.
  virtual std::optional<Interval> spectrum() const { return std::nullopt; }
  /// Appends the tiles that its products read.
  virtual void list_tiles(std::vector<Handle*>& /*tiles*/) const {}

 protected:
  /// For x and y that are not empty and have this operator's blocks.
  virtual void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const = 0;
  virtual void multiply_shifted(const Action& action, double shift, const Vectors<T>& x, const Vectors<T>& y) const;

 private:
  Traits traits_;
};

template <class T> using OperatorPtr = std::shared_ptr<const Operator<T>>;

/// Rows for the blocks of `columns` vectors beside A: its own, unless those would not fit the budgets.
template <class T> Index block_rows_for(const Operator<T>& a, Index columns);

/// ‖A·z‖/‖z‖ for a random z, which it waits for. It throws if the product is not finite.
template <class T> long double typical_gain(const Operator<T>& a, std::uint64_t seed);

}  // namespace starla::core

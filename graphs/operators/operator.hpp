#pragma once

#include <any>

#include "graphs/base/equilibration.hpp"
#include "graphs/operators/rules.hpp"
#include "tasks/room.hpp"

namespace starla::core {

/// y := β·y + α·op(A)·x. With β = 0, y is not read.
struct Action {
  Op op = Op::none;
  Complex<double> alpha = 1, beta = 0;

  Blend blend() const { return {alpha, beta}; }
  /// For a step on the way, which overwrites its target.
  Action step() const { return {.op = op}; }
};

struct Interval {
  double low = 0, high = 0;
};

/// What is known of an operator. Each implies those before it.
enum class Kind { general, hermitian, semidefinite, definite };

/// A matrix known by what it does to vectors. Only one that rests on a user's function can change, between calls.
///
/// Its rules are shortcuts that its structure allows. One that gives nothing leaves the job to a general method.
template <class T> class Operator {
 public:
  using Element = T;
  using Parts = std::vector<OperatorPtr<T>>;
  struct Traits {
    const char* name;
    Shape shape;
    Index block_rows = 0;  ///< of the vectors that it takes without a copy; 0 for any
    Kind kind = Kind::general;
    bool is_diagonal = false;  ///< and square, with a rule for its diagonal
    bool has_entries = false;  ///< write_columns costs no more than its entries
    bool may_change = false;   ///< between calls; it holds if it does for any part
  };

  explicit Operator(Traits traits, Parts parts = {});
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  const Traits& traits() const { return traits_; }
  const Parts& parts() const { return parts_; }
  Shape shape() const { return traits_.shape; }
  Index rows() const { return shape().rows; }
  Index cols() const { return shape().cols; }
  Kind kind() const { return traits_.kind; }
  bool is_square() const { return rows() == cols(); }
  bool is_hermitian() const { return kind() >= Kind::hermitian; }
  /// Itself and its parts, each counted as often as a product meets it.
  Index uses() const { return uses_; }
  /// Of the vectors that a product passes through.
  Index longest_side() const { return longest_side_; }
  /// Of the entries (i, i + offset).
  Index diagonal_length(Index offset) const;

  /// Submits the tasks of an action, with A − shift·I for A. x and y share no tile.
  void apply(Action action, const Vectors<T>& x, const Vectors<T>& y, double shift = 0) const;
  /// y := the columns of op(A) from `first` on.
  virtual void write_columns(Op op, Index first, const Vectors<T>& y) const;
  /// Appends the tiles that its products read.
  virtual void list_tiles(std::vector<Handle*>& tiles) const;
  /// Tells of approximations that its products have made.
  virtual void list_warnings(std::vector<std::string>& warnings) const;
  /// Tells how the matrix functions in it have been applied.
  virtual void describe_functions(FunctionLog& log) const;
  /// The time of a product with one of many vectors, as the flops of a GEMM that takes as long. By default a leaf costs
  /// as much as a dense matrix, and any other operator as much as its parts.
  virtual double product_cost() const;
  /// Drops the factors and forms that it has kept, if it may have changed since they were made.
  void refresh() const;
  /// Where a solver may keep its factor.
  std::shared_ptr<std::any>& factor_slot() const { return factor_slot_; }

  // The rules.
  /// `factorise` is the general method, for its parts.
  virtual std::optional<Factor<T>> factor(const Request& /*request*/, Factoriser<T> /*factorise*/) const {
    return std::nullopt;
  }
  /// For an offset at which there are entries.
  virtual std::optional<Numbers> diagonal(Index /*offset*/) const { return std::nullopt; }
  virtual std::optional<Number> trace() const;
  virtual std::optional<Eigensystem<T>> eigensystem() const { return std::nullopt; }
  virtual std::optional<LowRank<T>> low_rank() const { return std::nullopt; }
  virtual std::optional<Spread> spread() const { return std::nullopt; }
  /// The c of c·I.
  virtual std::optional<Number> scalar() const { return std::nullopt; }
  /// Null where a wrapper serves as well.
  virtual OperatorPtr<T> own_adjoint() const { return nullptr; }
  /// Adds `weight` times itself, for a preconditioner. By default that is its diagonal.
  virtual void approximate(double weight, Approximation<T>& sum) const;
  /// Holds all eigenvalues. Only a Hermitian operator whose products are cheap gives one.
  virtual std::optional<Interval> spectrum() const { return std::nullopt; }

 protected:
  /// Drops what it has computed from its parts.
  virtual void forget() const {}
  /// For x and y that are not empty and have this operator's blocks.
  virtual void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const = 0;
  virtual void multiply_shifted(const Action& action, double shift, const Vectors<T>& x, const Vectors<T>& y) const;

 private:
  Traits traits_;
  Parts parts_;
  int depth_ = 0;
  Index uses_ = 1, longest_side_;
  mutable std::shared_ptr<std::any> factor_slot_;
};

/// The cost of one entry in a pass that is bound by memory, in the units of Operator::product_cost.
constexpr double entry_cost = 50;

template <class Traits> Traits renamed(Traits traits, const char* name) {
  traits.name = name;
  return traits;
}

/// Rows for the blocks of `columns` vectors beside A: its own, unless those would not fit the budgets.
template <class T> Index block_rows_for(const Operator<T>& a, Index columns);

/// How many vectors, up to `most`, to give A at a time, so that they take at most `bytes` and suit the budgets.
template <class T> Index strip_width(const Operator<T>& a, Index most, Index bytes = Index{128} << 20);

/// op(A)·x in new vectors with the blocks of x.
template <class T> Vectors<T> times(const Operator<T>& a, const Vectors<T>& x, Action action = {}) {
  Vectors<T> y({a.shape().under(action.op).rows, x.cols()}, x.block_rows());
  a.apply(action, x, y);
  return y;
}

/// Shared parts could make the cost of a product exponential in their number, so this limits `uses`.
void require_few_parts(Index count);

/// Throws unless a product with A is finite.
void require_finite_product(const Norms& entries);

/// A·x, also for a real A and a complex x. It waits.
template <class T> Numbers times(const Operator<T>& a, const Numbers& x);

/// ‖A·z‖/‖z‖ for a random z, which it waits for. It throws if the product is not finite.
template <class T> long double typical_gain(const Operator<T>& a, std::uint64_t seed);

/// The squared lengths of the rows of a square α·op(A), within a small factor, from a few products. It waits.
template <class T> Numbers rough_row_squares(const Operator<T>& a, Action action, std::uint64_t seed);

/// Whether A is known to be Hermitian, or is so on a few random vectors. It waits.
template <class T> bool acts_nearly_hermitian(const Operator<T>& a, std::uint64_t seed);
/// The same, also with its rows and columns at one scale, so that no large entry can hide a difference.
template <class T> bool acts_hermitian(const Operator<T>& a, std::uint64_t seed);

/// Throws unless every rank has room for so many Numbers.
void require_room_for_numbers(Index count, const char* purpose);

}  // namespace starla::core

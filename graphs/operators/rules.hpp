// What the rules of an operator take and give.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "graphs/base/conditioning.hpp"
#include "graphs/base/vectors.hpp"
#include "graphs/factors/accuracy.hpp"

namespace starla::core {

template <class T> class Operator;
template <class T> using OperatorPtr = std::shared_ptr<const Operator<T>>;

/// What was done on the way to a result.
struct SolveLog {
  std::vector<std::string> methods, warnings;  ///< each once, in the order of their first use
  Index iterations = 0;
  Index estimates = 0;  ///< so far; each gets a seed of its own
  Index deferred = 0;   ///< factors so far that do their work only when they are used
  bool is_iterative = false;
  std::string failure;  ///< why an iteration stopped short, if one did

  static void note(std::vector<std::string>& list, const std::string& entry) {
    if (std::find(list.begin(), list.end(), entry) == list.end()) list.push_back(entry);
  }
};

struct FunctionLog {
  std::vector<std::string> methods;
  std::optional<double> error;  ///< the largest estimate of a Krylov method, over the norm of its result
};

enum class Solver { automatic, cholesky, lu, qr, cg, gmres, slq };

template <class T> constexpr double default_tolerance = sizeof(Real<T>) == 8 ? 1e-8 : 1e-4;
constexpr double default_estimate_tolerance = 1e-2;

struct Request {
  Solver solver = Solver::automatic;
  double tolerance = 0;  ///< of residuals; 0 asks for the accuracy of a direct method, also in a determinant
  double estimate_tolerance = default_estimate_tolerance;  ///< of a stochastic log-determinant
  std::optional<Index> max_iterations = {};
  std::uint64_t seed = 0;
  std::shared_ptr<SolveLog> log = std::make_shared<SolveLog>();
  bool wants_determinant = false;

  void note(const std::string& method) const { SolveLog::note(log->methods, method); }
  void warn(const std::string& warning) const { SolveLog::note(log->warnings, warning); }
};

struct Indefinite : NumericalError {
  explicit Indefinite(const std::string& evidence)
      : NumericalError("the matrix is not positive definite: " + evidence) {}
};

struct LogDeterminant {
  double value = 0;  ///< of the magnitude
  Number sign = 1;   ///< 0 where it is not known
  double standard_error = 0;

  static LogDeterminant of(Number x) { return {std::log(std::abs(x)), x / std::abs(x)}; }
  static LogDeterminant of(const Numbers& factors);
  /// Of the product of two determinants, and of a power of one.
  LogDeterminant& operator*=(const LogDeterminant& other);
  LogDeterminant power(Index exponent) const;
  LogDeterminant conjugated() const { return {value, std::conj(sign), standard_error}; }
};

/// What solves with an operator. For a tall one, `inverse` gives least squares and there is no determinant.
template <class T> struct Factor {
  OperatorPtr<T> inverse;
  std::function<LogDeterminant()> logdet;
  /// Of the last product with `inverse`. Only an iteration on the operator itself has judged that already.
  std::function<std::optional<Accuracy>()> last_accuracy = [] { return std::nullopt; };
};

template <class T> using Factoriser = Factor<T> (*)(const OperatorPtr<T>&, const Request&);

/// The inverses of several operators, and the product of their determinants.
template <class T>
auto factorise_each(const std::vector<OperatorPtr<T>>& parts, const Request& request, Factoriser<T> factorise) {
  std::vector<OperatorPtr<T>> inverses;
  std::vector<std::function<LogDeterminant()>> determinants;
  for (const OperatorPtr<T>& part : parts) {
    const Factor<T> factor = factorise(part, request);
    inverses.push_back(factor.inverse);
    determinants.push_back(factor.logdet);
  }
  return std::pair(inverses, [determinants] {
    LogDeterminant product;
    for (const auto& logdet : determinants) product *= logdet();
    return product;
  });
}

/// All eigenvalues, in any order.
template <class T> struct Eigensystem {
  Numbers values;
  std::function<Numbers(Index)> vector;     ///< of norm 1
  std::function<OperatorPtr<T>()> basis;    ///< of all vectors, where that is unitary
  std::function<Numbers()> perturbed = {};  ///< the values after rounding errors in the entries, if it has them
};

/// Of the columns of a matrix.
struct Spread {
  Numbers means;
  long double norm = 0;  ///< of the distances from them
  bool is_estimate = false;
};

/// A = left·right, through a dimension smaller than both of A's.
template <class T> struct LowRank { OperatorPtr<T> left, right; };

/// diag(diagonal) + Σ L·Lᴴ over the roots L. It is near a positive definite operator, and easy to solve with.
template <class T> struct Approximation {
  std::vector<double> diagonal;
  std::vector<OperatorPtr<T>> roots;
};

}  // namespace starla::core

#include "graphs/operators/direct.hpp"

#include <fmt/format.h>

#include "graphs/base/norms.hpp"
#include "graphs/cholesky/cholesky.hpp"
#include "graphs/cholesky/singularity.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/operators/qr.hpp"
#include "tasks/sum.hpp"

namespace starla::core {
namespace {

/// Stands for an inverse that would have no correct digit.
template <class T> class Refusal final : public Operator<T> {
 public:
  explicit Refusal(Shape shape) : Operator<T>({"refusal", shape}) {}

 private:
  void multiply(const Action& /*action*/, const Vectors<T>& /*x*/, const Vectors<T>& /*y*/) const override {
    throw Singular(nearly_singular);
  }
};

template <class T> Factor<T> by_cholesky(const Operator<T>& a, const Request& request) {
  const Matrix<T> l = dense_form(a);
  const SymmetryNorms found = symmetry_norms_of(l);
  require_finite_product(found.entries);
  if (!a.is_hermitian() && !is_nearly_hermitian<T>(found)) {
    throw std::invalid_argument(
        fmt::format("Cholesky needs a Hermitian matrix, and the entry in row {}, column {} is {:.3g} away from that",
                    found.gaps.where.row + 1, found.gaps.where.col + 1, 2 * found.gaps.largest));
  }
  SingularityTest<T> test(l, request.seed);
  const std::vector<Tile<DiagonalStatistics>> parts = potrf(l, request.math);
  test.start(l);
  const DiagonalStatistics pivots = read_sum(parts);
  if (pivots.first_failure != DiagonalStatistics::none)
    throw Indefinite(fmt::format("pivot {} is not positive", pivots.first_failure + 1));
  request.note("cholesky");
  const OperatorPtr<T> forward = substitution(l);
  const bool is_doubtful = test.is_nearly_singular();
  if (is_doubtful) request.warn(fmt::format("the matrix may be singular: {}", nearly_singular));
  return {is_doubtful ? std::make_shared<Refusal<T>>(a.shape()) : product<T>({adjoint(forward), forward}),
          [value = 2 * pivots.log_sum] { return LogDeterminant{value}; }};
}

}  // namespace

template <class T> bool has_room_for_direct(const Operator<T>& a) {
  return volume(a.rows(), a.cols(), sizeof(T)) <=
         volume(runtime().capacity().host_memory / 3, runtime().ranks().count());
}

template <class T> Factor<T> direct_factor(const Operator<T>& a, const Request& request) {
  if (request.solver == Solver::cholesky) return by_cholesky(a, request);
  if (request.solver == Solver::automatic && acts_hermitian(a, request.seed)) {
    try {
      return by_cholesky(a, request);
    } catch (const Indefinite&) {
      return by_qr(a, request);
    } catch (const std::invalid_argument&) {
      return by_qr(a, request);
    }
  }
  return by_qr(a, request);
}

#define INSTANTIATE(T)                                   \
  template bool has_room_for_direct(const Operator<T>&); \
  template Factor<T> direct_factor(const Operator<T>&, const Request&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

#include "starla/triangular.hpp"

#include "drivers/api/driver.hpp"
#include "graphs/lu/substitutions.hpp"

namespace starla {
namespace {

using namespace detail;

/// Solves in the place of B. The entries of A outside its `part` are overwritten with zeros.
MatrixResult substitute(const char* method, const Matrix& a, core::Part part, Matrix b,
                        const core::Substitutions& steps, const Options& options) {
  require_square(a);
  require_right_side(a, b);
  Report report = drive(Operands(a, b), options, [&]<class T>(Driver& driver, T) {
    widen_16_bits(a);
    const core::Matrix<T>& factors = tiles_of<T>(a);
    if (part != core::Part::all) core::fill_triangle(factors, part);
    const long double norm = validate(a).entries.squares.root();
    naming(name_of(a), [&] { steps.require_nonsingular(factors); });
    driver.input(factors);
    const FiniteMatrix<T> x = driver.read<T>(b, core::product_tiling);
    std::optional<core::SubstitutionCheck<T>> check;
    if (options.check) check.emplace(x);
    driver.result(x, {"solution"}).method(method);
    driver.run(steps.multiply_adds(x.shape()), [&] { steps.solve(factors, x); });
    return driver.finish([&] { return check->of(steps, factors, norm, x); });
  });
  return {std::move(b), std::move(report)};
}

core::Uplo uplo_of(bool lower) { return lower ? core::Uplo::lower : core::Uplo::upper; }
core::Part part_of(bool lower) { return lower ? core::Part::lower : core::Part::upper; }
core::Op op_of(bool adjoint) { return adjoint ? core::Op::adjoint : core::Op::none; }

}  // namespace

MatrixResult solve_triangular(Matrix a, Matrix b, const TriangularOptions& triangle, const Options& options) {
  const core::Triangle only{uplo_of(triangle.lower), op_of(triangle.adjoint),
                            triangle.unit_diagonal ? core::Diag::unit : core::Diag::non_unit};
  return substitute("triangular", a, part_of(triangle.lower), std::move(b), {{only}}, options);
}

MatrixResult solve_with_cholesky(Matrix factor, bool lower, Matrix b, const Options& options) {
  const core::Triangle l{uplo_of(lower), op_of(!lower)};
  return substitute("cholesky", factor, part_of(lower), std::move(b), {{l, l.under(core::Op::adjoint)}}, options);
}

MatrixResult solve_with_lu(const Matrix& factors, const std::vector<std::int64_t>& pivots, Matrix b, bool adjoint,
                           const Options& options) {
  const core::Index order = factors.rows();
  require(std::ssize(pivots) == order, "there are {} pivots for a matrix with {} rows", pivots.size(), order);
  for (core::Index k = 0; k < order; ++k)
    require(pivots[k] >= 0 && pivots[k] < order, "pivots[{}] is {}, and the rows are 0 to {}", k, pivots[k], order - 1);
  const auto [first, second] = core::lu_triangles(op_of(adjoint));
  return substitute("lu", factors, core::Part::all, std::move(b), {{first, second}, &pivots, op_of(adjoint)}, options);
}

}  // namespace starla

#include "starla/lu.hpp"

#include "drivers/api/driver.hpp"
#include "graphs/factors/general_factor.hpp"
#include "graphs/lu/lu_check.hpp"
#include "starla/triangular.hpp"

namespace starla {

using namespace detail;

Lu::Lu(Matrix a, const Options& options, const LuOptions& lu) : factors_(std::move(a)), options_(options) {
  require_square(factors_);
  report_ = drive(Operands(factors_, core::Workload::lu), options, [&]<class T>(Driver& driver, T) {
    const FiniteMatrix<T> matrix = driver.read<T>(factors_, core::lu_tiling);
    // Callers compare the pivots with LAPACK's, so rows that are only somewhat uneven stay as they are.
    core::GeneralFactor<T> factor(matrix,
                                  {.method = core::DenseMethod::lu,
                                   .seed = options.seed,
                                   .tolerated_ratio = lu.equilibrates_rows ? core::ratio_for_lapack_pivots : INFINITY,
                                   .may_wait = true,
                                   .is_result = true});
    driver.output(factor.packed()).method("lu");
    driver.run(core::volume(matrix.rows(), matrix.rows(), matrix.rows()) / 3, [&] {
      factor.start();
      factor.settle();
      driver.warn(factor.warnings());
      rcond_ = factor.lu().quality().rcond;
      std::tie(logdet_, sign_) = factor.determinant();
      pivots_ = factor.lu().pivots();
      Internals::of(factors_).tiles = std::move(factor.lu()).unscaled();
    });
    const core::Matrix<T>& packed = tiles_of<T>(factors_);
    require_no_overflow(core::norms_of(packed), "LU factorisation", factors_.precision());
    return driver.finish([&] { return core::lu_ratio(matrix, matrix.norm, packed, pivots_, options.seed); });
  });
}

MatrixResult Lu::solve(Matrix b, bool adjoint) const {
  return solve_with_lu(factors_, pivots_, std::move(b), adjoint, options_);
}

}  // namespace starla

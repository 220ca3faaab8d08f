// Krylov methods for square operators.
#pragma once

#include "starla/operator.hpp"

namespace starla {

/// A·Q(:, 1…m) = Q·H after m steps.
struct ArnoldiDecomposition {
  Matrix q;  ///< m + 1 orthonormal columns; when m is the order of A, the last is zero
  Matrix h;  ///< upper Hessenberg, (m + 1) × m
  std::vector<std::complex<double>> ritz_values;  ///< by descending magnitude
  /// Steps, from 1, that ended in an invariant subspace. H has a zero there, and Q goes on with a random vector.
  std::vector<std::int64_t> breakdowns;
  std::optional<double> orthogonality;  ///< ‖I − QᴴQ‖ in the Frobenius norm, with Options::check
  Report report;
};

/// From a random vector, or from the one column of `start`.
ArnoldiDecomposition arnoldi(const Operator& a, std::int64_t steps, const Options& options = {});
ArnoldiDecomposition arnoldi(const Operator& a, const Matrix& start, std::int64_t steps, const Options& options = {});

enum class Which { largest_magnitude, smallest_magnitude, largest_real, smallest_real };

/// `automatic` takes the rules of the operator's structure, and otherwise Lanczos for a Hermitian operator. For
/// the smallest values it shifts and inverts, where a factor is cheap.
enum class EigMethod { automatic, arnoldi, lanczos, lobpcg };

/// Of LOBPCG, for the smallest eigenvalues. `multilevel` needs a real sparse matrix, and suits Laplacians.
enum class Preconditioner { automatic, none, jacobi, polynomial, multilevel };

struct EigOptions {
  std::optional<std::int64_t> count = {};  ///< by default 6, or all of fewer
  Which which = Which::largest_magnitude;
  EigMethod method = EigMethod::automatic;
  std::optional<double> tolerance = {};  ///< of a residual over its |λ|; by default 1e-8 in FP64 and 1e-4 in FP32
  std::int64_t max_restarts = 1000;      ///< or steps of LOBPCG
  bool vectors = false;
  Preconditioner preconditioner = Preconditioner::automatic;
  /// Iterate on (A − shift·M)⁻¹·M. `which` then judges 1/(λ − shift), so by default the nearest values come first.
  std::optional<std::complex<double>> shift = {};
  /// The M of A·x = λ·M·x, Hermitian and positive definite. The vectors then have xᴴ·M·x = 1.
  std::optional<Operator> mass = {};
};

/// The best first, and each as often as it is repeated. Of a complex pair, the positive imaginary part comes first.
struct Eigenpairs {
  std::vector<std::complex<double>> values;
  std::vector<double> residuals;     ///< ‖A·x − λ·M·x‖ for the vector x, computed from A
  std::vector<bool> pair_converged;  ///< whether each residual meets the tolerance
  bool converged = false;            ///< whether all do, and the search for better values has ended
  std::optional<Matrix> vectors;     ///< on request; real if A and all the values are
  std::int64_t products = 0;
  std::int64_t restarts = 0;
  std::int64_t filter_degree = 1;  ///< of the polynomial in A that was iterated on
  Report report;
};

/// By Krylov-Schur or LOBPCG. It does not throw when it runs out of restarts, but returns the best values so far.
Eigenpairs eig(const Operator& a, const EigOptions& eig = {}, const Options& options = {});

}  // namespace starla

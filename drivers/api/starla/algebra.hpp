// Operators made of other operators, in the precision that holds them all. Nothing is formed: the result keeps its
// parts, and solves, determinants, traces, diagonals and eigenvalues use them where a rule applies. Operators nest at
// most 256 deep, and have at most 250,000 parts, each counted as often as it is used.
#pragma once

#include "starla/operator.hpp"

namespace starla {

/// The same operator, in the narrowest precision that holds its own and this one.
Operator promoted(const Operator& a, Precision precision);

Operator operator+(const Operator& a, const Operator& b);
Operator operator-(const Operator& a, const Operator& b);
Operator operator*(const Operator& a, const Operator& b);
Operator operator*(std::complex<double> weight, const Operator& a);
Operator operator-(const Operator& a);

Operator adjoint(const Operator& a);
Operator transpose(const Operator& a);
/// It factors A when it is first used, and keeps the factor.
Operator inv(const Operator& a);
Operator kron(const Operator& a, const Operator& b);
/// A ⊗ I + I ⊗ B.
Operator kronsum(const Operator& a, const Operator& b);
Operator blockdiag(const std::vector<Operator>& blocks);
/// The entrywise product. A product with it computes all entries of both, a strip at a time.
Operator hadamard(const Operator& a, const Operator& b);
/// Side by side, and one under the other.
Operator hstack(const std::vector<Operator>& blocks);
Operator vstack(const std::vector<Operator>& blocks);
/// The rows × cols block whose first entry is (first_row, first_col), counted from 0.
Operator slice(const Operator& a, std::int64_t first_row, std::int64_t first_col, std::int64_t rows, std::int64_t cols);
/// A triangle of a square operator, with its diagonal. These two form it.
Operator tril(const Operator& a);
Operator triu(const Operator& a);

}  // namespace starla

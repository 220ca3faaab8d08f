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
/// It factors A when it is first used, and keeps the factor.
Operator inv(const Operator& a);
Operator kron(const Operator& a, const Operator& b);
/// A ⊗ I + I ⊗ B.
Operator kronsum(const Operator& a, const Operator& b);
Operator blockdiag(const std::vector<Operator>& blocks);
/// A triangle of a square operator, with its diagonal. These two form it.
Operator tril(const Operator& a);
Operator triu(const Operator& a);

}  // namespace starla

// Operators made of other operators, of one precision. Nothing is formed: the result keeps its parts, and solves,
// determinants, traces, diagonals and eigenvalues use them where a rule applies. Operators nest at most 256 deep.
#pragma once

#include "starla/operator.hpp"

namespace starla {

Operator operator+(const Operator& a, const Operator& b);
Operator operator-(const Operator& a, const Operator& b);
Operator operator*(const Operator& a, const Operator& b);
/// The weight is real for a real operator.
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

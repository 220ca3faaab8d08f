#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// By the operator's rules, unless the request names a solver. Otherwise directly where that is affordable, and beyond
/// that by iteration. It throws Singular, which for a tall operator means dependent columns.
template <class T> Factor<T> factorise(const OperatorPtr<T>& a, const Request& request);

/// The inverses of several operators, and the product of their determinants.
template <class T> auto factorise_each(const std::vector<OperatorPtr<T>>& parts, const Request& request) {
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

}  // namespace starla::core

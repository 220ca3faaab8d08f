#pragma once

#include "graphs/operators/csr.hpp"
#include "graphs/operators/operator.hpp"

namespace starla::core {

/// Without `block_rows`, it takes blocks that suit the machine.
template <class T> OperatorPtr<T> sparse_operator(Csr<T> a, bool hermitian, std::optional<Index> block_rows);

/// Null unless sparse_operator has made A.
template <class T> const Csr<T>* sparse_entries(const Operator<T>& a);

}  // namespace starla::core

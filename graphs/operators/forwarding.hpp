#pragma once

#include "graphs/operators/operator.hpp"

namespace starla::core {

/// An operator with the products and entries of another, and rules of its own on top.
template <class T> class ForwardingOperator : public Operator<T> {
 public:
  ForwardingOperator(const char* name, const OperatorPtr<T>& inner)
      : Operator<T>(renamed(inner->traits(), name), {inner}) {}

  void write_columns(Op op, Index first, const Vectors<T>& y) const override { inner()->write_columns(op, first, y); }
  std::optional<Numbers> diagonal(Index offset) const override { return inner()->diagonal(offset); }
  std::optional<Number> trace() const override { return inner()->trace(); }

 protected:
  const OperatorPtr<T>& inner() const { return this->parts().front(); }

 private:
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    inner()->apply(action, x, y);
  }
};

}  // namespace starla::core

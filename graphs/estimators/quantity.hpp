#pragma once

#include "graphs/estimators/sketch.hpp"

namespace starla::core {

/// How the trace, or the diagonal, is estimated from probes.
template <class T> class Quantity {
 public:
  virtual ~Quantity() = default;

  /// Of the Z in its sketch.
  virtual Op sketch_op() const = 0;
  /// Adds the samples of probes z with the products y.
  virtual void add(const Vectors<T>& z, const Vectors<T>& y) = 0;
  /// Draws z, forms y, and adds their samples.
  virtual void probe(Prober<T>& prober, const Vectors<T>& z, const Vectors<T>& y) = 0;
  /// Forgets the samples. From now on the part of A along the sketch is exact, and probes see only the rest.
  virtual void deflate(const Sketch<T>& sketch) = 0;
  virtual Index samples() const = 0;
  virtual Estimate read() const = 0;
  /// The estimate in which each probe of the sketch is deflated by all others.
  virtual Estimate exchange(const Sketch<T>& sketch) const = 0;
};

template <class T> std::unique_ptr<Quantity<T>> trace_quantity();
template <class T> std::unique_ptr<Quantity<T>> diagonal_quantity();

}  // namespace starla::core

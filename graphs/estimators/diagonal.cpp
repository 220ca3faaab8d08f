#include "graphs/base/orthonormal.hpp"
#include "graphs/base/row_moments.hpp"
#include "graphs/base/tally.hpp"
#include "graphs/estimators/quantity.hpp"

namespace starla::core {
namespace {

template <class T> Estimate estimate_of(const RowMoments<T>& moments, const Numbers& known) {
  Estimate estimate;
  for (const auto& row : moments.read()) {
    estimate.values.push_back(as_number(row.mean) + (known.empty() ? 0 : known[estimate.values.size()]));
    estimate.errors.push_back(Tally::standard_error_of(row.squares, moments.count()));
  }
  return estimate;
}

/// A is split into Q·Qᴴ·A = Q·Zᴴ and the rest.
template <class T> class DiagonalEntries final : public Quantity<T> {
 public:
  Op sketch_op() const override { return Op::adjoint; }
  Index samples() const override { return moments_.count(); }
  void add(const Vectors<T>& z, const Vectors<T>& y) override { moments_.add(y, z); }
  void probe(Prober<T>& prober, const Vectors<T>& z, const Vectors<T>& y) override {
    prober.draw(z);
    prober.multiply(Op::none, z, y);
    project_out(q_, y);
    add(z, y);
  }
  void deflate(const Sketch<T>& sketch) override {
    q_ = sketch.q;
    known_ = row_dots(sketch.q, sketch.z);
    moments_ = {};
  }
  Estimate read() const override { return estimate_of(moments_, known_); }

  /// XDiag. Sample i adds Q·sᵢ times the conjugate of ωᵢ·conj(sᵢᴴ·rᵢ) − Z·sᵢ to the diagonal of Q·Zᴴ.
  Estimate exchange(const Sketch<T>& sketch) const override {
    const Numbers known = row_dots(sketch.q, sketch.z);
    if (sketch.q.cols() == sketch.q.rows()) return {known, std::vector<double>(known.size())};
    const HostMatrix<Wide<T>> r = gram(sketch.q, sketch.y);
    const HostMatrix<Wide<T>> s = Sketch<T>::leave_one_out(r);
    Numbers weights(s.cols());
    for_each_entry(Cpu{}, s.shape(), [&](Index i, Index j) { weights[j] += as_number(s(i, j) * conj(r(i, j))); });
    const Vectors<T> left = sketch.q.another();
    const Vectors<T> right = sketch.q.another();
    multiply({}, sketch.q, s, left);
    scale_columns({}, sketch.omega, weights, right);
    multiply({-1, 1}, sketch.z, s, right);
    RowMoments<T> moments;
    moments.add(left, right);
    return estimate_of(moments, known);
  }

 private:
  Vectors<T> q_;
  Numbers known_;
  RowMoments<T> moments_;
};

}  // namespace

template <class T> std::unique_ptr<Quantity<T>> diagonal_quantity() { return std::make_unique<DiagonalEntries<T>>(); }

#define INSTANTIATE(T) template std::unique_ptr<Quantity<T>> diagonal_quantity();
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

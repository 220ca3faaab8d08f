#include "graphs/base/orthonormal.hpp"
#include "graphs/base/tally.hpp"
#include "graphs/estimators/quantity.hpp"

namespace starla::core {
namespace {

template <class W> Number trace_of(const HostMatrix<W>& a) {
  Number sum;
  for (Index k = 0; k < a.rows(); ++k) sum += as_number(a(k, k));
  return sum;
}

/// XTrace's samples, less tr(Qᴴ·A·Q), from small matrices. Probe i is Q·wᵢ plus a part uᵢ outside Q.
template <class T> class Exchange {
 public:
  using Small = HostMatrix<Wide<T>>;

  Exchange(const Sketch<T>& sketch, const Small& h) {
    const Small w = gram(sketch.q, sketch.omega);
    const Small r = gram(sketch.q, sketch.y);
    const Small outside = gram(sketch.omega, sketch.z) - w.adjoint() * h;  // uᵢᴴ·A·Q
    const Small s = Sketch<T>::leave_one_out(r);
    const Small sh = s.adjoint();
    ss_ = sh * s;
    shs_ = sh * h * s;
    sw_ = sh * w;
    uw_ = outside * w;
    us_ = outside * s;
    su_ = sh * (r - h * w);
  }

  /// Of probe i, deflated by all others.
  Number sample(Index i) const { return sample(i, i, 0, 1); }

  /// Samples are correlated, since each probe deflates the others. This is the mean product of what leaving out
  /// a second probe changes in either, which has their covariance for its expectation.
  double covariance() const {
    const Index m = ss_.rows();
    double sum = 0;
    for_each_entry(Cpu{}, {m, m}, [&](Index i, Index j) {
      const Number overlap = as_number(ss_(i, j));
      if (i == j || 1 - std::norm(overlap) < 1e-8) return;
      const double weight = 1 / (1 - std::norm(overlap));
      sum += std::real((sample(i) - sample(i, j, overlap, weight)) *
                       std::conj(sample(j) - sample(j, i, std::conj(overlap), weight)));
    });
    return sum / static_cast<double>(m * (m - 1));
  }

 private:
  /// Of probe i without the probes i and j, whose columns of S have the Gram matrix [1, overlap; conj, 1].
  Number sample(Index i, Index j, Number overlap, double weight) const {
    const Index pair[] = {i, j};
    const Number inverse[2][2] = {{weight, -overlap * weight}, {-std::conj(overlap) * weight, i == j ? 0 : weight}};
    Number along[2];
    for (int k = 0; k < 2; ++k) along[k] = inverse[k][0] * as_number(sw_(i, i)) + inverse[k][1] * as_number(sw_(j, i));
    Number value = -as_number(uw_(i, i));
    for (int k = 0; k < 2; ++k) {
      value += as_number(us_(i, pair[k])) * along[k] + std::conj(along[k]) * as_number(su_(pair[k], i));
      for (int l = 0; l < 2; ++l)
        value += (std::conj(along[k]) * along[l] - inverse[l][k]) * as_number(shs_(pair[k], pair[l]));
    }
    return value;
  }

  Small ss_, shs_, sw_, uw_, us_, su_;
};

template <class T> class Trace final : public Quantity<T> {
 public:
  Op sketch_op() const override { return Op::none; }
  Index samples() const override { return tally_.count(); }
  void add(const Vectors<T>& z, const Vectors<T>& y) override { tally_.add(column_dots(z, y)); }
  void probe(Prober<T>& prober, const Vectors<T>& z, const Vectors<T>& y) override {
    prober.draw(z);
    project_out(q_, z);
    prober.multiply(Op::none, z, y);
    add(z, y);
  }
  void deflate(const Sketch<T>& sketch) override {
    q_ = sketch.q;
    known_ = trace_of(gram(sketch.q, sketch.z));
    tally_ = {};
  }
  Estimate read() const override { return {{known_ + tally_.mean()}, {tally_.standard_error()}}; }

  Estimate exchange(const Sketch<T>& sketch) const override {
    const HostMatrix<Wide<T>> h = gram(sketch.q, sketch.z);
    if (sketch.q.cols() == sketch.q.rows()) return {{trace_of(h)}, {0}};
    const Exchange<T> samples(sketch, h);
    Tally tally;
    for (Index i = 0; i < h.rows(); ++i) tally.add({samples.sample(i)});
    return {{trace_of(h) + tally.mean()},
            {std::hypot(tally.standard_error(), std::sqrt(std::max(samples.covariance(), 0.0)))}};
  }

 private:
  Vectors<T> q_;
  Number known_;
  Tally tally_;
};

}  // namespace

template <class T> std::unique_ptr<Quantity<T>> trace_quantity() { return std::make_unique<Trace<T>>(); }

#define INSTANTIATE(T) template std::unique_ptr<Quantity<T>> trace_quantity();
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

#include "graphs/operators/centring.hpp"

#include "graphs/base/orthonormal.hpp"
#include "graphs/operators/dense.hpp"
#include "tasks/job.hpp"

namespace starla::core {
namespace {

template <class T> class Centring {
 public:
  Centring(Index rows, Index block_rows) : ones_(upload(HostMatrix<T>::column_of(Numbers(rows, 1)), block_rows)) {}

  /// Gives the means that it has subtracted.
  Numbers operator()(const Vectors<T>& x) const {
    const Vectors<T> ones = in_blocks_of(x.block_rows(), ones_);
    HostMatrix<Wide<T>> means = gram(ones, x);
    for (Index j = 0; j < x.cols(); ++j) means(0, j) = means(0, j) / static_cast<double>(x.rows());
    multiply({-1, 1}, ones, means, x);
    return means.numbers();
  }

 private:
  Vectors<T> ones_;
};

template <class T> class Centred final : public Operator<T> {
 public:
  explicit Centred(const OperatorPtr<T>& a)
      : Operator<T>({"centred", a->shape(), a->traits().block_rows}, {a}), centre_(a->rows(), block_rows_for(*a, 1)) {}

 private:
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    const Operator<T>& a = *this->parts().front();
    const Vectors<T> samples = (action.op == Op::none ? y : x).another();
    if (action.op == Op::none) {
      a.apply(action.step(), x, samples);
      centre_(samples);
      add(action.blend(), samples, y);
    } else {
      copy(x, samples);
      centre_(samples);
      a.apply({action.op, action.alpha, action.beta}, samples, y);
    }
  }

  Centring<T> centre_;
};

/// use(first column, centred columns) for strips of A.
template <class T, class F> Spread by_strips(const Operator<T>& a, F use) {
  Spread spread{Numbers(a.rows() > 0 ? 0 : a.cols())};
  if (a.shape().size() == 0) return spread;
  const Index width = strip_width(a, a.cols());
  const Index block_rows = block_rows_for(a, width);
  const Centring<T> centre(a.rows(), block_rows);
  SquareSum squares;
  for (const Range run : cuts(a.cols(), width, width)) {
    const Vectors<T> strip({a.rows(), run.size()}, block_rows);
    a.write_columns(Op::none, run.begin, strip);
    // The first means are rounded to T, which far from the origin is more than the spread.
    Numbers means = centre(strip);
    std::ranges::transform(means, centre(strip), means.begin(), std::plus());
    spread.means.insert(spread.means.end(), means.begin(), means.end());
    const Norms entries = norms_of(strip);
    require_finite_product(entries);
    squares += entries.squares;
    use(run.begin, strip);
  }
  spread.norm = squares.root();
  return spread;
}

}  // namespace

template <class T> OperatorPtr<T> centred(const OperatorPtr<T>& a) { return std::make_shared<Centred<T>>(a); }

template <class T> Spread centre_in_place(const Matrix<T>& a) {
  return by_strips(*dense_operator(a, Kind::general),
                   [&](Index first, const Vectors<T>& strip) { copy(strip, a, first); });
}

template <class T> std::optional<Spread> exact_spread(const Operator<T>& a) {
  if (std::optional<Spread> known = a.spread()) return known;
  if (!a.traits().has_entries && a.cols() > 2048) return std::nullopt;
  return by_strips(a, [](Index, const Vectors<T>&) {});
}

template <class T> Numbers column_means(const Operator<T>& a) {
  const Vectors<T> weights =
      upload(HostMatrix<T>::column_of(Numbers(a.rows(), 1 / static_cast<double>(a.rows()))), block_rows_for(a, 1));
  return download(times(a, weights, {.op = Op::adjoint})).adjoint().numbers();
}

template <class T>
long double estimated_norm(const Operator<T>& a, const std::vector<long double>& values, const Vectors<T>& vectors,
                           std::uint64_t seed) {
  constexpr Index probes = 256;
  long double norm = 0;
  for (const Range run : cuts(probes, 64, 64)) {
    const Vectors<T> z = vectors.another(run.size());
    fill_signs(z, seed, run.begin);
    project_out(vectors, z);
    norm = std::hypot(norm, norms_of(times(a, z)).squares.root() / std::sqrt(probes));
  }
  for (const long double value : values) norm = std::hypot(norm, value);
  return norm;
}

#define INSTANTIATE(T)                                                                                        \
  template OperatorPtr<T> centred(const OperatorPtr<T>&);                                                     \
  template Spread centre_in_place(const Matrix<T>&);                                                          \
  template std::optional<Spread> exact_spread(const Operator<T>&);                                            \
  template Numbers column_means(const Operator<T>&);                                                          \
  template long double estimated_norm(const Operator<T>&, const std::vector<long double>&, const Vectors<T>&, \
                                      std::uint64_t);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

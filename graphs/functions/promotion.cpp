#include "graphs/functions/promotion.hpp"

#include <map>

#include "graphs/base/entrywise.hpp"
#include "graphs/functions/function.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/converting.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/operators/sparse.hpp"
#include "graphs/solvers/factorise.hpp"

namespace starla::core {
namespace {

template <class To, class From> class Promotion {
 public:
  /// A shared part stays shared, which is how rules know Bᴴ·B.
  OperatorPtr<To> operator()(const OperatorPtr<From>& a) {
    OperatorPtr<To>& known = done_[a.get()];
    if (!known) known = a->parts().empty() ? of_leaf(a) : of_parts(a);
    return known;
  }

 private:
  OperatorPtr<To> of_parts(const OperatorPtr<From>& a) {
    const std::string_view name = a->traits().name;
    const OperatorPtr<From>& first = a->parts().front();
    if (name == "kronecker-sum") {
      const Operators<From> terms = terms_of_kronecker_sum(*a);
      return kronecker_sum((*this)(terms[0]), (*this)(terms[1]));
    }
    if (name == "fourier") return fourier_operator<To>(a->rows());
    if (name == "permutation") {
      const std::vector<int>& sources = sparse_entries(*first)->columns;
      return permutation_operator<To>({sources.begin(), sources.end()});
    }
    Operators<To> parts;
    for (const OperatorPtr<From>& part : a->parts()) parts.push_back((*this)(part));
    if (name == "sum") return sum(parts);
    if (name == "product") return product(parts);
    if (name == "block-diagonal") return block_diagonal(parts);
    if (name == "kronecker") return kronecker(parts[0], parts[1]);
    if (name == "scaled") return scaled(without_weight(a).first, parts[0]);
    if (name == "adjoint") return adjoint(parts[0]);
    if (name == "inverse") return inverse(parts[0]);
    if (name == "conjugate") return conjugate(parts[0]);
    if (name == "stack") return vstack(parts);
    if (name == "hadamard") return hadamard(parts[0], parts[1]);
    if (name == "window") return slice(parts[0], region_of_slice(*a));
    if (name == "function") return function_of(parts[0], function_in(*a));
    if (name == "triangular") return lower_triangle(*parts[0]);
    return std::make_shared<Converting<To, From>>(a);
  }

  static OperatorPtr<To> of_leaf(const OperatorPtr<From>& a) {
    const std::string_view name = a->traits().name;
    if (const std::optional<Number> value = a->scalar()) return scalar_operator<To>(a->rows(), *value);
    if (name == "diagonal") return diagonal_operator<To>(a->diagonal(0).value_or(Numbers()));
    if (name == "toeplitz") {
      const Vectors<From> column({a->rows(), 1}, std::max<Index>(a->rows(), 1));
      a->write_columns(Op::none, 0, column);
      return toeplitz_operator<To>(download(column).numbers());
    }
    if (name == "kernel") {
      const auto [covariance, targets, sources] = points_of_kernel(*a);
      using Points = HostMatrix<Real<To>>;
      return kernel_operator<To>(covariance, Points::copy_of(targets.view()),
                                 sources ? std::optional(Points::copy_of(sources->view())) : std::nullopt);
    }
    if (const Csr<From>* const given = sparse_entries(*a)) {
      Csr<To> entries(a->shape(), [&](const auto& visit) {
        given->for_each_entry([&](Index i, Index j, From value) { visit(i, j, convert<To>(value)); });
      });
      const bool hermitian = a->is_hermitian() && entries.is_nearly_hermitian(entries.norms().squares.root());
      return sparse_operator(std::move(entries), hermitian, std::nullopt);
    }
    if (name != "dense") return std::make_shared<Converting<To, From>>(a);
    const Matrix<To> entries(a->shape(), operator_tiling(a->shape(), sizeof(To), {}));
    copy(dense_form(*a), entries);
    job().wait();
    return dense_operator(entries,
                          a->is_hermitian() ? kind_of_entries(entries, symmetry_norms_of(entries)) : Kind::general);
  }

  std::map<const Operator<From>*, OperatorPtr<To>> done_;
};

}  // namespace

template <class To, class From> OperatorPtr<To> promoted(const OperatorPtr<From>& a) {
  return Promotion<To, From>()(a);
}

template <class T> OperatorPtr<T> narrowed(const OperatorPtr<Wide<T>>& a) {
  return std::make_shared<Converting<T, Wide<T>>>(a);
}

template OperatorPtr<float> narrowed<float>(const OperatorPtr<double>&);
template OperatorPtr<Complex<float>> narrowed<Complex<float>>(const OperatorPtr<Complex<double>>&);
template OperatorPtr<double> promoted<double>(const OperatorPtr<float>&);
template OperatorPtr<Complex<float>> promoted<Complex<float>>(const OperatorPtr<float>&);
template OperatorPtr<Complex<double>> promoted<Complex<double>>(const OperatorPtr<double>&);
template OperatorPtr<Complex<double>> promoted<Complex<double>>(const OperatorPtr<Complex<float>>&);

}  // namespace starla::core

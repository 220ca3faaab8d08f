#include <fmt/format.h>

#include "graphs/base/row_moments.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/exact.hpp"

namespace starla::core {
namespace {

/// Bᴴ·C·B has what C has, short of being definite.
template <class T> Kind kind_of(const Operators<T>& factors) {
  if (std::ranges::all_of(factors,
                          [](const OperatorPtr<T>& a) { return a->traits().is_diagonal && a->is_hermitian(); })) {
    const Kind least = std::ranges::min(factors, {}, &Operator<T>::kind)->kind();
    if (least == Kind::definite) return least;
    if (!std::equal(factors.begin(), factors.end(), factors.rbegin())) return least;
  }
  if (!std::equal(factors.begin(), factors.end(), factors.rbegin(), are_adjoints<T>)) return Kind::general;
  return factors.size() % 2 == 0 ? Kind::semidefinite
                                 : std::min(factors[factors.size() / 2]->kind(), Kind::semidefinite);
}

template <class T> typename Operator<T>::Traits traits_of_product(const Operators<T>& factors) {
  typename Operator<T>::Traits traits{
      "product", {factors.front()->rows(), factors.back()->cols()}, 0, kind_of(factors), true};
  Index longest = -1;
  for (const OperatorPtr<T>& a : factors) {
    traits.is_diagonal = traits.is_diagonal && a->traits().is_diagonal;
    if (a->traits().block_rows > 0 && std::max(a->rows(), a->cols()) > longest) {
      longest = std::max(a->rows(), a->cols());
      traits.block_rows = a->traits().block_rows;
    }
  }
  return traits;
}

template <class T> class Chain final : public Operator<T> {
 public:
  explicit Chain(const Operators<T>& factors) : Operator<T>(traits_of_product(factors), factors) {}

  OperatorPtr<T> own_adjoint() const override {
    Operators<T> reversed(factors().size());
    std::transform(factors().rbegin(), factors().rend(), reversed.begin(), adjoint<T>);
    return product(reversed);
  }
  void write_columns(Op op, Index first, const Vectors<T>& y) const override {
    const Vectors<T> columns({nth(op, 0).shape().under(op).rows, y.cols()}, y.block_rows());
    nth(op, 0).write_columns(op, first, columns);
    apply_from(1, {.op = op}, columns, y);
  }
  std::optional<LowRank<T>> low_rank() const override {
    const auto narrowest = std::min_element(factors().begin() + 1, factors().end(),
                                            [](const auto& a, const auto& b) { return a->rows() < b->rows(); });
    if ((*narrowest)->rows() >= std::min(this->rows(), this->cols())) return std::nullopt;
    return LowRank<T>{product<T>({factors().begin(), narrowest}), product<T>({narrowest, factors().end()})};
  }

  std::optional<Numbers> diagonal(Index offset) const override {
    for (const bool left : {true, false}) {
      const Operator<T>& end = *(left ? factors().front() : factors().back());
      if (!end.traits().is_diagonal) continue;
      std::optional<Numbers> entries =
          product<T>({factors().begin() + (left ? 1 : 0), factors().end() - (left ? 0 : 1)})->diagonal(offset);
      if (!entries) return std::nullopt;
      const Numbers weights = diagonal_of_part(end, 0).value_or(Numbers());
      std::transform(entries->begin(), entries->end(), weights.begin() + std::max<Index>(left ? -offset : offset, 0),
                     entries->begin(), std::multiplies());
      return entries;
    }
    const bool is_pair =
        factors().size() == 2 && factors()[0]->traits().has_entries && factors()[1]->traits().has_entries;
    const std::optional<LowRank<T>> split = is_pair ? LowRank<T>{factors()[0], factors()[1]} : low_rank();
    if (!split || (!is_pair && split->left->cols() > std::max<Index>(this->rows() / 8, 64))) return std::nullopt;
    return diagonal_of_pair(*split->left, *split->right, offset);
  }

  std::optional<Factor<T>> factor(const Request& request, Factoriser<T> factorise) const override {
    if (const std::optional<LowRank<T>> split = low_rank()) {
      throw Singular(
          fmt::format("a {}x{} product has a rank of at most {}", this->rows(), this->cols(), split->left->cols()));
    }
    if (!std::ranges::all_of(factors(), &Operator<T>::is_square)) return std::nullopt;
    request.note("product");
    const auto [inverses, logdet] = factorise_each(factors(), request, factorise);
    return Factor<T>{product<T>({inverses.rbegin(), inverses.rend()}), logdet};
  }

 private:
  const Operators<T>& factors() const { return this->parts(); }
  /// In the order in which they meet a vector.
  const Operator<T>& nth(Op op, std::size_t k) const {
    return *factors()[op == Op::none ? factors().size() - 1 - k : k];
  }

  void apply_from(std::size_t first, const Action& action, Vectors<T> x, const Vectors<T>& y) const {
    for (std::size_t k = first; k + 1 < factors().size(); ++k) x = times(nth(action.op, k), x, action.step());
    nth(action.op, factors().size() - 1).apply({action.op, action.alpha, action.beta}, x, y);
  }
  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    apply_from(0, action, x, y);
  }

  /// Each entry is the dot product of a row and a column.
  Numbers diagonal_of_pair(const Operator<T>& left, const Operator<T>& right, Index offset) const {
    Numbers entries(this->diagonal_length(offset));
    const Index width = std::min(strip_width(left, 1024), strip_width(right, 1024));
    const Index block_rows = block_rows_for(left, width);
    for (const Range run : cuts(left.cols(), width, width)) {
      const auto lines = [&](const Operator<T>& a, Op op, Index first) {
        const Vectors<T> all({a.shape().under(op).rows, run.size()}, block_rows);
        Vectors<T> wanted({std::ssize(entries), run.size()}, block_rows);
        a.write_columns(op, run.begin, all);
        add({}, all, {first, first + wanted.rows()}, wanted, 0);
        return wanted;
      };
      const Vectors<T> rows = lines(left, Op::none, std::max<Index>(-offset, 0));
      std::ranges::transform(entries, row_dots(rows, lines(right, Op::adjoint, std::max<Index>(offset, 0))),
                             entries.begin(), std::plus());
    }
    return entries;
  }
};

}  // namespace

template <class T> OperatorPtr<T> product(const Operators<T>& factors) {
  Number weight = 1;
  Operators<T> plain;
  for (const OperatorPtr<T>& factor : factors) {
    const auto [own, rest] = without_weight(factor);
    weight *= own * rest->scalar().value_or(1);
    if (!rest->scalar()) plain.push_back(rest);
  }
  if (plain.empty()) return scalar_operator<T>(factors.front()->rows(), weight);
  return scaled<T>(weight, plain.size() == 1 ? plain.front() : std::make_shared<Chain<T>>(flattened(plain, "product")));
}

#define INSTANTIATE(T) template OperatorPtr<T> product(const Operators<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

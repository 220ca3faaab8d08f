#include "graphs/operators/algebra.hpp"
#include "graphs/operators/exact.hpp"

namespace starla::core {
namespace {

template <class T> typename Operator<T>::Traits traits_of(const Operators<T>& blocks) {
  typename Operator<T>::Traits traits{"block-diagonal", {}, 0, Kind::definite, true};
  for (const OperatorPtr<T>& block : blocks) {
    traits.shape = {traits.shape.rows + block->rows(), traits.shape.cols + block->cols()};
    traits.kind = std::min(traits.kind, block->kind());
    traits.is_diagonal = traits.is_diagonal && block->traits().is_diagonal;
  }
  return traits;
}

template <class T> class BlockDiagonal final : public Operator<T> {
 public:
  explicit BlockDiagonal(const Operators<T>& blocks) : Operator<T>(traits_of(blocks), blocks) {}

  std::optional<Number> trace() const override {
    if (!has_square_blocks()) return Operator<T>::trace();
    Number total;
    for (const OperatorPtr<T>& block : blocks()) {
      const std::optional<Number> own = trace_of_part(*block);
      if (!own) return std::nullopt;
      total += *own;
    }
    return total;
  }
  std::optional<Numbers> diagonal(Index offset) const override {
    require_room_for_numbers(this->rows(), "the diagonal");
    Numbers entries(this->diagonal_length(offset));
    Position origin;
    for (const OperatorPtr<T>& block : blocks()) {
      const Index own_offset = offset + origin.row - origin.col;
      const std::optional<Numbers> own = diagonal_of_part(*block, own_offset);
      if (!own) return std::nullopt;
      if (!own->empty())
        std::ranges::copy(*own,
                          entries.begin() + origin.row + std::max<Index>(-own_offset, 0) - std::max<Index>(-offset, 0));
      origin = {origin.row + block->rows(), origin.col + block->cols()};
    }
    return entries;
  }
  std::optional<Factor<T>> factor(const Request& request, Factoriser<T> factorise) const override {
    request.note("block-diagonal");
    const auto [inverses, logdet] = factorise_each(blocks(), request, factorise);
    return Factor<T>{block_diagonal(inverses), logdet};
  }

  std::optional<Eigensystem<T>> eigensystem() const override {
    std::vector<Eigensystem<T>> systems;
    Eigensystem<T> whole;
    for (const OperatorPtr<T>& block : blocks()) {
      std::optional<Eigensystem<T>> own = eigensystem_of_part(*block);
      if (!own) return std::nullopt;
      whole.values.insert(whole.values.end(), own->values.begin(), own->values.end());
      systems.push_back(std::move(*own));
    }
    whole.vector = [systems, n = this->rows()](Index k) {
      Index top = 0;
      auto own = systems.begin();
      while (k - top >= std::ssize(own->values)) top += std::ssize(own++->values);
      Numbers x(n);
      std::ranges::copy(own->vector(k - top), x.begin() + top);
      return x;
    };
    if (std::ranges::any_of(systems, [](const Eigensystem<T>& own) { return !own.basis; })) return whole;
    whole.basis = [systems] {
      Operators<T> bases(systems.size());
      std::ranges::transform(systems, bases.begin(), [](const Eigensystem<T>& own) { return own.basis(); });
      return block_diagonal(bases);
    };
    return whole;
  }

 private:
  const Operators<T>& blocks() const { return this->parts(); }
  bool has_square_blocks() const { return std::ranges::all_of(blocks(), &Operator<T>::is_square); }

  void multiply(const Action& action, const Vectors<T>& x, const Vectors<T>& y) const override {
    Position origin;
    for (const OperatorPtr<T>& block : blocks()) {
      const auto [rows, cols] = block->shape().under(action.op);
      const Vectors<T> part({cols, x.cols()},
                            block->traits().block_rows > 0 ? block->traits().block_rows : x.block_rows());
      add({}, x, {origin.col, origin.col + cols}, part, 0);
      add(action.blend(), times(*block, part, action.step()), {0, rows}, y, origin.row);
      origin = {origin.row + rows, origin.col + cols};
    }
  }
};

}  // namespace

template <class T> OperatorPtr<T> block_diagonal(const Operators<T>& blocks) {
  return std::make_shared<BlockDiagonal<T>>(blocks);
}

#define INSTANTIATE(T) template OperatorPtr<T> block_diagonal(const Operators<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

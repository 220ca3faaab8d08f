#include "drivers/api/operator_internals.hpp"
#include "graphs/operators/algebra.hpp"

namespace starla {

Operator::Data::Data(std::shared_ptr<core::Runtime> owner, Any any, std::string input, OperandLocation where)
    : runtime(std::move(owner)), name(std::move(input)), location(std::move(where)), op_(std::move(any)) {
  const auto describe = [&]<class T>(const core::OperatorPtr<T>& typed) {
    shape = typed->shape();
    precision = io::precision_for<T>;
    const std::string_view kind = typed->traits().name;
    joint_ = kind == "sum" ? Joint::sum : (kind == "product" ? Joint::product : Joint::none);
    terms_ = std::ssize(typed->parts());
    uses_ = typed->uses();
    std::vector<core::Handle*> tiles;
    typed->list_tiles(tiles);
    for (const core::Handle* tile : std::set(tiles.begin(), tiles.end()))
      stored_bytes += static_cast<double>(tile->layout().bytes());
  };
  std::visit(describe, op_);
  for (const core::SharedState& operand : core::job().objects()) state.join(operand);
}

Operator::Data::Data(Joint joint, Pointer left, Pointer right)
    : runtime(left->runtime),
      name(detail::unnamed),
      location(left->location | right->location),
      shape{left->shape.rows, right->shape.cols},
      precision(left->precision),
      stored_bytes(left->stored_bytes + right->stored_bytes),
      state(left->state),
      joint_(joint),
      terms_(left->terms_in(joint) + right->terms_in(joint)),
      uses_(left->uses_ + right->uses_),
      operands_{std::move(left), std::move(right)} {
  core::require_few_parts(uses_);
  state.join(operands_[1]->state);
}

Operator::Data::~Data() {
  const core::Runtime::Awake awake(*runtime);
  op_ = {};
  // Recursion would overflow the stack on a long chain.
  while (!operands_.empty()) {
    const Pointer last = std::move(operands_.back());
    operands_.pop_back();
    if (last.use_count() == 1) std::ranges::move(std::exchange(last->operands_, {}), std::back_inserter(operands_));
  }
}

core::Index Operator::Data::terms_in(Joint joint) const { return joint == joint_ ? terms_ : 1; }

const Operator::Data::Any& Operator::Data::op() const {
  if (operands_.empty()) return op_;
  op_ = io::with_arithmetic_type(precision, [&]<class T>(T) -> Any {
    core::Operators<T> terms;
    for (std::vector<const Data*> ahead{this}; !ahead.empty();) {
      const Data& next = *ahead.back();
      ahead.pop_back();
      if (next.joint_ == joint_ && !next.operands_.empty())
        ahead.insert(ahead.end(), {next.operands_[1].get(), next.operands_[0].get()});
      else
        terms.push_back(std::get<core::OperatorPtr<T>>(next.op()));
    }
    return joint_ == Joint::sum ? core::sum(terms) : core::product(terms);
  });
  operands_.clear();
  return op_;
}

}  // namespace starla

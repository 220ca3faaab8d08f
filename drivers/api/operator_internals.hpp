// What stands behind Operator. Not installed.
#pragma once

#include "drivers/api/driver.hpp"
#include "starla/operator.hpp"

namespace starla {

struct Operator::Data {
  using Any = std::variant<core::OperatorPtr<double>, core::OperatorPtr<float>,
                           core::OperatorPtr<core::Complex<double>>, core::OperatorPtr<core::Complex<float>>>;

  enum class Joint { none, sum, product };
  using Pointer = std::shared_ptr<const Data>;

  Data(std::shared_ptr<core::Runtime> owner, Any any, std::string input, OperandLocation where = {});
  /// A long sum or product is put together when it is first used. Doing so for each term would take quadratic time.
  Data(Joint joint, Pointer left, Pointer right);
  Data(const Data&) = delete;
  Data& operator=(const Data&) = delete;
  ~Data();

  /// It may be used only inside a call.
  const Any& op() const;
  /// The number of terms that this operator would add to a sum, or of factors to a product.
  core::Index terms_in(Joint joint) const;

  std::shared_ptr<core::Runtime> runtime;
  std::string name;  ///< for messages
  OperandLocation location;
  core::Shape shape;
  Precision precision;
  double stored_bytes = 0;
  core::SharedState state;  ///< is one with that of each part

 private:
  Joint joint_ = Joint::none;
  core::Index terms_ = 1, uses_ = 1;
  mutable Any op_;
  mutable std::vector<Pointer> operands_;  ///< while it is not put together
};

namespace detail {

/// The name of an operator that has no name of its own.
constexpr auto unnamed = "the operator";

template <class T> const core::OperatorPtr<T>& core_of(const Operator& a) {
  return std::get<core::OperatorPtr<T>>(Internals::of(a).op());
}

inline const std::string& name_of(const Operator& a) { return Internals::of(a).name; }

/// Makes an operator of what was computed from these operands.
template <class T> Operator operator_of(const Operands& operands, core::OperatorPtr<T> a) {
  return Internals::wrap(operands.runtime, std::move(a), unnamed, operands.location);
}

/// Does work(a pointer to A in its own type) as one call. A numerical failure gets the name of A.
template <class F> auto call(const Operator& a, const Operands& operands, F&& work) {
  const auto& data = Internals::of(a);
  return call(operands, [&] {
    const auto typed_work = [&] {
      std::visit([](const auto& typed) { typed->refresh(); }, data.op());
      return std::visit(work, data.op());
    };
    return data.name == unnamed ? typed_work() : naming(data.name, typed_work);
  });
}
template <class F> auto call(const Operator& a, F&& work) { return call(a, Operands(a), work); }

/// Does the whole work of a public function on an operator: routine(driver, a pointer to A in its own type).
template <class F> auto drive(const Operator& a, const Operands& operands, const Options& options, F routine) {
  return call(a, operands, [&](const auto& typed) {
    Driver driver(operands, options);
    return routine(driver, typed);
  });
}

/// Reads X in the precision of A. It throws unless X is finite, and has `rows` rows and that precision.
void read_operand(const Operator& a, core::Index rows, const Matrix& x, const char* role);
/// Puts the methods and the warnings of a solver's log into the report. A failure to converge comes last.
void report_log(Driver& driver, const core::SolveLog& log);

}  // namespace detail
}  // namespace starla

#include "starla/functions.hpp"

#include <fmt/format.h>

#include "drivers/api/batch_driver.hpp"
#include "drivers/api/operator_internals.hpp"
#include "graphs/batched/functions.hpp"
#include "graphs/functions/function.hpp"

namespace starla {
namespace {

using namespace detail;

core::MatrixFunction function_for(core::MatrixFunction::Kind kind, double exponent, const FunctionOptions& options) {
  require(std::abs(exponent) <= 0x1p53, "the exponent must lie within ±2^53, and is {}", exponent);
  const core::MatrixFunction f{.kind = kind, .exponent = exponent, .floor = options.floor};
  if (!f.floor) return f;
  require(kind == core::MatrixFunction::Kind::power, "a floor is for powers, and not for {}", f.name());
  require(*f.floor >= 0 && *f.floor <= 1, "the floor must lie between 0 and 1, and is {}", *f.floor);
  return f;
}

Operator function_operator(const Operator& a, core::MatrixFunction f, std::optional<double> tolerance) {
  require_square(a, f.name());
  return call(a, [&]<class T>(const core::OperatorPtr<T>& typed) {
    require(!f.floor || a.rows() == 0 || core::acts_hermitian(*typed, 0),
            "a floor needs a Hermitian matrix, and {} is not", name_of(a));
    f.tolerance = tolerance_for(tolerance, core::default_tolerance<T>);
    return operator_of<T>(Operands(a), core::function_of(typed, f));
  });
}

Report function_batch(const Runtime& runtime, const ConstBatch& a, const core::MatrixFunction& f, const Batch& x,
                      const Options& options) {
  const auto plan = [&]<class T>(T) { return core::batched::function_plan<T>(f, a.first.rows); };
  const auto alone = [&](const io::BatchMember& own) {
    const MatrixResult result = function_operator(Operator(own.matrix(0)), f, {}).form({}, options);
    own.write(1, result.matrix);
    return result.report;
  };
  return BatchRoutine({io::square_input(a), {"X", x, io::shape_of(a)}}, plan, alone).run(runtime, options);
}

}  // namespace

Operator expm(const Operator& a, const FunctionOptions& options) {
  return function_operator(a, function_for(core::MatrixFunction::Kind::exp, 0, options), options.tolerance);
}

Operator logm(const Operator& a, const FunctionOptions& options) {
  return function_operator(a, function_for(core::MatrixFunction::Kind::log, 0, options), options.tolerance);
}

Operator sqrtm(const Operator& a, const FunctionOptions& options) { return powm(a, 0.5, options); }

Operator powm(const Operator& a, double exponent, const FunctionOptions& options) {
  return function_operator(a, function_for(core::MatrixFunction::Kind::power, exponent, options), options.tolerance);
}

Report expm_batch(const Runtime& runtime, const ConstBatch& a, const Batch& x, const Options& options) {
  return function_batch(runtime, a, {core::MatrixFunction::Kind::exp}, x, options);
}

Report logm_batch(const Runtime& runtime, const ConstBatch& a, const Batch& x, const Options& options) {
  return function_batch(runtime, a, {core::MatrixFunction::Kind::log}, x, options);
}

Report powm_batch(const Runtime& runtime, const ConstBatch& a, double exponent, const Batch& x,
                  const FunctionOptions& function, const Options& options) {
  return function_batch(runtime, a, function_for(core::MatrixFunction::Kind::power, exponent, function), x, options);
}

}  // namespace starla

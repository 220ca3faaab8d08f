#include "starla/svd.hpp"

#include "drivers/api/operator_internals.hpp"
#include "graphs/krylov/randomized_svd.hpp"
#include "graphs/operators/algebra.hpp"
#include "graphs/operators/centring.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/svd/direct.hpp"
#include "graphs/svd/values_check.hpp"

namespace starla {
namespace {

using namespace detail;

/// What the caller wants of the SVD of one matrix. It throws for options that do not go together, or with the matrix.
struct SvdRequest : SvdOptions {
  SvdRequest(const SvdOptions& wanted, core::Shape a, const std::string& name)
      : SvdOptions(wanted), is_automatic(method == SvdMethod::automatic) {
    if (is_automatic) method = rank ? SvdMethod::randomized : SvdMethod::two_stage;
    require(rank || !is_randomized(), "the randomized method needs a rank");
    require(!tolerance || is_randomized(), "a tolerance is for the randomized method alone");
    require(!full_matrices || (method == SvdMethod::two_stage && !rank),
            "full matrices are for the two-stage method alone, without a rank");
    require(max_passes >= 2, "it takes at least 2 passes, not {}", max_passes);
    const core::Index order = std::min(a.rows, a.cols);
    count = rank.value_or(order);
    require(!rank || (count >= 1 && count <= order),
            "the rank must lie between 1 and {} for {}, which is {}x{}, and is {}", order, name, a.rows, a.cols, count);
    u_shape = {a.rows, full_matrices ? a.rows : count};
    vt_shape = {full_matrices ? a.cols : count, a.cols};
  }

  bool is_randomized() const { return method == SvdMethod::randomized; }
  bool is_gram() const { return method == SvdMethod::gram; }
  core::Workload workload() const {
    if (method != SvdMethod::two_stage) return core::Workload::other;
    return vectors ? core::Workload::spectrum_with_vectors : core::Workload::spectrum;
  }
  /// The tiling of the matrix for a direct method.
  core::Tiling tiling() const {
    if (is_gram()) return core::product_tiling;
    return vectors ? core::svd_vectors_tiling : core::svd_tiling;
  }

  bool is_automatic;
  core::Index count = 0;  ///< of the singular triplets
  core::Shape u_shape, vt_shape;
  Destination to_u, to_vt;
};

/// Makes U and Vᴴ, and declares them as the results. By default they have the tiles that suit products.
template <class T>
core::Factors<T> new_factors(Driver& driver, const SvdRequest& request, std::optional<core::Index> tile, Svd& result) {
  const auto zeros = [&](core::Shape shape) {
    core::require_possible(shape, sizeof(T));
    return core::Matrix<T>(shape, tile ? *tile : core::product_tiling(shape, sizeof(T), {}));
  };
  core::Factors<T> factors{zeros(request.u_shape), zeros(request.vt_shape)};
  driver.result(factors.u, {.to = request.to_u}).result(factors.vt, {.to = request.to_vt});
  if (request.vectors) result.u = driver.adopt(factors.u);
  if (request.vectors) result.vt = driver.adopt(factors.vt);
  return factors;
}

void report_centring(Driver& driver, const core::Spread& spread, core::Index samples, Svd& result) {
  Svd::Centring& centring = result.centring.emplace(Svd::Centring{spread.means});
  for (const long double value : result.values) {
    centring.explained_variance.push_back(static_cast<double>(value * value / std::max<core::Index>(samples - 1, 1)));
    const long double share = spread.norm > 0 ? std::min(value / spread.norm, 1.0L) : 0;
    centring.explained_variance_ratio.push_back(static_cast<double>(share * share));
  }
  if (spread.is_estimate) driver.warn("the total variance behind the ratios is an estimate, from 256 random probes");
}

double report_ratios(const core::SvdRatios& ratios, Svd& result) {
  result.ratios = {ratios.reconstruction, ratios.orthogonality_u, ratios.orthogonality_v};
  return ratios.worst;
}

/// Only the values alone, by the two-stage method, are computed from entries in 16 bits.
template <class T>
Svd direct_svd(Driver& driver, const core::Matrix<T>& a, long double norm, const SvdRequest& request, bool may_choose) {
  using Work = core::Arithmetic<T>;
  core::DirectSvd<T> solver(a, {request.count, request.is_gram(), request.vectors, may_choose});
  Svd result;
  std::optional<core::Spread> spread;
  std::optional<core::Factors<Work>> factors;
  std::optional<core::FactorsCheck<Work>> factors_check;
  if constexpr (!core::is_16_bit<T>) {
    if (request.center) norm = spread.emplace(core::centre_in_place(a)).norm;
    if (request.vectors) factors = new_factors<T>(driver, request, a.tile_size(), result);
    if (request.vectors) factors_check = driver.prepare_check<core::FactorsCheck<T>>(a, norm);
  }
  const auto values_check = request.vectors ? std::nullopt : driver.prepare_check<core::ValuesCheck<T>>(a, norm);

  driver.input(a).run(solver.multiply_adds(), [&] { solver.run(norm, factors ? &*factors : nullptr); });
  driver.method(solver.method());
  driver.warn(solver.warnings());
  result.values = rounded_values(solver.wanted_values(), io::precision_for<T>);
  if (spread) report_centring(driver, *spread, a.rows(), result);
  result.report = driver.finish([&] {
    if (values_check) return values_check->of(solver.values());
    return report_ratios(solver.ratios(norm, *factors, *factors_check, driver.options().seed), result);
  });
  return result;
}

/// `entries` are those of A, if they may be overwritten.
template <class T>
Svd randomized_svd(Driver& driver, const core::OperatorPtr<T>& a, const SvdRequest& request,
                   const core::Matrix<T>& entries = {}, bool may_choose = false) {
  const core::TripletGoal goal{request.count, tolerance_for(request.tolerance, core::default_estimate_tolerance),
                               request.max_passes, driver.options().seed};
  Svd result;
  std::optional<core::Factors<T>> factors;
  if (request.vectors || driver.options().check) factors = new_factors<T>(driver, request, {}, result);
  core::RandomizedSvd<T> solver(a, goal, request.center, entries, may_choose);
  driver.input(*a).run(0, [&] {
    solver.run();
    if (factors) solver.write(*factors);
  });
  driver.method(solver.method()).warn(solver.warnings());
  const core::Triplets<T>& triplets = solver.triplets();
  result.values = rounded_values(triplets.values, io::precision_for<T>);
  result.residuals.assign(triplets.residuals.begin(), triplets.residuals.end());
  result.passes = triplets.passes;
  result.converged = triplets.unconverged == 0;
  if (solver.spread()) report_centring(driver, *solver.spread(), a->rows(), result);
  result.report = driver.finish([&] { return report_ratios(solver.ratios(*factors), result); });
  return result;
}

template <class T> Svd top_triplets(Driver& driver, const Matrix& a, const SvdRequest& request) {
  const auto& data = Internals::of(a);
  const bool is_only_read = data.array() != nullptr && !request.center;
  const Input input = is_only_read ? take_in_place<T>(a, core::operator_tiling, !core::is_complex<T>)
                                   : take_in(a, tile_size_for(a, core::operator_tiling));
  core::job().wait();
  input.validate();
  core::Matrix<core::Arithmetic<T>> entries;
  if constexpr (!core::is_16_bit<T>) entries = is_only_read ? entries : input.as<T>();
  const auto stored = core::dense_operator(input.as<T>(), core::Kind::general);
  return randomized_svd(driver, input.is_transposed ? core::adjoint(stored) : stored, request, entries,
                        request.is_automatic && !data.given_tile);
}

Svd dense_svd(Driver& driver, const Matrix& a, const SvdRequest& request) {
  const auto& data = Internals::of(a);
  if (request.is_randomized())
    return io::with_type(a.precision(), [&]<class T>(T) { return top_triplets<T>(driver, a, request); });
  const long double norm = validate(a, request.tiling()).entries.squares.root();
  if (request.is_gram() || request.vectors || request.center) widen_16_bits(a);
  const bool may_choose = request.is_automatic && !data.given_tile && (!request.full_matrices || a.rows() == a.cols());
  const auto compute = [&]<class T>(const core::Matrix<T>& tiles) {
    if (!data.given_tile && !request.is_gram() &&
        core::is_worth_retiling_for_svd(tiles.tile_size(), tiles.bytes(), request.vectors))
      retile(a, request.tiling()(tiles.shape(), sizeof(T), {}));
    return direct_svd(driver, tiles_of<T>(a), norm, request, may_choose);
  };
  return std::visit(compute, data.tiles);
}

}  // namespace

Svd svd(Matrix a, const SvdOptions& svd, const Options& options) {
  const SvdRequest request(svd, shape_of(a), name_of(a));
  if (Internals::of(a).is_sparse() && request.is_randomized())
    return call(Operands(a), [&] { return starla::svd(Operator(std::move(a)), svd, options); });
  return drive(Operands(a, request.workload()), options,
               [&](Driver& driver, auto) { return dense_svd(driver, a, request); });
}

Svd svd_into(Matrix a, const ArrayView& u, const ArrayView& vt, const SvdOptions& svd, const Options& options) {
  SvdRequest request(svd, shape_of(a), name_of(a));
  request.vectors = true;
  return drive(Operands(a, u, vt, request.workload()), options, [&](Driver& driver, auto) {
    request.to_u = {&u, request.u_shape, {&a}};
    request.to_vt = {&vt, request.vt_shape, {&a}};
    Svd result = dense_svd(driver, a, request);
    result.u.reset();
    result.vt.reset();
    return result;
  });
}

Svd svd(const Operator& a, const SvdOptions& svd, const Options& options) {
  const SvdRequest request(svd, {a.rows(), a.cols()}, name_of(a));
  return drive(a, Operands(a), options, [&]<class T>(Driver& driver, const core::OperatorPtr<T>& typed) {
    if (request.is_randomized()) return randomized_svd(driver, typed, request);
    Svd result = starla::svd(Internals::dense(a, svd.tile, request.tiling()), svd, options);
    typed->list_warnings(result.report.warnings);
    return result;
  });
}

}  // namespace starla

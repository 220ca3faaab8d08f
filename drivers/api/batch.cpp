#include "codelets/qr/stacked_qr.hpp"
#include "codelets/spectral/polar_svd.hpp"
#include "codelets/spectral/stacked_svd.hpp"
#include "drivers/api/batch_job.hpp"
#include "graphs/base/entrywise.hpp"
#include "graphs/base/scaling.hpp"
#include "graphs/eigh/eigh.hpp"
#include "graphs/eigh/graded.hpp"
#include "graphs/factors/cholesky_factor.hpp"
#include "graphs/factors/general_factor.hpp"
#include "graphs/qr/qr.hpp"
#include "graphs/svd/polar.hpp"
#include "starla/cholesky.hpp"
#include "starla/eigh.hpp"
#include "starla/qr.hpp"
#include "starla/solve.hpp"
#include "starla/svd.hpp"
#include "tasks/sum.hpp"

namespace starla {
namespace {

using detail::BatchMember;
using detail::member;
using detail::Verdict;

template <class T> core::Matrix<T> scratch_matrix(core::Index rows, core::Index cols) {
  return core::Matrix<T>(core::Tile<T>({rows, cols}, 0));
}

template <class T> core::Matrix<T> scratch_like(const Batch& result) {
  return scratch_matrix<T>(result.first.rows, result.first.cols);
}

Verdict has_succeeded(const core::Tile<int>& info) {
  return [info] { return core::peek_sum(std::vector{info}) == 0; };
}

void require_square_members(const ConstBatch& a) {
  if (a.first.rows != a.first.cols)
    throw Error(Error::Kind::input, fmt::format("the matrices are {}x{}, not square", a.first.rows, a.first.cols));
}

void require_members(const Batch& result, core::Shape shape, const char* name) {
  if (core::Shape{result.first.rows, result.first.cols} == shape) return;
  throw Error(Error::Kind::input, fmt::format("the arrays for {} are {}x{}, and must be {}x{}", name, result.first.rows,
                                              result.first.cols, shape.rows, shape.cols));
}

}  // namespace

Report cholesky_batch(const Runtime& runtime, const ConstBatch& a, const Batch& l, const Options& options) {
  require_square_members(a);
  const auto start = [&]<class T>(BatchMember& own, const core::Matrix<T>& matrix, long double) -> Verdict {
    core::CholeskyFactor<T> factor(matrix, options.seed);
    factor.start();
    factor.start_estimate();
    own.write(matrix, l, core::Part::lower);
    return [factor]() mutable { return !factor.failed_pivot() && !factor.is_lost_in_rounding(); };
  };
  const auto alone = [&](const BatchMember& own) {
    return cholesky_into(hermitian_from(Uplo::lower, own.borrow(a, "A")), member(l, own.number()), options);
  };
  return detail::run_batch(runtime, a, {l.count}, {"cholesky", detail::for_any_type(start), alone}, options);
}

Report eigh_batch(const Runtime& runtime, const ConstBatch& a, const Batch& values, const Batch& vectors,
                  const Options& options) {
  require_square_members(a);
  const auto start = [&]<class T>(BatchMember& own, const core::Matrix<T>& matrix, long double) -> Verdict {
    const core::LibraryEigenpairs<T> pairs(matrix(0, 0), true);
    const core::Matrix<T> original(pairs.original);
    own.write(core::Matrix<core::Real<T>>(pairs.values), values);
    own.write(matrix, vectors);
    return [succeeded = has_succeeded(pairs.info), original, norms = core::start_symmetry_norms(original)] {
      return succeeded() && !core::is_graded(original, norms.peek());
    };
  };
  const auto alone = [&](const BatchMember& own) {
    const Eigh result = eigh(hermitian_from(Uplo::lower, own.borrow(a, "A")), {.vectors = true}, options);
    own.write(result.values, values);
    if (result.vectors) result.vectors->copy_to(member(vectors, own.number()));
    return result.report;
  };
  return detail::run_batch(runtime, a, {values.count, vectors.count}, {"heevd", detail::for_any_type(start), alone},
                           options);
}

Report svd_batch(const Runtime& runtime, const ConstBatch& a, const Batch& u, const Batch& values, const Batch& vt,
                 const Options& options) {
  const auto start = [&]<class T>(BatchMember& own, const core::Matrix<T>& matrix, long double norm) -> Verdict {
    if (!core::suits_polar_svd(matrix, norm)) return nullptr;
    const core::Index count = std::min(matrix.rows(), matrix.cols());
    const auto found = scratch_matrix<core::Real<T>>(count, 1);
    const auto left = scratch_matrix<T>(matrix.rows(), count);
    const auto right = scratch_matrix<T>(count, matrix.cols());
    const auto info = core::Tile<int>::summary(0);
    core::submit({}, core::PolarSvd<T>{}, matrix(0, 0), found(0, 0), left(0, 0), right(0, 0), info,
                 core::Tile<T>(core::PolarSvd<T>::work_for(matrix.shape()), 0));
    own.write(left, u);
    own.write(found, values);
    own.write(right, vt);
    return has_succeeded(info);
  };
  const auto alone = [&](const BatchMember& own) {
    const Svd result =
        svd_into(own.borrow(a, "A"), member(u, own.number()), member(vt, own.number()), {.vectors = true}, options);
    own.write(result.values, values);
    return result.report;
  };
  const auto start_stack = [&]<class T>(BatchMember& own, const core::Matrix<T>& stack, const std::vector<Batch>& to) {
    const core::StackedSvd<T> codelet({a.first.rows, a.first.cols});
    const auto left = scratch_like<T>(to[0]);
    const auto found = scratch_like<core::Real<T>>(to[1]);
    const auto right = scratch_like<T>(to[2]);
    const core::Index count = codelet.a.count(stack.shape());
    core::Tile<int> info({count, 1}, 0);
    core::submit({}, codelet, stack(0, 0), left(0, 0), found(0, 0), right(0, 0), info,
                 core::Tile<T>(core::has_full_gpus() ? codelet.work_for(count) : core::Shape{1, 1}, 0));
    own.write(left, to[0]);
    own.write(found, to[1]);
    own.write(right, to[2]);
    return info;
  };
  const core::Index order = std::min(a.first.rows, a.first.cols);
  require_members(u, {a.first.rows, order}, "U");
  require_members(values, {order, 1}, "the values");
  require_members(vt, {order, a.first.cols}, "Vt");
  const detail::StackRoutine stacked{"jacobi", {u, values, vt}, detail::for_any_type<core::Tile<int>>(start_stack)};
  return detail::run_batch(runtime, a, {u.count, values.count, vt.count},
                           {"gesvd", detail::for_any_type(start), alone, stacked}, options);
}

Report qr_batch(const Runtime& runtime, const ConstBatch& a, const Batch& q, const Batch& r, const Options& options) {
  const auto start = [&]<class T>(BatchMember& own, const core::Matrix<T>& matrix, long double norm) -> Verdict {
    if (!core::has_safe_squares<T>(norm)) return nullptr;
    const core::ColumnNorms lengths(matrix);
    const core::QrFactor<T> factor =
        core::geqrf(matrix, core::QrPlan(matrix.shape(), core::Op::none, matrix.tile_size(), sizeof(T), true));
    const core::Matrix<T> thin({matrix.rows(), factor.r.rows()}, matrix.tile_size());
    factor.q.ungqr(thin);
    core::make_diagonal_real(thin, factor.r);
    own.write(thin, q);
    own.write(factor.r, r);
    return [lengths] { return std::ranges::all_of(lengths.get(), core::has_safe_squares<T>); };
  };
  const auto alone = [&](const BatchMember& own) {
    return qr_into(own.borrow(a, "A"), member(q, own.number()), member(r, own.number()), options);
  };
  const auto start_stack = [&]<class T>(BatchMember& own, const core::Matrix<T>& stack, const std::vector<Batch>& to) {
    const core::StackedQr<T> codelet({a.first.rows, a.first.cols});
    const auto thin = scratch_like<T>(to[0]);
    const auto triangles = scratch_like<T>(to[1]);
    core::Tile<int> info({codelet.a.count(stack.shape()), 1}, 0);
    core::submit({}, codelet, stack(0, 0), thin(0, 0), triangles(0, 0), info);
    own.write(thin, to[0]);
    own.write(triangles, to[1]);
    return info;
  };
  const core::Index order = std::min(a.first.rows, a.first.cols);
  require_members(q, {a.first.rows, order}, "Q");
  require_members(r, {order, a.first.cols}, "R");
  const detail::StackRoutine stacked{"qr", {q, r}, detail::for_any_type<core::Tile<int>>(start_stack)};
  return detail::run_batch(runtime, a, {q.count, r.count}, {"qr", detail::for_any_type(start), alone, stacked},
                           options);
}

Report solve_batch(const Runtime& runtime, const ConstBatch& a, const ConstBatch& b, const Batch& x,
                   const Options& options) {
  require_square_members(a);
  const auto start = [&]<class T>(BatchMember& own, const core::Matrix<T>& matrix, long double) -> Verdict {
    if (b.first.precision != a.first.precision || b.first.rows != matrix.rows() ||
        b.first.cols > 4 * matrix.rows() + 64)
      return nullptr;
    const core::Matrix<T> sides = own.read(b, "B", std::max(b.first.rows, b.first.cols)).as<T>();
    const core::Matrix<T> solution(sides.shape(), sides.tile_size());
    core::GeneralFactor<T> factor(matrix, {.seed = options.seed});
    factor.start();
    const core::PendingAccuracy accuracy = factor.start_solve(sides, solution).accuracy;
    own.write(solution, x);
    return [factor, accuracy] { return factor.is_plainly_good() && factor.is_accurate(accuracy.get()); };
  };
  const auto alone = [&](const BatchMember& own) {
    const Solution result = solve_into(own.borrow(a, "A"), own.borrow(b, "B"), member(x, own.number()), {}, options);
    if (!result.converged) throw Error(Error::Kind::numerical, result.report.warnings.back());
    return result.report;
  };
  return detail::run_batch(runtime, a, {b.count, x.count}, {"lu", detail::for_any_type(start), alone}, options);
}

BatchDeterminants slogdet_batch(const Runtime& runtime, const ConstBatch& a, const Options& options) {
  require_square_members(a);
  BatchDeterminants all;
  all.signs.resize(std::max<core::Index>(a.count, 0));
  all.logarithms.resize(all.signs.size());
  const auto start = [&]<class T>(BatchMember& own, const core::Matrix<T>& matrix, long double) -> Verdict {
    core::GeneralFactor<T> factor(matrix, {.seed = options.seed});
    factor.start();
    return [&all, factor, k = own.number()] {
      std::tie(all.logarithms[k], all.signs[k]) = factor.determinant();
      return factor.is_plainly_good();
    };
  };
  const auto alone = [&](const BatchMember& own) {
    const LogDeterminant result = slogdet(own.borrow(a, "A"), {}, options);
    all.signs[own.number()] = result.sign.value_or(NAN);
    all.logarithms[own.number()] = result.value;
    return result.report;
  };
  all.report = detail::run_batch(runtime, a, {a.count}, {"lu", detail::for_any_type(start), alone}, options);
  return all;
}

}  // namespace starla

// Each routine on batches names its operands, its plan, and the function for a single matrix.
#include "codelets/lu/getrs.hpp"
#include "drivers/api/batch_driver.hpp"
#include "graphs/batched/factors.hpp"
#include "graphs/batched/spectra.hpp"
#include "starla/starla.hpp"

namespace starla {
namespace {

namespace batched = core::batched;
using detail::BatchRoutine;
using io::is_given;
using Member = const io::BatchMember&;

Matrix hermitian_member(Member own, const BatchOptions& batch) {
  return batch.reads_one_triangle ? hermitian_from(Uplo::lower, own.matrix(0)) : own.matrix(0);
}

/// Most matrices have both triangles, and a GPU validates those while it factors. Mirroring the lower one takes longer.
Report cholesky_alone(Member own, const Options& options, const BatchOptions& batch) {
  if (batch.reads_one_triangle && own.array(0).device && !io::overlap(own.array(0), own.array(1))) {
    try {
      if (Report report = cholesky_into(own.matrix(0), own.array(1), options); report.warnings.empty()) return report;
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::input) throw;
    }
  }
  return cholesky_into(hermitian_member(own, batch), own.array(1), options);
}

struct LuArrays {
  ConstBatch b = {};
  Batch x = {};
  BatchLu lu = {};
  Batch signs = {}, logarithms = {};
};

template <class F> BatchRoutine lu_routine(const ConstBatch& a, const LuArrays& with, F alone) {
  const core::Index n = a.first.rows, columns = is_given(with.b) ? with.b.first.cols : (is_given(with.x) ? n : 0);
  const bool keeps_pivots = is_given(with.lu.factors) && !is_given(with.x);
  const io::BatchOperand x{"X", with.x, {n, columns}}, factors{"the factors", with.lu.factors, {n, n}};
  const io::BatchOperand pivots = io::integers_of("the pivots", with.lu.factors, with.lu.pivots, n);
  const io::BatchOperand signs{"the signs", with.signs, {1, 1}}, logarithms{"the logarithms", with.logarithms, {1, 1}};
  const auto plan = [=]<class T>(T) -> batched::Plan {
    const bool gives_x_alone = is_given(with.x) && !is_given(with.lu.factors);
    return {.methods = batched::lu_methods<T>(n, columns, keeps_pivots),
            .lone = gives_x_alone ? batched::lone_solve<T>(n, columns, !is_given(with.b)) : nullptr};
  };
  return {{io::square_input(a), io::right_sides(a, with.b), x, factors, pivots, signs, logarithms}, plan, alone};
}

template <class F>
BatchRoutine substitution(const ConstBatch& a, const io::BatchOperand& pivots, const ConstBatch& b, const Batch& x,
                          const std::vector<core::Triangle>& triangles, F solve) {
  const auto plan = [=]<class T>(T) { return batched::substitution_methods<T>(a.first.rows, b.first.cols, triangles); };
  const auto alone = [=](Member own) {
    const MatrixResult result = solve(own);
    own.write(3, result.matrix);
    return result.report;
  };
  return {{io::square_input(a), pivots, io::right_sides(a, b), {"X", x, io::shape_of(b)}}, plan, alone};
}

}  // namespace

Report cholesky_batch(const Runtime& runtime, const ConstBatch& a, const Batch& l, const Options& options,
                      const BatchOptions& batch) {
  const auto plan = [&]<class T>(T) { return batched::cholesky_plan<T>(a.first.rows, !batch.reads_one_triangle); };
  const auto alone = [&](Member own) { return cholesky_alone(own, options, batch); };
  return BatchRoutine({io::square_input(a), {"L", l, io::shape_of(a)}}, plan, alone).run(runtime, options, batch);
}

Report lu_batch(const Runtime& runtime, const ConstBatch& a, const BatchLu& lu, const Options& options) {
  const auto alone = [&](Member own) {
    const Lu result(own.matrix(0), options);
    own.write(3, result.factors());
    own.write_integers(4, result.pivots());
    return result.report();
  };
  return lu_routine(a, {.lu = lu}, alone).run(runtime, options);
}

Report solve_batch(const Runtime& runtime, const ConstBatch& a, const ConstBatch& b, const Batch& x,
                   const Options& options, const BatchOptions& batch, const BatchLu& kept) {
  detail::require(b.count == a.count, "the batches hold {} and {} matrices", a.count, b.count);
  const auto alone = [&](Member own) {
    const Solution result = solve_into(own.matrix(0), own.matrix(1), own.array(2), {}, options);
    if (!result.converged) throw Error(Error::Kind::numerical, result.report.warnings.back());
    return result.report;
  };
  return lu_routine(a, {b, x, kept}, alone).run(runtime, options, batch);
}

Report inverse_batch(const Runtime& runtime, const ConstBatch& a, const Batch& x, const Options& options,
                     const BatchOptions& batch) {
  const auto alone = [&](Member own) { return inverse_into(own.matrix(0), own.array(2), options); };
  return lu_routine(a, {.x = x}, alone).run(runtime, options, batch);
}

Report slogdet_batch(const Runtime& runtime, const ConstBatch& a, const Batch& signs, const Batch& logarithms,
                     const Options& options) {
  detail::require(is_given(signs) == is_given(logarithms), "the signs and the logarithms come together");
  const auto alone = [&](Member own) {
    const LogDeterminant result = slogdet(own.matrix(0), {}, options);
    own.write_sign(5, result.sign.value_or(NAN));
    own.write(6, std::vector{result.value});
    return result.report;
  };
  return lu_routine(a, {.signs = signs, .logarithms = logarithms}, alone).run(runtime, options);
}

BatchDeterminants slogdet_batch(const Runtime& runtime, const ConstBatch& a, const Options& options) {
  const io::DeterminantTable table(a);
  return table.read(runtime, slogdet_batch(runtime, a, table.signs(), table.logarithms(), options));
}

Report solve_triangular_batch(const Runtime& runtime, const ConstBatch& a, const ConstBatch& b, const Batch& x,
                              const TriangularOptions& triangle, const Options& options) {
  const core::Triangle t{triangle.lower ? core::Uplo::lower : core::Uplo::upper,
                         triangle.adjoint ? core::Op::adjoint : core::Op::none,
                         triangle.unit_diagonal ? core::Diag::unit : core::Diag::non_unit};
  const auto alone = [&](Member own) { return solve_triangular(own.matrix(0), own.matrix(2), triangle, options); };
  return substitution(a, {"no pivots"}, b, x, {t}, alone).run(runtime, options);
}

Report solve_with_cholesky_batch(const Runtime& runtime, const ConstBatch& factors, bool lower, const ConstBatch& b,
                                 const Batch& x, const Options& options) {
  const core::Triangle l = lower ? core::Triangle{} : core::Triangle{core::Uplo::upper, core::Op::adjoint};
  const auto alone = [&](Member own) { return solve_with_cholesky(own.matrix(0), lower, own.matrix(2), options); };
  return substitution(factors, {"no pivots"}, b, x, {l, l.under(core::Op::adjoint)}, alone).run(runtime, options);
}

Report solve_with_lu_batch(const Runtime& runtime, const ConstBatch& factors, const std::int32_t* pivots,
                           const ConstBatch& b, const Batch& x, bool adjoint, const Options& options) {
  const auto [first, second] = core::lu_triangles(adjoint ? core::Op::adjoint : core::Op::none);
  const io::BatchOperand rows = io::integers_of("the pivots", factors, pivots, factors.first.rows, false);
  const auto alone = [&](Member own) {
    return solve_with_lu(own.matrix(0), own.integers(1), own.matrix(2), adjoint, options);
  };
  return substitution(factors, rows, b, x, {first, second}, alone).run(runtime, options);
}

Report eigh_batch(const Runtime& runtime, const ConstBatch& a, const Batch& values, const Batch& vectors,
                  const Options& options, const BatchOptions& batch) {
  const core::Index n = a.first.rows;
  const auto plan = [&]<class T>(T) { return batched::eigh_plan<T>(n, !batch.reads_one_triangle); };
  const auto alone = [&](Member own) {
    const Eigh result = eigh(hermitian_member(own, batch), {.vectors = is_given(vectors)}, options);
    own.write(1, result.values);
    if (result.vectors) own.write(2, *result.vectors);
    return result.report;
  };
  const io::BatchOperands operands{
      io::square_input(a), {"the values", values, {n, 1}}, {"the vectors", vectors, {n, n}}};
  return BatchRoutine(operands, plan, alone).run(runtime, options, batch);
}

Report svd_batch(const Runtime& runtime, const ConstBatch& a, const Batch& u, const Batch& values, const Batch& vt,
                 const Options& options) {
  detail::require(is_given(u) == is_given(vt), "U and Vt come together");
  const core::Index m = a.first.rows, n = a.first.cols, k = std::min(m, n);
  const SvdOptions how{.vectors = is_given(u), .full_matrices = m != n && u.first.cols == m && vt.first.rows == n};
  const auto basis =
      how.vectors ? (how.full_matrices ? batched::Basis::full : batched::Basis::thin) : batched::Basis::none;
  const auto plan = [&]<class T>(T) { return batched::svd_plan<T>({m, n}, basis); };
  const auto alone = [&](Member own) {
    const Svd result = how.vectors ? svd_into(own.matrix(0), own.array(1), own.array(3), how, options)
                                   : svd(own.matrix(0), how, options);
    own.write(2, result.values);
    return result.report;
  };
  const io::BatchOperand left{"U", u, {m, how.full_matrices ? m : k}}, right{"Vt", vt, {how.full_matrices ? n : k, n}};
  return BatchRoutine({io::any_input(a), left, {"the values", values, {k, 1}}, right}, plan, alone)
      .run(runtime, options);
}

Report qr_batch(const Runtime& runtime, const ConstBatch& a, const Batch& q, const Batch& r, const Options& options) {
  const core::Index m = a.first.rows, n = a.first.cols, k = std::min(m, n);
  const batched::Basis basis = is_given(q) ? batched::Basis::thin : batched::Basis::none;
  const auto plan = [&]<class T>(T) { return batched::qr_plan<T>({m, n}, basis); };
  const auto alone = [&](Member own) {
    if (is_given(q) && is_given(r)) return qr_into(own.matrix(0), own.array(1), own.array(2), options);
    const QrDecomposition result = qr(own.matrix(0), is_given(q), options);
    own.write(result.q ? 1 : 2, result.q ? *result.q : result.r);
    return result.report;
  };
  return BatchRoutine({io::any_input(a), {"Q", q, {m, k}}, {"R", r, {k, n}}}, plan, alone).run(runtime, options);
}

Report lstsq_batch(const Runtime& runtime, const ConstBatch& a, const ConstBatch& b, const BatchLstsq& results,
                   std::optional<double> rcond, const Options& options) {
  const core::Index m = a.first.rows, n = a.first.cols, columns = b.first.cols;
  const auto plan = [&]<class T>(T) { return batched::least_squares_methods<T>({m, n}, columns, rcond); };
  const auto alone = [&](Member own) {
    Matrix sides = is_given(b) ? own.matrix(1) : Matrix::borrow(runtime, {nullptr, a.first.precision, m, 0});
    const LstsqSolution result =
        lstsq(own.matrix(0), std::move(sides), {rcond, is_given(results.singular_values)}, options);
    own.write(2, result.x);
    own.write(3, result.singular_values);
    own.write_integers(4, {result.rank});
    own.write(5, result.residual_norms);
    return result.report;
  };
  const io::BatchOperand x{"X", results.x, {n, columns}}, norms{"the residuals", results.residual_norms, {columns, 1}};
  const io::BatchOperand values{"the values", results.singular_values, {std::min(m, n), 1}};
  const auto ranks = io::integers_of("the ranks", results.ranks != nullptr ? a : ConstBatch{}, results.ranks, 1);
  return BatchRoutine({io::any_input(a), io::right_sides(a, b), x, values, ranks, norms}, plan, alone)
      .run(runtime, options);
}

}  // namespace starla

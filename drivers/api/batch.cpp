// Each routine on batches names its operands, its methods, and the function for a single matrix.
#include "codelets/backend/gpu_driver.hpp"
#include "codelets/lu/getrs.hpp"
#include "drivers/api/batch_driver.hpp"
#include "graphs/batched/factors.hpp"
#include "graphs/batched/spectra.hpp"
#include "graphs/cholesky/singularity.hpp"
#include "starla/starla.hpp"

namespace starla {
namespace {

using namespace detail;
using core::batched::Basis;

Matrix hermitian_member(const BatchMember& own, const BatchOptions& batch) {
  return batch.reads_one_triangle ? hermitian_from(Uplo::lower, own.matrix(0)) : own.matrix(0);
}

template <class T> core::batched::MethodPtr test_for(const ConstBatch& a, const BatchOptions& batch) {
  return batch.reads_one_triangle ? nullptr : core::batched::hermitian_test<T>(a.first.rows);
}

BatchOperand right_sides(const ConstBatch& a, const ConstBatch& b) {
  return {"B", b, {a.first.rows, b.first.cols}, false};
}

struct LuArrays {
  ConstBatch b = {};
  Batch x = {};
  BatchLu lu = {};
  Batch signs = {}, logarithms = {};
};

Report run_lu(const Runtime& runtime, const ConstBatch& a, const LuArrays& with, const Options& options,
              const BatchOptions& batch, const std::function<Report(const BatchMember&)>& alone) {
  const core::Index n = a.first.rows, columns = is_given(with.b) ? with.b.first.cols : (is_given(with.x) ? n : 0);
  const bool keeps_pivots = is_given(with.lu.factors) && !is_given(with.x);
  return run_batch(runtime,
                   {square_input(a),
                    is_given(with.b) ? right_sides(a, with.b) : BatchOperand{"B"},
                    {"X", with.x, {n, columns}},
                    {"the factors", with.lu.factors, {n, n}},
                    integers_of("the pivots", with.lu.factors, with.lu.pivots, n, true),
                    {"the signs", with.signs, {1, 1}},
                    {"the logarithms", with.logarithms, {1, 1}}},
                   options, batch,
                   for_any_type([&]<class T>(T) { return core::batched::lu_methods<T>(n, columns, keeps_pivots); }),
                   alone);
}

Report run_substitution(const Runtime& runtime, const ConstBatch& a, const BatchOperand& pivots, const ConstBatch& b,
                        const Batch& x, const std::vector<core::Triangle>& triangles, const Options& options,
                        const std::function<MatrixResult(const BatchMember&)>& solve) {
  const auto plan = [&]<class T>(T) {
    return core::batched::substitution_methods<T>(a.first.rows, b.first.cols, triangles);
  };
  return run_batch(runtime, {square_input(a), pivots, right_sides(a, b), {"X", x, shape_of(b)}}, options, {},
                   for_any_type(plan), [&](const BatchMember& own) {
                     const MatrixResult result = solve(own);
                     own.write(3, result.matrix);
                     return result.report;
                   });
}

}  // namespace

Report cholesky_batch(const Runtime& runtime, const ConstBatch& a, const Batch& l, const Options& options,
                      const BatchOptions& batch) {
  const auto plan = [&]<class T>(T) {
    return BatchRoutine{core::batched::cholesky_methods<T>(a.first.rows), test_for<T>(a, batch),
                        std::string("the matrix may be singular: ") + core::nearly_singular};
  };
  return run_batch(
      runtime, {square_input(a), {"L", l, shape_of(a)}}, options, batch, for_any_type(plan),
      [&](const BatchMember& own) { return cholesky_into(hermitian_member(own, batch), own.array(1), options); });
}

Report lu_batch(const Runtime& runtime, const ConstBatch& a, const BatchLu& lu, const Options& options) {
  return run_lu(runtime, a, {.lu = lu}, options, {}, [&](const BatchMember& own) {
    const Lu result(own.matrix(0), options);
    own.write(3, result.factors());
    own.write_integers(4, result.pivots());
    return result.report();
  });
}

Report solve_batch(const Runtime& runtime, const ConstBatch& a, const ConstBatch& b, const Batch& x,
                   const Options& options, const BatchOptions& batch, const BatchLu& kept) {
  require(b.count == a.count, "the batches hold {} and {} matrices", a.count, b.count);
  return run_lu(runtime, a, {b, x, kept}, options, batch, [&](const BatchMember& own) {
    const Solution result = solve_into(own.matrix(0), own.matrix(1), own.array(2), {}, options);
    if (!result.converged) throw Error(Error::Kind::numerical, result.report.warnings.back());
    return result.report;
  });
}

Report inverse_batch(const Runtime& runtime, const ConstBatch& a, const Batch& x, const Options& options,
                     const BatchOptions& batch) {
  return run_lu(runtime, a, {.x = x}, options, batch,
                [&](const BatchMember& own) { return inverse_into(own.matrix(0), own.array(2), options); });
}

Report slogdet_batch(const Runtime& runtime, const ConstBatch& a, const Batch& signs, const Batch& logarithms,
                     const Options& options) {
  require(is_given(signs) == is_given(logarithms), "the signs and the logarithms come together");
  return run_lu(runtime, a, {.signs = signs, .logarithms = logarithms}, options, {}, [&](const BatchMember& own) {
    const LogDeterminant result = slogdet(own.matrix(0), {}, options);
    own.write(5, std::vector{result.sign.value_or(NAN)});
    own.write(6, std::vector{result.value});
    return result.report;
  });
}

BatchDeterminants slogdet_batch(const Runtime& runtime, const ConstBatch& a, const Options& options) {
  // Each member has a column of the sign's two parts and the logarithm, which the route writes where A lies.
  const core::Index count = std::max<core::Index>(a.count, 0);
  std::vector<std::complex<double>> table(2 * count);
  const std::optional<int> device = count > 0 ? a.first.device : std::nullopt;
  const auto release = [&](void* memory) { core::gpu_driver::release(*device, memory); };
  const std::unique_ptr<void, decltype(release)> on_gpu(
      device ? core::gpu_driver::allocate(*device, 32 * count) : nullptr, release);
  if (device && !on_gpu) throw Error(Error::Kind::resources, "the GPU has no memory left for the determinants");
  auto* const numbers = static_cast<double*>(device ? on_gpu.get() : table.data());
  const bool is_complex = has_imaginary_parts(a.first.precision);
  const Batch signs{
      {numbers, is_complex ? Precision::c128 : Precision::f64, 1, 1, 1, 1, device}, count, is_complex ? 2 : 4};
  const Batch logarithms{{count > 0 ? numbers + 2 : nullptr, Precision::f64, 1, 1, 1, 1, device}, count, 4};
  BatchDeterminants all{.report = slogdet_batch(runtime, a, signs, logarithms, options)};
  if (device)
    table = Matrix::borrow(runtime, ConstArrayView{numbers, Precision::c128, 2 * count, 1, 1, 0, device})
                .entries<std::complex<double>>();
  for (core::Index k = 0; k < count; ++k) {
    all.signs.push_back(is_complex ? table[2 * k] : table[2 * k].real());
    all.logarithms.push_back(table[2 * k + 1].real());
  }
  return all;
}

Report solve_triangular_batch(const Runtime& runtime, const ConstBatch& a, const ConstBatch& b, const Batch& x,
                              const TriangularOptions& triangle, const Options& options) {
  const core::Triangle t{triangle.lower ? core::Uplo::lower : core::Uplo::upper,
                         triangle.adjoint ? core::Op::adjoint : core::Op::none,
                         triangle.unit_diagonal ? core::Diag::unit : core::Diag::non_unit};
  return run_substitution(runtime, a, {"the pivots"}, b, x, {t}, options, [&](const BatchMember& own) {
    return solve_triangular(own.matrix(0), own.matrix(2), triangle, options);
  });
}

Report solve_with_cholesky_batch(const Runtime& runtime, const ConstBatch& factors, bool lower, const ConstBatch& b,
                                 const Batch& x, const Options& options) {
  const core::Triangle l = lower ? core::Triangle{} : core::Triangle{core::Uplo::upper, core::Op::adjoint};
  return run_substitution(
      runtime, factors, {"the pivots"}, b, x, {l, l.under(core::Op::adjoint)}, options,
      [&](const BatchMember& own) { return solve_with_cholesky(own.matrix(0), lower, own.matrix(2), options); });
}

Report solve_with_lu_batch(const Runtime& runtime, const ConstBatch& factors, const std::int32_t* pivots,
                           const ConstBatch& b, const Batch& x, bool adjoint, const Options& options) {
  const auto [first, second] = core::lu_triangles(adjoint ? core::Op::adjoint : core::Op::none);
  return run_substitution(runtime, factors, integers_of("the pivots", factors, pivots, factors.first.rows, false), b, x,
                          {first, second}, options, [&](const BatchMember& own) {
                            return solve_with_lu(own.matrix(0), own.integers(1), own.matrix(2), adjoint, options);
                          });
}

Report eigh_batch(const Runtime& runtime, const ConstBatch& a, const Batch& values, const Batch& vectors,
                  const Options& options, const BatchOptions& batch) {
  const core::Index n = a.first.rows;
  const auto plan = [&]<class T>(T) { return BatchRoutine{core::batched::eigh_methods<T>(n), test_for<T>(a, batch)}; };
  return run_batch(runtime, {square_input(a), {"the values", values, {n, 1}}, {"the vectors", vectors, {n, n}}},
                   options, batch, for_any_type(plan), [&](const BatchMember& own) {
                     const Eigh result = eigh(hermitian_member(own, batch), {.vectors = is_given(vectors)}, options);
                     own.write(1, result.values);
                     if (result.vectors) own.write(2, *result.vectors);
                     return result.report;
                   });
}

Report svd_batch(const Runtime& runtime, const ConstBatch& a, const Batch& u, const Batch& values, const Batch& vt,
                 const Options& options) {
  require(is_given(u) == is_given(vt), "U and Vt come together");
  const auto [rows, cols] = shape_of(a);
  const core::Index order = std::min(rows, cols);
  const bool is_full = rows != cols && u.first.cols == rows && vt.first.rows == cols;
  const Basis basis = is_given(u) ? (is_full ? Basis::full : Basis::thin) : Basis::none;
  return run_batch(runtime,
                   {batch_input("A", a),
                    {"U", u, {rows, is_full ? rows : order}},
                    {"the values", values, {order, 1}},
                    {"Vt", vt, {is_full ? cols : order, cols}}},
                   options, {},
                   for_any_type([&]<class T>(T) { return core::batched::svd_methods<T>(shape_of(a), basis); }),
                   [&](const BatchMember& own) {
                     const SvdOptions how{.vectors = is_given(u), .full_matrices = is_full};
                     const Svd result = how.vectors ? svd_into(own.matrix(0), own.array(1), own.array(3), how, options)
                                                    : svd(own.matrix(0), how, options);
                     own.write(2, result.values);
                     return result.report;
                   });
}

Report qr_batch(const Runtime& runtime, const ConstBatch& a, const Batch& q, const Batch& r, const Options& options) {
  const core::Index order = std::min(a.first.rows, a.first.cols);
  const auto plan = [&]<class T>(T) {
    return core::batched::qr_methods<T>(shape_of(a), is_given(q) ? Basis::thin : Basis::none);
  };
  return run_batch(runtime, {batch_input("A", a), {"Q", q, {a.first.rows, order}}, {"R", r, {order, a.first.cols}}},
                   options, {}, for_any_type(plan), [&](const BatchMember& own) {
                     if (is_given(q) && is_given(r)) return qr_into(own.matrix(0), own.array(1), own.array(2), options);
                     const QrDecomposition result = qr(own.matrix(0), is_given(q), options);
                     if (result.q) own.write(1, *result.q);
                     own.write(2, result.r);
                     return result.report;
                   });
}

Report lstsq_batch(const Runtime& runtime, const ConstBatch& a, const ConstBatch& b, const BatchLstsq& results,
                   std::optional<double> rcond, const Options& options) {
  const auto [rows, cols] = shape_of(a);
  const core::Index columns = b.first.cols;
  return run_batch(
      runtime,
      {batch_input("A", a),
       is_given(b) ? right_sides(a, b) : BatchOperand{"B"},
       {"X", results.x, {cols, columns}},
       {"the values", results.singular_values, {std::min(rows, cols), 1}},
       integers_of("the ranks", results.ranks != nullptr ? a : ConstBatch{}, results.ranks, 1, true),
       {"the residuals", results.residual_norms, {columns, 1}}},
      options, {},
      for_any_type([&]<class T>(T) { return core::batched::least_squares_methods<T>(shape_of(a), columns, rcond); }),
      [&](const BatchMember& own) {
        const ConstArrayView none{nullptr, a.first.precision, a.first.rows, 0};
        const LstsqSolution result = lstsq(own.matrix(0), is_given(b) ? own.matrix(1) : Matrix::borrow(runtime, none),
                                           {rcond, is_given(results.singular_values)}, options);
        own.write(2, result.x);
        own.write(3, result.singular_values);
        own.write_integers(4, {result.rank});
        own.write(5, result.residual_norms);
        return result.report;
      });
}

}  // namespace starla

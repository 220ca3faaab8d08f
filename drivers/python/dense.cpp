// Factorisations, solves and products of dense matrices.
#include "drivers/python/bindings.hpp"

namespace starla::python {
namespace {

void bind_factorisations(nb::module_& module) {
  module.def(
      "hermitian_from",
      [](Uplo triangle, const Held& a) {
        return compute([&] { return Held(hermitian_from(triangle, a.take()), a.length()); }, a.length());
      },
      "triangle"_a, "a"_a);
  module.def(
      "cholesky",
      [](const Held& a, double jitter, const Target& l, const Options& options) {
        return compute([&] { return cholesky_into(a.take(), l.view, options, jitter); }, a.length());
      },
      "a"_a, "jitter"_a, "l"_a, "options"_a);
  module.def(
      "lu",
      [](const Held& a, const Target& factors, const Options& options) {
        auto [report, pivots, rcond] = compute(
            [&] {
              const Lu lu(a.take(), options);
              lu.factors().copy_to(factors.view);
              return std::tuple(lu.report(), lu.pivots(), lu.rcond());
            },
            a.length());
        return std::tuple(std::move(report), as_array(std::move(pivots)), rcond);
      },
      "a"_a, "factors"_a, "options"_a);
  module.def(
      "qr",
      [](const Held& a, const Target* q, const Target& r, const Options& options) {
        return compute(
            [&] {
              if (q != nullptr) return qr_into(a.take(), q->view, r.view, options);
              const QrDecomposition result = qr(a.take(), false, options);
              result.r.copy_to(r.view);
              return result.report;
            },
            chain_length(a));
      },
      "a"_a, "q"_a.none(), "r"_a, "options"_a);
  module.def(
      "polar",
      [](const Held& a, const Target& u, const Target& p, const Options& options) {
        return compute(
            [&] {
              const PolarDecomposition result = polar(a.take(), options);
              result.u.copy_to(u.view);
              result.p.copy_to(p.view);
              return result.report;
            },
            chain_length(a));
      },
      "a"_a, "u"_a, "p"_a, "options"_a);
}

void bind_solves(nb::module_& module) {
  module.def(
      "inverse",
      [](const Held& a, const Target& x, const Options& options) {
        return compute([&] { return inverse_into(a.take(), x.view, options); }, a.length());
      },
      "a"_a, "x"_a, "options"_a);
  module.def(
      "pinv",
      [](const Held& a, Tolerance rcond, const Options& options) {
        return compute([&] { return hold(pinv(a.take(), rcond, options)); }, chain_length(a));
      },
      "a"_a, "rcond"_a.none(), "options"_a);
  module.def(
      "matrix_rank",
      [](const Held& a, Tolerance rcond, const Options& options) {
        Rank rank = compute([&] { return matrix_rank(a.take(), rcond, options); }, chain_length(a));
        return std::pair(std::move(rank.report), rank.value);
      },
      "a"_a, "rcond"_a.none(), "options"_a);
  nb::class_<LstsqSolution>(module, "LstsqSolution")
      .def_ro("rank", &LstsqSolution::rank)
      .def_ro("residual", &LstsqSolution::residual)
      .def_ro("report", &LstsqSolution::report)
      .def_prop_ro("residual_norms", array_of(&LstsqSolution::residual_norms), owned)
      .def_prop_ro("singular_values", array_of(&LstsqSolution::singular_values), owned);
  module.def(
      "lstsq",
      [](const Held& a, const Held& b, Tolerance rcond, const Options& options) {
        return compute(
            [&] {
              LstsqSolution result = lstsq(a.take(), b.take(), {.rcond = rcond, .singular_values = true}, options);
              Held x = hold(result.x);
              return std::pair(std::move(result), std::move(x));
            },
            std::min(chain_length(a), b.length()));
      },
      "a"_a, "b"_a, "rcond"_a.none(), "options"_a);
  module.def(
      "solve_triangular",
      [](const Held& a, const Held& b, bool lower, bool adjoint, bool unit_diagonal, const Options& options) {
        return compute(
            [&] {
              return hold(solve_triangular(a.take(), b.take(), {lower, adjoint, unit_diagonal}, options));
            },
            shortest(a, b));
      },
      "a"_a, "b"_a, "lower"_a, "adjoint"_a, "unit_diagonal"_a, "options"_a);
  module.def(
      "solve_with_cholesky",
      [](const Held& factor, const Held& b, bool lower, const Options& options) {
        return compute([&] { return hold(solve_with_cholesky(factor.take(), lower, b.take(), options)); },
                       shortest(factor, b));
      },
      "factor"_a, "b"_a, "lower"_a, "options"_a);
  module.def(
      "solve_with_lu",
      [](const Held& factors, const Held& b, const Vector<std::int64_t>& pivots, bool adjoint, const Options& options) {
        const std::vector<std::int64_t> all(pivots.data(), pivots.data() + pivots.size());
        return compute([&] { return hold(solve_with_lu(factors.take(), all, b.take(), adjoint, options)); },
                       shortest(factors, b));
      },
      "factors"_a, "b"_a, "pivots"_a, "adjoint"_a, "options"_a);
}

Report run_gemm(const Held& a, const Held& b, const Held* c, const Target& result, bool adjoint_a,
                std::complex<double> alpha, std::complex<double> beta, const Options& options, bool adjoint_b) {
  return compute(
      [&] {
        const Matrix left = a.take();
        const std::optional<Matrix> other = &a == &b ? std::nullopt : std::optional(b.take());
        const Matrix& right = other ? *other : left;
        const GemmOptions how{adjoint_a, alpha, beta, adjoint_b};
        return c == nullptr ? gemm_into(left, right, result.view, how, options)
                            : gemm_into(left, right, c->take(), result.view, how, options);
      },
      shortest(a, b));
}

Report run_herk(const Held& a, const Held* c, const Target& result, bool adjoint_a, double alpha, double beta,
                const Options& options) {
  return compute(
      [&] {
        return herk_into(a.take(), c != nullptr ? std::optional(c->take()) : std::nullopt, result.view,
                         {adjoint_a, alpha, beta}, options);
      },
      a.length());
}

auto run_eigh_with_cholesky(const Held& a, const Held& factor, bool lower, bool vectors,
                            decltype(EighOptions::subset_by_index) by_index,
                            decltype(EighOptions::subset_by_value) by_value, const Options& options) {
  return compute(
      [&] {
        Eigh result = eigh_with_cholesky(a.take(), factor.take(), lower, {vectors, by_index, by_value}, options);
        std::optional<Held> held = hold(result.vectors);
        return std::pair(std::move(result), std::move(held));
      },
      chain_length(a));
}

}  // namespace

void bind_dense(nb::module_& module) {
  bind_factorisations(module);
  bind_solves(module);
  module.def("gemm", run_gemm, "a"_a, "b"_a, "c"_a.none(), "result"_a, "adjoint_a"_a, "alpha"_a, "beta"_a, "options"_a,
             "adjoint_b"_a = false);
  module.def("herk", run_herk, "a"_a, "c"_a.none(), "result"_a, "adjoint_a"_a, "alpha"_a, "beta"_a, "options"_a);
  module.def("eigh_with_cholesky", run_eigh_with_cholesky, "a"_a, "factor"_a, "lower"_a, "vectors"_a,
             "by_index"_a.none(), "by_value"_a.none(), "options"_a);
}

}  // namespace starla::python

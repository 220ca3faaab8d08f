#include <fmt/format.h>

#include <algorithm>

#include "drivers/c/session.hpp"
#include "starla/starla.hpp"

namespace starla::c_api {
namespace {

constexpr bool optional_output = true;

Uplo triangle_of(char uplo) {
  demand(std::string_view("LlUu").find(uplo) != std::string_view::npos, "uplo is neither 'L' nor 'U'");
  return uplo == 'L' || uplo == 'l' ? Uplo::lower : Uplo::upper;
}

bool is_adjoint(char op, const Matrix& a) {
  demand(std::string_view("NnCcTt").find(op) != std::string_view::npos, "an op is none of 'N', 'C' and 'T'");
  demand((op != 'T' && op != 't') || !has_imaginary_parts(a.precision()),
         "the op of a complex matrix is 'N' or 'C', and not 'T'");
  return op != 'N' && op != 'n';
}

void demand_vector(const char* name, const void* entries, std::int64_t count, std::int64_t needed) {
  demand(count == needed, fmt::format("the array of {} has {} entries, and there are {}", name, count, needed));
  demand(entries != nullptr || count == 0, fmt::format("the array of {} is NULL", name));
}

/// As one of the numbers that all ranks must give alike.
template <class T> double number(T value) { return static_cast<double>(value); }

/// Solves with a matrix that is called `name`, where X has as many rows as that has columns.
template <class F>
starla_status serve_solve(const char* routine, std::initializer_list<double> arguments, const char* name,
                          const starla_array* a, const starla_array* b, const starla_array* x, F solve) {
  return serve(routine, arguments, [&](const Session& session) {
    Matrix left = session.input(name, a);
    Matrix right = session.input("B", b);
    const Output solution("X", x, left, left.cols(), right.cols());
    session.deliver(solve(std::move(left), std::move(right), session.options), solution);
  });
}

starla_status serve_eigh(const char* routine, char uplo, const starla_array* a, const starla_array* b, bool is_factor,
                         std::int64_t first, std::int64_t count, double* values, const starla_array* vectors) {
  return serve(routine, {number(uplo), number(first), number(count), number(is_given(b)), number(is_given(vectors))},
               [&](const Session& session) {
                 Matrix left = hermitian_from(triangle_of(uplo), session.input("A", a));
                 demand(first >= 0 && count >= 0 && first <= left.rows() - count,
                        fmt::format("A has the order {}, so it has no {} eigenvalues after its {} smallest",
                                    left.rows(), count, first));
                 demand_vector("eigenvalues", values, count, count);
                 const Output x("the array of vectors", vectors, left, left.rows(), count, optional_output);
                 EighOptions wanted{.vectors = x.is_wanted() && count > 0};
                 if (count > 0) wanted.subset_by_index = {first, first + count - 1};
                 const Options& options = session.options;
                 const Eigh found =
                     is_factor     ? eigh_with_cholesky(std::move(left), session.input("L", b), true, wanted, options)
                     : is_given(b) ? eigh(std::move(left), hermitian_from(triangle_of(uplo), session.input("B", b)),
                                          wanted, options)
                                   : eigh(std::move(left), wanted, options);
                 session.accept(found.report);
                 if (found.vectors) x.write(*found.vectors);
                 std::copy_n(found.values.begin(), count, values);
               });
}

}  // namespace
}  // namespace starla::c_api

starla_status starla_gemm(char op_a, char op_b, double alpha, const starla_array* a, const starla_array* b, double beta,
                          const starla_array* c) {
  using namespace starla::c_api;
  return serve(__func__, {number(op_a), number(op_b), alpha, beta}, [&](const Session& session) {
    const starla::Matrix left = session.input("A", a);
    const starla::Matrix right = session.input("B", b);
    const starla::GemmOptions how{is_adjoint(op_a, left), alpha, beta, is_adjoint(op_b, right)};
    const Output sum("C", c, left, how.adjoint_a ? left.cols() : left.rows(),
                     how.adjoint_b ? right.rows() : right.cols());
    session.deliver(beta == 0 ? gemm(left, right, how, session.options)
                              : gemm(left, right, session.input("C", c), how, session.options),
                    sum);
  });
}

starla_status starla_herk(char op, double alpha, const starla_array* a, double beta, const starla_array* c) {
  using namespace starla::c_api;
  return serve(__func__, {number(op), alpha, beta}, [&](const Session& session) {
    const starla::Matrix left = session.input("A", a);
    const starla::HerkOptions how{is_adjoint(op, left), alpha, beta};
    const std::int64_t order = how.adjoint_a ? left.cols() : left.rows();
    const Output sum("C", c, left, order, order);
    session.deliver(herk(left, beta == 0 ? std::nullopt : std::optional(session.input("C", c)), how, session.options),
                    sum);
  });
}

starla_status starla_cholesky(char uplo, const starla_array* a, const starla_array* l) {
  using namespace starla::c_api;
  return serve(__func__, {number(uplo)}, [&](const Session& session) {
    starla::Matrix given = hermitian_from(triangle_of(uplo), session.input("A", a));
    const Output lower("L", l, given, given.rows(), given.cols());
    const starla::Cholesky factor(std::move(given), session.options);
    session.accept(factor.report());
    lower.write(factor.lower());
  });
}

starla_status starla_lu(const starla_array* a, const starla_array* factors, int64_t count, int* pivots) {
  using namespace starla::c_api;
  return serve(__func__, {}, [&](const Session& session) {
    starla::Matrix given = session.input("A", a);
    const Output packed("the array of factors", factors, given, given.rows(), given.cols());
    demand_vector("pivots", pivots, count, given.rows());
    const starla::Lu lu(std::move(given), session.options);
    session.accept(lu.report());
    packed.write(lu.factors());
    std::ranges::transform(lu.pivots(), pivots, [](std::int64_t row) { return static_cast<int>(row + 1); });
  });
}

starla_status starla_qr(const starla_array* a, const starla_array* q, const starla_array* r) {
  using namespace starla::c_api;
  return serve(__func__, {number(is_given(q))}, [&](const Session& session) {
    starla::Matrix given = session.input("A", a);
    const std::int64_t thin = std::min(given.rows(), given.cols());
    const Output basis("Q", q, given, given.rows(), thin, optional_output);
    const Output triangle("R", r, given, thin, given.cols());
    const starla::QrDecomposition found = qr(std::move(given), basis.is_wanted(), session.options);
    session.accept(found.report);
    if (found.q) basis.write(*found.q);
    triangle.write(found.r);
  });
}

starla_status starla_polar(const starla_array* a, const starla_array* u, const starla_array* p) {
  using namespace starla::c_api;
  return serve(__func__, {number(is_given(p))}, [&](const Session& session) {
    starla::Matrix given = session.input("A", a);
    const Output unitary("U", u, given, given.rows(), given.cols());
    const Output root("P", p, given, given.cols(), given.cols(), optional_output);
    const starla::PolarDecomposition found = polar(std::move(given), session.options);
    session.accept(found.report);
    unitary.write(found.u);
    root.write(found.p);
  });
}

starla_status starla_solve(const starla_array* a, const starla_array* b, const starla_array* x) {
  using namespace starla;
  return c_api::serve_solve(__func__, {}, "A", a, b, x, [](Matrix left, const Matrix& right, const Options& options) {
    Solution found = solve(std::move(left), right, {}, options);
    if (!found.converged) throw Error(Error::Kind::numerical, found.report.warnings.back());
    return MatrixResult{std::move(found.x), std::move(found.report)};
  });
}

starla_status starla_solve_triangular(char uplo, char op, const starla_array* a, const starla_array* b,
                                      const starla_array* x) {
  using namespace starla;
  using namespace c_api;
  return serve_solve(__func__, {number(uplo), number(op)}, "A", a, b, x,
                     [&](Matrix left, Matrix right, const Options& options) {
                       const TriangularOptions how{triangle_of(uplo) == Uplo::lower, is_adjoint(op, left)};
                       return solve_triangular(std::move(left), std::move(right), how, options);
                     });
}

starla_status starla_solve_with_cholesky(const starla_array* l, const starla_array* b, const starla_array* x) {
  using namespace starla;
  return c_api::serve_solve(__func__, {}, "L", l, b, x, [](Matrix left, Matrix right, const Options& options) {
    return solve_with_cholesky(std::move(left), true, std::move(right), options);
  });
}

starla_status starla_solve_with_lu(const starla_array* factors, int64_t count, const int* pivots, const starla_array* b,
                                   const starla_array* x) {
  using namespace starla;
  return c_api::serve_solve(
      __func__, {}, "the array of factors", factors, b, x,
      [&](const Matrix& left, Matrix right, const Options& options) {
        c_api::demand_vector("pivots", pivots, count, left.rows());
        std::vector<std::int64_t> rows(pivots, pivots + count);
        for (std::int64_t& row : rows) {
          if (row < 1 || row > count)
            throw Error(Error::Kind::input,
                        fmt::format("pivot {} is {}, and the rows are 1 to {}", &row - rows.data() + 1, row, count));
          --row;
        }
        return solve_with_lu(left, rows, std::move(right), false, options);
      });
}

starla_status starla_lstsq(const starla_array* a, const starla_array* b, const starla_array* x) {
  using namespace starla;
  return c_api::serve_solve(__func__, {}, "A", a, b, x, [](Matrix left, Matrix right, const Options& options) {
    LstsqSolution found = lstsq(std::move(left), std::move(right), {}, options);
    return MatrixResult{std::move(found.x), std::move(found.report)};
  });
}

starla_status starla_inverse(const starla_array* a, const starla_array* x) {
  using namespace starla::c_api;
  return serve(__func__, {}, [&](const Session& session) {
    starla::Matrix given = session.input("A", a);
    const Output result("X", x, given, given.cols(), given.rows());
    session.deliver(inverse(std::move(given), session.options), result);
  });
}

starla_status starla_eigh(char uplo, const starla_array* a, const starla_array* b, int64_t first, int64_t count,
                          double* values, const starla_array* vectors) {
  return starla::c_api::serve_eigh(__func__, uplo, a, b, false, first, count, values, vectors);
}

starla_status starla_eigh_with_cholesky(char uplo, const starla_array* a, const starla_array* l, int64_t first,
                                        int64_t count, double* values, const starla_array* vectors) {
  return starla::c_api::serve_eigh(__func__, uplo, a, l, true, first, count, values, vectors);
}

starla_status starla_svd(const starla_array* a, int64_t count, double* values, const starla_array* u,
                         const starla_array* vt) {
  using namespace starla::c_api;
  return serve(__func__, {number(is_given(u)), number(is_given(vt))}, [&](const Session& session) {
    starla::Matrix given = session.input("A", a);
    demand_vector("singular values", values, count, std::min(given.rows(), given.cols()));
    const Output left("U", u, given, given.rows(), count, optional_output);
    const Output right("VT", vt, given, count, given.cols(), optional_output);
    const starla::Svd found =
        svd(std::move(given), {.vectors = left.is_wanted() || right.is_wanted()}, session.options);
    session.accept(found.report);
    if (found.u) left.write(*found.u);
    if (found.vt) right.write(*found.vt);
    std::ranges::copy(found.values, values);
  });
}

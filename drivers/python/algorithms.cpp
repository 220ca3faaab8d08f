// Each algorithm takes its options in a dict, and returns a dict of its results and its report.
#include "drivers/api/internals.hpp"
#include "drivers/python/bindings.hpp"

namespace starla::python {
namespace {

using Count = std::optional<std::int64_t>;
using Real = std::optional<double>;

template <class T> T get(const nb::dict& options, const char* key) {
  if constexpr (std::is_enum_v<T>) {
    return static_cast<T>(get<int>(options, key));
  } else {
    const nb::object given = options[key];
    T value{};
    if (!nb::try_cast(given, value))
      throw nb::type_error((std::string(key) + " cannot be " + nb::repr(given).c_str()).c_str());
    return value;
  }
}

/// Gives `work` the options that all algorithms share.
template <class F> auto perform(const nb::dict& o, F work, Length length = Length::any) {
  const Options options{
      .math = get<Math>(o, "math"), .check = get<bool>(o, "check"), .seed = get<std::uint64_t>(o, "seed")};
  return compute([&] { return work(options); }, length);
}

class Results {
 public:
  explicit Results(const Report& report) {
    (*this)("method", report.method)("seconds", report.seconds)("cpu_tasks", report.cpu_tasks);
    (*this)("cuda_tasks", report.cuda_tasks)("bytes_to_gpu", report.bytes_to_gpu)("bytes_from_gpu",
                                                                                  report.bytes_from_gpu);
    (*this)("gpu_peak_bytes", report.gpu_peak_bytes)("warnings", report.warnings);
    (*this)("check", report.check ? Real(report.check->ratio) : std::nullopt);
  }

  template <class T> Results& operator()(const char* key, T&& value) {
    dict_[key] = nb::cast(std::forward<T>(value));
    return *this;
  }
  nb::dict dict() const { return dict_; }

 private:
  nb::dict dict_;
};

/// A result whose matrices have passed to Python's hands.
template <class Result> struct Outcome : Result {
  std::vector<Held> matrices;

  Outcome(Result result) : Result(std::move(result)) {}
  Outcome&& hold(Matrix Result::*matrix) && {
    matrices.emplace_back(std::move(this->*matrix));
    return std::move(*this);
  }
  Outcome&& hold(std::optional<Matrix> Result::*matrix) && {
    if (this->*matrix) matrices.emplace_back(std::move(*(this->*matrix)));
    return std::move(*this);
  }
  Results results() { return Results(this->report)("matrices", std::move(matrices)); }
};

template <class F> nb::dict matrix_result(const nb::dict& o, Length length, F work) {
  const auto held = [&](const Options& options) { return Outcome(work(options)).hold(&MatrixResult::matrix); };
  return perform(o, held, length).results().dict();
}

template <class F> nb::dict report_of(const nb::dict& o, Length length, F work) {
  return Results(perform(o, work, length)).dict();
}

/// None, if the matrix takes a more general method.
template <class F> nb::object if_positive_definite(F work) try {
  return work();
} catch (const detail::NotPositiveDefinite&) {
  return nb::none();
}

nb::dict run_cholesky(const Held& a, const Target& l, const nb::dict& o) {
  return report_of(o, a.length(), [&, jitter = get<double>(o, "jitter")](const Options& options) {
    return cholesky_into(a.take(), l.view, options, jitter);
  });
}

nb::object run_inverse(const Held& a, const Target& x, const nb::dict& o) {
  return if_positive_definite([&] {
    return report_of(o, a.length(), [&](const Options& options) { return inverse_into(a.take(), x.view, options); });
  });
}

nb::object run_cholesky_solve(const Held& a, const Held& b, const Target& x, const nb::dict& o) {
  return if_positive_definite([&] {
    return report_of(o, std::min(a.length(), b.length()),
                     [&](const Options& options) { return cholesky_solve_into(a.take(), b.take(), x.view, options); });
  });
}

nb::object run_cholesky_logdet(const Held& a, const nb::dict& o) {
  const auto factorise = [&](const Options& options) {
    const Cholesky factor(a.take(), options);
    return std::pair(factor.report(), factor.logdet());
  };
  return if_positive_definite([&] {
    const auto [report, value] = perform(o, factorise, a.length());
    return Results(report)("value", value)("sign", 1.0)("standard_error", 0.0)("converged", true).dict();
  });
}

nb::dict run_gemm(const Held& a, const Held& b, const Target& result, const nb::dict& o) {
  const GemmOptions how{get<bool>(o, "adjoint_a"), get<std::complex<double>>(o, "alpha"),
                        get<std::complex<double>>(o, "beta")};
  return report_of(o, std::min(a.length(), b.length()), [&, c = get<const Held*>(o, "c")](const Options& options) {
    const Matrix left = a.take();
    const std::optional<Matrix> other = &a == &b ? std::nullopt : std::optional(b.take());
    const Matrix& right = other ? *other : left;
    return c == nullptr ? gemm_into(left, right, result.view, how, options)
                        : gemm_into(left, right, c->take(), result.view, how, options);
  });
}

nb::dict run_apply(const Held& a, const Held& x, const nb::dict& o) {
  return matrix_result(o, std::min(a.length(), x.length()),
                       [&](const Options& options) { return a.op().apply(x.take(), options); });
}

nb::dict run_solve(const Held& a, const Held& b, const nb::dict& o) {
  const SolveOptions how{get<SolveMethod>(o, "method"), get<Real>(o, "tol"), get<Count>(o, "maxiter")};
  auto r = perform(
      o, [&](const Options& options) { return Outcome(solve(a.op(), b.take(), how, options)).hold(&Solution::x); },
      how.method == SolveMethod::automatic ? std::min(a.length(), b.length()) : Length::any);
  return r.results()("residual", r.residual)("converged", r.converged)("iterations", r.iterations).dict();
}

nb::dict run_logdet(const Held& a, const nb::dict& o) {
  const LogdetOptions how{get<LogdetMethod>(o, "method"), get<Real>(o, "tol"), get<Count>(o, "maxiter")};
  const auto r = perform(
      o, [&](const Options& options) { return logdet(a.op(), how, options); },
      how.method == LogdetMethod::automatic ? a.length() : Length::any);
  return Results(r.report)("value", r.value)("sign", r.sign)("standard_error", r.standard_error)("converged",
                                                                                                 r.converged)
      .dict();
}

nb::dict run_svd(const Held& a, const nb::dict& o) {
  const SvdOptions how{get<SvdMethod>(o, "method"), get<Count>(o, "rank"),
                       get<bool>(o, "vectors"),     get<bool>(o, "center"),
                       get<Real>(o, "tol"),         get<Count>(o, "maxiter").value_or(SvdOptions().max_passes)};
  const auto decompose = [&, is_lazy = get<bool>(o, "lazy"), u = get<const Target*>(o, "u"),
                          vt = get<const Target*>(o, "vt")](const Options& options) {
    if (is_lazy) return Outcome(svd(a.op(), how, options)).hold(&Svd::u).hold(&Svd::vt);
    return Outcome(u != nullptr ? svd_into(a.take(), u->view, vt->view, how, options) : svd(a.take(), how, options));
  };
  auto r = perform(o, decompose, std::min(a.length(), length_for(a.shape().first, a.shape().second)));
  Results results = r.results()("values", as_array(r.values))("converged", r.converged);
  if (r.passes > 0) results("residuals", as_array(r.residuals))("passes", r.passes);
  if (r.centring) {
    results("means", as_array(r.centring->means))("explained_variance", as_array(r.centring->explained_variance));
    results("explained_variance_ratio", as_array(r.centring->explained_variance_ratio));
  }
  return results.dict();
}

nb::dict run_eig(const Held& a, const nb::dict& o) {
  const EigOptions how{get<Count>(o, "k"),
                       get<Which>(o, "which"),
                       get<EigMethod>(o, "method"),
                       get<Real>(o, "tol"),
                       get<Count>(o, "maxiter").value_or(EigOptions().max_restarts),
                       get<bool>(o, "return_eigenvectors"),
                       get<Preconditioner>(o, "preconditioner")};
  auto r =
      perform(o, [&](const Options& options) { return Outcome(eig(a.op(), how, options)).hold(&Eigenpairs::vectors); });
  Results results = r.results()("values", as_array(r.values))("residuals", as_array(r.residuals));
  return results("converged", r.converged)("pair_converged", r.pair_converged)("products", r.products)("restarts",
                                                                                                       r.restarts)
      .dict();
}

nb::dict run_arnoldi(const Held& a, const nb::dict& o) {
  auto r = perform(o, [&, start = get<const Held*>(o, "v0"),
                       steps = get<std::int64_t>(o, "steps")](const Options& options) {
    return Outcome(start == nullptr ? arnoldi(a.op(), steps, options) : arnoldi(a.op(), start->take(), steps, options))
        .hold(&ArnoldiDecomposition::q)
        .hold(&ArnoldiDecomposition::h);
  });
  return r.results()("ritz_values", as_array(r.ritz_values))("breakdowns", r.breakdowns).dict();
}

EstimateOptions estimate_options(const nb::dict& o) {
  return {get<Estimator>(o, "method"), get<Real>(o, "tol"), get<Count>(o, "probes"), get<Probe>(o, "probe")};
}

Results results_of(const Estimate& r) {
  return Results(r.report)("standard_error", r.standard_error)("products", r.products)("converged", r.converged)(
      "rule", r.rule);
}

nb::dict run_trace(const Held& a, const nb::dict& o) {
  const auto r =
      perform(o, [&, how = estimate_options(o)](const Options& options) { return trace(a.op(), how, options); });
  return results_of(r)("value", r.value).dict();
}

nb::dict run_diag(const Held& a, const nb::dict& o) {
  auto r = perform(o, [&, offset = get<std::int64_t>(o, "k"), how = estimate_options(o)](const Options& options) {
    return diag(a.op(), offset, how, options);
  });
  return results_of(r)("values", as_array(std::move(r.values)))("standard_errors",
                                                                as_array(std::move(r.standard_errors)))
      .dict();
}

nb::dict run_partition(const nb::dict& o) {
  const auto path = get<nb::bytes>(o, "path");
  const std::string input(path.c_str(), path.size());
  const auto starts = get<Vector<std::int64_t>>(o, "starts");
  const auto neighbours = get<Vector<std::int64_t>>(o, "neighbours");
  const auto edge_weights = get<Vector<double>>(o, "edge_weights");
  const auto vertex_weights = get<Vector<std::int64_t>>(o, "vertex_weights");
  const PartitionOptions how{get<std::int64_t>(o, "parts"), get<double>(o, "imbalance"), get<bool>(o, "refine"),
                             get<Laplacian>(o, "laplacian"), get<Preconditioner>(o, "preconditioner")};
  auto r = perform(o, [&, weighted = get<bool>(o, "weighted")](const Options& options) {
    const Graph graph = !input.empty()
                            ? Graph::load(runtime(), input, weighted)
                            : Graph::of(runtime(), static_cast<std::int64_t>(starts.size()) - 1, starts.data(),
                                        neighbours.data(), weighted ? edge_weights.data() : nullptr,
                                        vertex_weights.size() > 0 ? vertex_weights.data() : nullptr);
    return partition(graph, how, options);
  });
  Results results = Results(r.report)("values", as_array(std::move(r.labels)))("cut", r.cut)("imbalance", r.imbalance);
  return results("converged", r.balanced)("part_sizes", r.part_sizes)("part_weights", r.part_weights).dict();
}

}  // namespace

void bind_algorithms(nb::module_& module) {
  module.def("cholesky", run_cholesky).def("inverse", run_inverse).def("gemm", run_gemm).def("apply", run_apply);
  module.def("cholesky_solve", run_cholesky_solve).def("cholesky_logdet", run_cholesky_logdet);
  module.def("solve", run_solve).def("logdet", run_logdet).def("svd", run_svd).def("eig", run_eig);
  module.def("arnoldi", run_arnoldi).def("trace", run_trace).def("diag", run_diag).def("partition", run_partition);
}

}  // namespace starla::python

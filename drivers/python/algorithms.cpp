// The algorithms that take an operator, and some also a matrix.
#include "drivers/python/bindings.hpp"

namespace starla::python {
namespace {

Solution run_solve(const Held& a, const Held& b, const Target& x, SolveMethod method, Tolerance tol, Count maxiter,
                   const Options& options) {
  const SolveOptions how{method, tol, maxiter};
  return compute(
      [&] {
        Solution result = a.is_matrix() ? solve_into(a.take(), b.take(), x.view, how, options)
                                        : solve(a.op(), b.take(), how, options);
        const Matrix found = std::move(result.x);
        if (!a.is_matrix()) found.copy_to(x.view);
        return result;
      },
      method == SolveMethod::automatic ? shortest(a, b) : Length::any);
}

LogDeterminant run_logdet(const Held& a, bool allows_singular, LogdetMethod method, Tolerance tol, Count maxiter,
                          const Options& options) {
  const auto of = [&, how = LogdetOptions{method, tol, maxiter}]<class A>(A&& operand) {
    return allows_singular ? slogdet(std::forward<A>(operand), how, options)
                           : logdet(std::forward<A>(operand), how, options);
  };
  return compute([&] { return a.is_matrix() ? of(a.take()) : of(a.op()); },
                 method == LogdetMethod::automatic ? a.length() : Length::any);
}

/// The vectors of a matrix go to the targets, and those of an operator are returned.
auto run_svd(const Held& a, const Target* u, const Target* vt, SvdMethod method, Count rank, bool vectors, bool center,
             Tolerance tol, Count maxiter, bool full_matrices, const Options& options) {
  const SvdOptions how{method, rank,         vectors, center, tol, maxiter.value_or(SvdOptions().max_passes),
                       {},     full_matrices};
  return compute(
      [&] {
        Svd result = !a.is_matrix()
                         ? svd(a.op(), how, options)
                         : (u != nullptr && vt != nullptr ? svd_into(a.take(), u->view, vt->view, how, options)
                                                          : svd(a.take(), how, options));
        std::pair factors(hold(result.u), hold(result.vt));
        return std::tuple(std::move(result), std::move(factors.first), std::move(factors.second));
      },
      chain_length(a));
}

auto run_eigh(const Held& a, const Held* b, bool vectors, decltype(EighOptions::subset_by_index) by_index,
              decltype(EighOptions::subset_by_value) by_value, const Options& options) {
  const EighOptions how{vectors, by_index, by_value};
  return compute(
      [&] {
        Eigh result = b == nullptr ? eigh(a.take(), how, options) : eigh(a.take(), b->take(), how, options);
        std::optional<Held> held = hold(result.vectors);
        return std::pair(std::move(result), std::move(held));
      },
      chain_length(a));
}

auto run_eig(const Held& a, Count k, Which which, EigMethod method, Preconditioner preconditioner, Tolerance tol,
             Count maxiter, bool vectors, std::optional<std::complex<double>> shift, const Held* mass,
             const Options& options) {
  return compute([&] {
    EigOptions how{k, which, method, tol, maxiter.value_or(EigOptions().max_restarts), vectors, preconditioner, shift};
    if (mass != nullptr) how.mass = mass->op();
    Eigenpairs result = eig(a.op(), how, options);
    std::optional<Held> held = hold(result.vectors);
    return std::pair(std::move(result), std::move(held));
  });
}

auto run_arnoldi(const Held& a, const Held* start, std::int64_t steps, const Options& options) {
  return compute([&] {
    ArnoldiDecomposition result =
        start == nullptr ? arnoldi(a.op(), steps, options) : arnoldi(a.op(), start->take(), steps, options);
    std::pair factors(hold(result.q), hold(result.h));
    return std::tuple(std::move(result), std::move(factors.first), std::move(factors.second));
  });
}

void bind_estimates(nb::module_& module) {
  nb::class_<EstimateOptions>(module, "EstimateOptions")
      .def(nb::init<Estimator, Tolerance, Count, Probe>(), "method"_a, "tol"_a.none(), "probes"_a.none(), "probe"_a);
  module.def(
      "trace",
      [](const Held& a, const EstimateOptions& how, const Options& options) {
        return compute([&] { return trace(a.op(), how, options); });
      },
      "a"_a, "how"_a, "options"_a);
  module.def(
      "diag",
      [](const Held& a, std::int64_t offset, const EstimateOptions& how, const Options& options) {
        return compute([&] { return diag(a.op(), offset, how, options); });
      },
      "a"_a, "offset"_a, "how"_a, "options"_a);
}

void bind_partition(nb::module_& module) {
  nb::class_<PartitionOptions>(module, "PartitionOptions")
      .def(nb::init<std::int64_t, double, bool, Laplacian, Preconditioner>(), "parts"_a, "imbalance"_a, "refine"_a,
           "laplacian"_a, "preconditioner"_a);
  module.def(
      "partition_file",
      [](const nb::bytes& path, bool weighted, const PartitionOptions& how, const Options& options) {
        const std::string input(path.c_str(), path.size());
        return compute([&] { return partition(Graph::load(runtime(), input, weighted), how, options); });
      },
      "path"_a, "weighted"_a, "how"_a, "options"_a);
  module.def(
      "partition_rows",
      [](const Vector<std::int64_t>& starts, const Vector<std::int64_t>& neighbours,
         const std::optional<Vector<double>>& edge_weights, const std::optional<Vector<std::int64_t>>& vertex_weights,
         const PartitionOptions& how, const Options& options) {
        return compute([&] {
          const Graph graph = Graph::of(runtime(), static_cast<std::int64_t>(starts.size()) - 1, starts.data(),
                                        neighbours.data(), edge_weights ? edge_weights->data() : nullptr,
                                        vertex_weights ? vertex_weights->data() : nullptr);
          return partition(graph, how, options);
        });
      },
      "starts"_a, "neighbours"_a, "edge_weights"_a.none(), "vertex_weights"_a.none(), "how"_a, "options"_a);
}

}  // namespace

void bind_algorithms(nb::module_& module) {
  module.def(
      "apply",
      [](const Held& a, const Held& x, const Options& options) {
        return compute([&] { return hold(a.op().apply(x.take(), options)); }, shortest(a, x));
      },
      "a"_a, "x"_a, "options"_a);
  module.def(
      "form_with_report",
      [](const Held& a, Count tile, const Options& options) {
        return compute([&] { return hold(a.op().form(tile, options)); });
      },
      "a"_a, "tile"_a.none(), "options"_a);
  module.def("solve", run_solve, "a"_a, "b"_a, "x"_a, "method"_a, "tol"_a.none(), "maxiter"_a.none(), "options"_a);
  module.def("logdet", run_logdet, "a"_a, "allows_singular"_a, "method"_a, "tol"_a.none(), "maxiter"_a.none(),
             "options"_a);
  module.def("svd", run_svd, "a"_a, "u"_a.none(), "vt"_a.none(), "method"_a, "rank"_a.none(), "vectors"_a, "center"_a,
             "tol"_a.none(), "maxiter"_a.none(), "full_matrices"_a, "options"_a);
  module.def("eigh", run_eigh, "a"_a, "b"_a.none(), "vectors"_a, "by_index"_a.none(), "by_value"_a.none(), "options"_a);
  module.def("eig", run_eig, "a"_a, "k"_a.none(), "which"_a, "method"_a, "preconditioner"_a, "tol"_a.none(),
             "maxiter"_a.none(), "vectors"_a, "shift"_a.none(), "mass"_a.none(), "options"_a);
  module.def("arnoldi", run_arnoldi, "a"_a, "start"_a.none(), "steps"_a, "options"_a);
  bind_estimates(module);
  bind_partition(module);
}

}  // namespace starla::python

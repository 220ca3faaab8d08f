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

void bind_solve(nb::module_& module) {
  nb::class_<Solution>(module, "Solution")
      .def_ro("residual", &Solution::residual)
      .def_ro("backward_error", &Solution::backward_error)
      .def_ro("converged", &Solution::converged)
      .def_ro("iterations", &Solution::iterations)
      .def_ro("report", &Solution::report);
  module.def("solve", run_solve, "a"_a, "b"_a, "x"_a, "method"_a, "tol"_a.none(), "maxiter"_a.none(), "options"_a);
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

void bind_logdet(nb::module_& module) {
  nb::class_<LogDeterminant>(module, "LogDeterminant")
      .def_ro("value", &LogDeterminant::value)
      .def_ro("sign", &LogDeterminant::sign)
      .def_ro("standard_error", &LogDeterminant::standard_error)
      .def_ro("converged", &LogDeterminant::converged)
      .def_ro("is_real", &LogDeterminant::is_real)
      .def_ro("report", &LogDeterminant::report);
  module.def("logdet", run_logdet, "a"_a, "allows_singular"_a, "method"_a, "tol"_a.none(), "maxiter"_a.none(),
             "options"_a);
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

void bind_svd(nb::module_& module) {
  nb::class_<Svd::Centring>(module, "Centring")
      .def_prop_ro("means", array_of(&Svd::Centring::means), owned)
      .def_prop_ro("explained_variance", array_of(&Svd::Centring::explained_variance), owned)
      .def_prop_ro("explained_variance_ratio", array_of(&Svd::Centring::explained_variance_ratio), owned);
  nb::class_<Svd>(module, "Svd")
      .def_ro("centring", &Svd::centring)
      .def_ro("passes", &Svd::passes)
      .def_ro("converged", &Svd::converged)
      .def_ro("report", &Svd::report)
      .def_prop_ro("values", array_of(&Svd::values), owned)
      .def_prop_ro("residuals", array_of(&Svd::residuals), owned);
  module.def("svd", run_svd, "a"_a, "u"_a.none(), "vt"_a.none(), "method"_a, "rank"_a.none(), "vectors"_a, "center"_a,
             "tol"_a.none(), "maxiter"_a.none(), "full_matrices"_a, "options"_a);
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

void bind_eigh(nb::module_& module) {
  nb::class_<Eigh>(module, "Eigh")
      .def_ro("report", &Eigh::report)
      .def_prop_ro("values", array_of(&Eigh::values), owned);
  module.def("eigh", run_eigh, "a"_a, "b"_a.none(), "vectors"_a, "by_index"_a.none(), "by_value"_a.none(), "options"_a);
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

void bind_eig(nb::module_& module) {
  nb::class_<Eigenpairs>(module, "Eigenpairs")
      .def_ro("pair_converged", &Eigenpairs::pair_converged)
      .def_ro("converged", &Eigenpairs::converged)
      .def_ro("products", &Eigenpairs::products)
      .def_ro("restarts", &Eigenpairs::restarts)
      .def_ro("report", &Eigenpairs::report)
      .def_prop_ro("values", array_of(&Eigenpairs::values), owned)
      .def_prop_ro("residuals", array_of(&Eigenpairs::residuals), owned);
  module.def("eig", run_eig, "a"_a, "k"_a.none(), "which"_a, "method"_a, "preconditioner"_a, "tol"_a.none(),
             "maxiter"_a.none(), "vectors"_a, "shift"_a.none(), "mass"_a.none(), "options"_a);
}

auto run_arnoldi(const Held& a, const Held* start, std::int64_t steps, const Options& options) {
  return compute([&] {
    ArnoldiDecomposition result =
        start == nullptr ? arnoldi(a.op(), steps, options) : arnoldi(a.op(), start->take(), steps, options);
    std::pair factors(hold(result.q), hold(result.h));
    return std::tuple(std::move(result), std::move(factors.first), std::move(factors.second));
  });
}

void bind_arnoldi(nb::module_& module) {
  nb::class_<ArnoldiDecomposition>(module, "ArnoldiDecomposition")
      .def_ro("breakdowns", &ArnoldiDecomposition::breakdowns)
      .def_ro("report", &ArnoldiDecomposition::report)
      .def_prop_ro("ritz_values", array_of(&ArnoldiDecomposition::ritz_values), owned);
  module.def("arnoldi", run_arnoldi, "a"_a, "start"_a.none(), "steps"_a, "options"_a);
}

void bind_estimates(nb::module_& module) {
  nb::class_<Estimate>(module, "Estimate")
      .def_ro("standard_error", &Estimate::standard_error)
      .def_ro("products", &Estimate::products)
      .def_ro("converged", &Estimate::converged)
      .def_ro("rule", &Estimate::rule)
      .def_ro("report", &Estimate::report);
  nb::class_<Trace, Estimate>(module, "Trace").def_ro("value", &Trace::value);
  nb::class_<Diagonal, Estimate>(module, "Diagonal")
      .def_prop_ro("values", array_of(&Diagonal::values), owned)
      .def_prop_ro("standard_errors", array_of(&Diagonal::standard_errors), owned);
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

template <class I> void bind_partition_of_rows(nb::module_& module) {
  module.def(
      "partition_rows",
      [](const Vector<I>& starts, const Vector<I>& neighbours, const std::optional<Vector<double>>& edge_weights,
         const std::optional<Vector<std::int64_t>>& vertex_weights, std::int64_t weights_per_vertex,
         const PartitionOptions& how, const Options& options) {
        return compute([&] {
          const Graph graph = Graph::of(runtime(), static_cast<std::int64_t>(starts.size()) - 1, starts.data(),
                                        neighbours.data(), edge_weights ? edge_weights->data() : nullptr,
                                        vertex_weights ? vertex_weights->data() : nullptr, weights_per_vertex);
          return partition(graph, how, options);
        });
      },
      "starts"_a, "neighbours"_a, "edge_weights"_a.none(), "vertex_weights"_a.none(), "weights_per_vertex"_a, "how"_a,
      "options"_a);
}

void bind_partition(nb::module_& module) {
  nb::class_<Partition>(module, "Partition")
      .def_ro("cut", &Partition::cut)
      .def_ro("imbalance", &Partition::imbalance)
      .def_ro("balanced", &Partition::balanced)
      .def_ro("why_unbalanced", &Partition::why_unbalanced)
      .def_ro("part_sizes", &Partition::part_sizes)
      .def_ro("part_weights", &Partition::part_weights)
      .def_ro("report", &Partition::report)
      .def_prop_ro("labels", array_of(&Partition::labels), owned);
  nb::class_<PartitionOptions>(module, "PartitionOptions")
      .def(nb::init<std::int64_t, double, bool, Laplacian, Preconditioner, bool, std::vector<double>>(), "parts"_a,
           "imbalance"_a, "refine"_a, "laplacian"_a, "preconditioner"_a, "embedding"_a, "targets"_a);
  module.def(
      "partition_file",
      [](const nb::bytes& path, bool weighted, const PartitionOptions& how, const Options& options) {
        const std::string input(path.c_str(), path.size());
        return compute([&] { return partition(Graph::load(runtime(), input, weighted), how, options); });
      },
      "path"_a, "weighted"_a, "how"_a, "options"_a);
  using Indices = nb::ndarray<const std::int32_t, nb::ndim<1>, nb::c_contig, nb::device::cuda>;
  using Weights = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cuda>;
  module.def(
      "partition_on_gpu",
      [](const Indices& starts, const Indices& neighbours, const std::optional<Weights>& edge_weights,
         std::uintptr_t stream, const std::optional<Vector<std::int64_t>>& vertex_weights,
         std::int64_t weights_per_vertex, const PartitionOptions& how, const Options& options) {
        const GraphOnGpu graph{starts.shape_ptr()[0] - 1,
                               neighbours.shape_ptr()[0],
                               starts.data(),
                               neighbours.data(),
                               edge_weights ? edge_weights->data() : nullptr,
                               starts.device_id(),
                               reinterpret_cast<void*>(stream),
                               vertex_weights ? vertex_weights->data() : nullptr,
                               weights_per_vertex};
        return compute([&] { return partition(runtime(), graph, how, options); });
      },
      "starts"_a.noconvert(), "neighbours"_a.noconvert(), "edge_weights"_a.noconvert().none(), "stream"_a,
      "vertex_weights"_a.none(), "weights_per_vertex"_a, "how"_a, "options"_a);
  bind_partition_of_rows<std::int64_t>(module);
  bind_partition_of_rows<std::int32_t>(module);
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
  bind_solve(module);
  bind_logdet(module);
  bind_svd(module);
  bind_eigh(module);
  bind_eig(module);
  bind_arnoldi(module);
  bind_estimates(module);
  bind_partition(module);
}

}  // namespace starla::python

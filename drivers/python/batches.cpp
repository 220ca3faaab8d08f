// The routines on batches.
#include <nanobind/stl/pair.h>

#include "drivers/python/bindings.hpp"

namespace starla::python {
namespace {

/// The arrays of one call, in the order of the C++ function's. Each has a dimension for the batch, unless it is a
/// single matrix. Integers lie with no gaps.
class Batches {
 public:
  using Array = nb::ndarray<nb::ro>;

  Batches(std::vector<std::optional<Array>> arrays, std::uintptr_t stream, const Options& how, bool reads_one_triangle,
          bool tolerates_failures)
      : options(how), batch{reads_one_triangle, tolerates_failures, &log}, arrays_(std::move(arrays)) {
    for (const std::optional<Array>& array : arrays_) {
      Batch& own = batches_.emplace_back();
      if (!array || array->dtype() == nb::dtype<std::int32_t>()) continue;
      own = {view_of_member(*array, stream), 1, 0};
      if (array->ndim() == 3) own = {own.first, array->shape_ptr()[0], array->stride(0)};
    }
  }

  const Batch& operator[](std::size_t place) const { return batches_.at(place); }
  std::int32_t* integers(std::size_t place) const {
    return arrays_.at(place) ? static_cast<std::int32_t*>(const_cast<void*>(arrays_[place]->data())) : nullptr;
  }

  /// The order of one matrix that would take as long.
  Length length() const {
    double volume = 0;
    for (const Batch& own : batches_) {
      const auto side =
          static_cast<double>(std::max<std::int64_t>(std::min(batches_[0].first.rows, batches_[0].first.cols), 32));
      volume = std::max(volume, side * static_cast<double>(own.count * own.first.rows * own.first.cols));
    }
    return length_for(std::llround(std::cbrt(volume)), 1, batches_[0].first.device.has_value());
  }

  Options options;
  BatchLog log;
  BatchOptions batch;

 private:
  std::vector<std::optional<Array>> arrays_;
  std::vector<Batch> batches_;
};

template <class... Arguments> auto computing(Report (*routine)(const Batches&, Arguments...)) {
  return [routine](const Batches& all, Arguments... arguments) {
    return compute([&] { return routine(all, arguments...); }, all.length());
  };
}

}  // namespace

void bind_batches(nb::module_& module) {
  using B = const Batches&;
  nb::class_<Batches> batches(module, "Batches");
  const auto def = [&](const char* name, auto routine, const auto&... names) {
    batches.def(name, computing(+routine), names...);
  };

  batches.def(nb::init<std::vector<std::optional<Batches::Array>>, std::uintptr_t, const Options&, bool, bool>(),
              "arrays"_a.noconvert(), "stream"_a, "options"_a, "reads_one_triangle"_a, "tolerates_failures"_a);
  batches.def_prop_ro("alone", [](B all) { return all.log.alone; });
  batches.def_prop_ro("failures", [](B all) {
    std::vector<std::pair<std::int64_t, int>> failures;
    failures.reserve(all.log.failures.size());
    for (const auto& [member, info] : all.log.failures) failures.emplace_back(member, info);
    return failures;
  });

  def("cholesky", [](B x) { return cholesky_batch(runtime(), x[0], x[1], x.options, x.batch); });
  def("lu", [](B x) { return lu_batch(runtime(), x[0], {x[1], x.integers(2)}, x.options); });
  def("solve", [](B x) { return solve_batch(runtime(), x[0], x[1], x[2], x.options, x.batch, {x[3], x.integers(4)}); });
  def("inverse", [](B x) { return inverse_batch(runtime(), x[0], x[1], x.options, x.batch); });
  def("slogdet", [](B x) { return slogdet_batch(runtime(), x[0], x[1], x[2], x.options); });
  def("solve_triangular", [](B x, bool lower, bool adjoint, bool unit) {
    return solve_triangular_batch(runtime(), x[0], x[1], x[2], {lower, adjoint, unit}, x.options);
  });
  def("solve_with_cholesky",
      [](B x, bool lower) { return solve_with_cholesky_batch(runtime(), x[0], lower, x[1], x[2], x.options); });
  def("solve_with_lu", [](B x, bool adjoint) {
    return solve_with_lu_batch(runtime(), x[0], x.integers(1), x[2], x[3], adjoint, x.options);
  });
  def("eigh", [](B x) { return eigh_batch(runtime(), x[0], x[1], x[2], x.options, x.batch); });
  def("svd", [](B x) { return svd_batch(runtime(), x[0], x[1], x[2], x[3], x.options); });
  def("polar", [](B x) { return polar_batch(runtime(), x[0], x[1], x[2], x.options); });
  def("qr", [](B x) { return qr_batch(runtime(), x[0], x[1], x[2], x.options); });
  def(
      "lstsq",
      [](B x, Tolerance rcond) {
        return lstsq_batch(runtime(), x[0], x[1], {x[2], x[3], x[4], x.integers(5)}, rcond, x.options);
      },
      "rcond"_a.none());
  def("expm", [](B x) { return expm_batch(runtime(), x[0], x[1], x.options); });
  def("logm", [](B x) { return logm_batch(runtime(), x[0], x[1], x.options); });
  def(
      "powm",
      [](B x, double p, Tolerance floor) { return powm_batch(runtime(), x[0], p, x[1], {.floor = floor}, x.options); },
      "p"_a, "floor"_a.none());
}

}  // namespace starla::python

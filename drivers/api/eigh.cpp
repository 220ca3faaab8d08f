#include "starla/eigh.hpp"

#include "drivers/api/driver.hpp"
#include "graphs/base/hermitian.hpp"
#include "graphs/dense/eigh_check.hpp"
#include "graphs/eigh/lost_rows.hpp"
#include "graphs/eigh/solver.hpp"
#include "graphs/factors/mass_matrix.hpp"

namespace starla {
namespace {

using namespace detail;

void require_sensible_subset(const EighOptions& wanted, const Matrix& a) {
  require(!wanted.subset_by_index || !wanted.subset_by_value,
          "a subset is given either by index or by value, not by both");
  if (wanted.subset_by_index) {
    const auto [first, last] = *wanted.subset_by_index;
    require(0 <= first && first <= last && last < a.rows(),
            "the subset {}:{} is out of range: {} has order {}, so it needs 0 <= first <= last < {}", first, last,
            name_of(a), a.rows(), a.rows());
  }
  if (wanted.subset_by_value) {
    const auto [low, high] = *wanted.subset_by_value;
    require(low < high, "the interval {}:{} needs a lower bound that is under its upper one", low, high);
  }
}

/// The places of the wanted values among all of them, which ascend.
core::Range subset_of(const std::vector<double>& all, const EighOptions& wanted) {
  if (const auto& ends = wanted.subset_by_index) return {ends->first, ends->second + 1};
  if (const auto& ends = wanted.subset_by_value) {
    return {std::ranges::upper_bound(all, ends->first) - all.begin(),
            std::ranges::upper_bound(all, ends->second) - all.begin()};
  }
  return {0, std::ssize(all)};
}

/// Reads a matrix into tiles of this size, throws unless it is finite and Hermitian, and gives its norms.
template <class T> core::SymmetryNorms read_hermitian(Driver& driver, const Matrix& a, core::Index tile_size) {
  widen(a);
  retile(a, tile_size);
  const core::SymmetryNorms found = validate(a, tile_size, core::Intake::pairs);
  if (!core::is_nearly_hermitian<T>(found))
    throw std::invalid_argument(not_hermitian(name_of(a), a.precision(), found.gaps));
  if (core::find_asymmetry(tiles_of<T>(a), found)) driver.warn(name_of(a) + ": " + core::uneven_triangles);
  return found;
}

/// Reads B itself where `part` is all, and otherwise its Cholesky factor from that triangle.
template <class T> core::MassMatrix<T> read_mass(Driver& driver, const Matrix& b, core::Part part, core::Index tile) {
  if (part == core::Part::all) return {read_hermitian<T>(driver, b, tile).entries.squares.root(), tiles_of<T>(b)};
  widen_16_bits(b);
  read_whole(b, tile);
  retile(b, tile);
  core::fill_triangle(tiles_of<T>(b), part);
  validate(b);
  return naming(name_of(b),
                [&] { return core::MassMatrix<T>::of_factor(tiles_of<T>(b), part, driver.options().check); });
}

/// B := L where B = L·Lᴴ, and A := L⁻¹·A·L⁻ᴴ. It gives the new norm of A.
template <class T>
long double reduce_to_standard(core::EighSolver<T>& solver, core::MassMatrix<T>& b, const std::string& name,
                               std::uint64_t seed) {
  if (const auto pivot = b.factorise(seed))
    throw core::NumericalError(not_definite(name, io::precision_for<T>, *pivot));
  const core::Norms reduced = solver.reduce_by(b.tiles, b.factor->diagonal());
  require_no_overflow(reduced, "problem reduced by B's factor", io::precision_for<T>);
  return reduced.squares.root();
}

/// The errors of the values grow with B's condition number.
template <class T> void judge_condition(Driver& driver, core::MassMatrix<T>& b, const std::string& name) {
  if (b.factor->is_lost_in_rounding()) throw core::NumericalError(lost_in_rounding(name, io::precision_for<T>));
  core::Warnings warnings;
  b.factor->judge_condition(b.norm, warnings);
  for (const std::string& warning : warnings) driver.warn(fmt::format("{}: {}", name, warning));
}

template <class T>
Eigh eigh_as(Driver& driver, const Matrix& given, const Matrix* given_b, core::Part part_of_b,
             const EighOptions& wanted) {
  const Options& options = driver.options();
  const std::optional<core::Index> given_tile = Internals::of(given).given_tile;
  core::require_possible(shape_of(given), sizeof(T));
  const core::Index order = given.rows();
  const core::Index tile_size = core::eigh_tiling(shape_of(given), sizeof(T), given_tile);
  const core::EighPlan plan(order, tile_size, sizeof(T), core::vector_kind<T>(wanted.vectors), !given_tile);
  plan.require_room();
  const core::SymmetryNorms found = read_hermitian<T>(driver, given, tile_size);
  const core::Matrix<T>& a = tiles_of<T>(given);
  auto b = given_b != nullptr ? read_mass<T>(driver, *given_b, part_of_b, tile_size) : core::MassMatrix<T>{};
  const bool has_b = b.tiles.rows() > 0;

  const auto pairs_check = driver.prepare_check<core::EigenpairsCheck<T>>(a, found, b.tiles, b.norm);
  std::optional<core::EigenvaluesCheck<T>> values_check;
  const auto prepare_values_check = [&](long double norm) {
    if (!wanted.vectors) values_check = driver.prepare_check<core::EigenvaluesCheck<T>>(a, norm);
  };
  if (!has_b) prepare_values_check(found.entries.squares.root());

  Eigh result;
  std::vector<long double> values;
  core::Range subset;
  std::optional<core::Matrix<T>> x;
  bool is_from_one_task = false;
  bool is_refined = false;
  driver.input(a, has_b ? core::Part::all : core::Part::lower).input(b.tiles, core::Part::lower).input(b.kept);
  driver.run(plan.multiply_adds(wanted.vectors ? order : 0) + (has_b ? core::volume(order, order, order) : 0), [&] {
    core::EighSolver<T> solver(a, found);
    if (has_b) prepare_values_check(reduce_to_standard(solver, b, name_of(*given_b), options.seed));
    solver.solve(plan);
    values = solver.values();
    is_from_one_task = solver.is_from_one_task();
    is_refined = solver.is_refined();
    if (solver.has_lost_rows()) driver.warn(core::lost_rows_warning);
    const std::vector<double> rounded = rounded_values(values, io::precision_for<T>, "an eigenvalue");
    subset = subset_of(rounded, wanted);
    result.values.assign(rounded.begin() + subset.begin, rounded.begin() + subset.end);
    // A check of a graded problem needs vectors too, since only they can prove its small values.
    if (!wanted.vectors && !(options.check && is_refined)) return;
    // All vectors go to the tiles of A, which is used up. New tiles would have to be pinned first.
    x = subset.size() == order ? a : core::Matrix<T>({order, subset.size()}, tile_size);
    solver.write_vectors(subset.begin, *x);
    driver.output(*x);
  });

  driver.method(is_from_one_task ? "heevd" : "two-stage");
  if (is_refined) driver.report().method += "+refinement";
  if (has_b) judge_condition(driver, b, name_of(*given_b));
  result.report = driver.finish([&] {
    if (!x) return values_check->of(values);
    const Eigh::Ratios ratios{pairs_check->residual({values.begin() + subset.begin, values.begin() + subset.end}, *x),
                              pairs_check->orthogonality(*x, b.tiles)};
    if (wanted.vectors) result.ratios = ratios;
    return std::isnan(ratios.orthogonality) ? NAN : std::max(ratios.residual, ratios.orthogonality);
  });
  if (wanted.vectors) result.vectors = driver.adopt(*x);
  return result;
}

Eigh run_eigh(const Matrix& a, const Matrix* b, const EighOptions& wanted, const Options& options,
              core::Part part_of_b = core::Part::all) {
  require_square(a);
  if (b != nullptr) {
    require_square(*b);
    require_right_side(a, *b);
  }
  require_sensible_subset(wanted, a);
  const auto workload = wanted.vectors ? core::Workload::spectrum_with_vectors : core::Workload::spectrum;
  return drive(Operands(a, b, workload), options,
               [&]<class T>(Driver& driver, T) { return eigh_as<T>(driver, a, b, part_of_b, wanted); });
}

}  // namespace

Eigh eigh(Matrix a, const EighOptions& eigh, const Options& options) { return run_eigh(a, nullptr, eigh, options); }

Eigh eigh(Matrix a, Matrix b, const EighOptions& eigh, const Options& options) {
  return run_eigh(a, &b, eigh, options);
}

Eigh eigh(Matrix a, const Cholesky& b, const EighOptions& eigh, const Options& options) {
  return eigh_with_cholesky(std::move(a), b.lower().clone(), true, eigh, options);
}

Eigh eigh_with_cholesky(Matrix a, Matrix factor, bool lower, const EighOptions& eigh, const Options& options) {
  return run_eigh(a, &factor, eigh, options, lower ? core::Part::lower : core::Part::upper);
}

}  // namespace starla

#include "graphs/eigs/rescaling.hpp"

#include "graphs/operators/algebra.hpp"
#include "graphs/operators/balance.hpp"
#include "graphs/operators/dense.hpp"
#include "graphs/operators/direct.hpp"
#include "graphs/operators/exact.hpp"
#include "graphs/operators/sparse.hpp"
#include "graphs/operators/sparse_form.hpp"
#include "tasks/tuning.hpp"

namespace starla::core {
namespace {

/// Units that differ by so few bits cost no more than a digit.
bool is_worth_scaling(const std::vector<double>& exponents) {
  constexpr double harmless_bits = 3;
  return std::ranges::max(exponents) - std::ranges::min(exponents) > harmless_bits;
}

template <class T> OperatorPtr<T> powers_of_two(const std::vector<double>& exponents, double sign = 1) {
  Numbers entries;
  for (const double exponent : exponents) entries.emplace_back(std::exp2(sign * exponent));
  return diagonal_operator<T>(entries);
}

/// The sparse operator with the entries entry(i, j, a(i, j)).
template <class T, class F> OperatorPtr<T> with_changed_entries(const Csr<Wide<T>>& a, bool hermitian, F entry) {
  const auto visit_entries = [&](const auto& visit) {
    a.for_each_entry([&](Index i, Index j, Wide<T> value) {
      if (const T changed = convert<T>(entry(i, j, value)); !(changed == T(0))) visit(i, j, changed);
    });
  };
  return sparse_operator(Csr<T>(a.shape, visit_entries), hermitian, std::nullopt);
}

/// Whether no part is a function whose products may be expensive, and whose adjoint may be missing.
template <class T> bool is_transparent(const Operator<T>& a) { return !a.traits().may_change; }

/// The nonzero entries from the operator's columns, if they are few enough for the host.
template <class T> std::optional<Csr<Wide<T>>> read_nonzero_entries(const OperatorPtr<T>& a) {
  const Index n = a->rows();
  const bool is_diagonal = a->traits().is_diagonal;
  const double most = std::max(0x1p20, volume(n, 64));
  std::vector<std::tuple<Index, Index, Wide<T>>> found;
  for (const Number entry : is_diagonal ? diagonal_of_part(*a, 0).value_or(Numbers()) : Numbers())
    found.emplace_back(found.size(), found.size(), from_number<Wide<T>>(entry));
  const Index width = strip_width(*a, std::min<Index>(n, 256));
  for (const Range run : cuts(is_diagonal ? 0 : n, width, width)) {
    const Vectors<T> strip({n, run.size()}, block_rows_for(*a, width));
    a->write_columns(Op::none, run.begin, strip);
    const HostMatrix<T> columns = download(strip);
    for_each_entry(Cpu{}, columns.shape(), [&](Index i, Index j) {
      if (!(columns(i, j) == T(0))) found.emplace_back(i, run.begin + j, widen(columns(i, j)));
    });
    // A full matrix shows in its first strip.
    if (volume(std::ssize(found), n) > most * static_cast<double>(run.end)) return std::nullopt;
  }
  return Csr<Wide<T>>(a->shape(), [&](const auto& visit) {
    for (const auto& [i, j, value] : found) visit(i, j, value);
  });
}

/// The same if they are also quick to read. A factor reads them all anyway.
template <class T> std::optional<Csr<Wide<T>>> nonzero_entries(const OperatorPtr<T>& a, bool is_factored) {
  if (std::optional<Csr<Wide<T>>> entries = sparse_form(a)) return entries;
  const bool is_quick = a->traits().is_diagonal || a->traits().has_entries ||
                        a->rows() <= (is_transparent(*a) || is_factored ? 8192 : tuning().whole_space_order);
  return is_quick ? read_nonzero_entries(a) : std::nullopt;
}

/// The size of the entries that no diagonal similarity changes: those on the diagonal, and geometric means across it.
template <class W> double invariant_size(const Csr<W>& a) {
  double size = 0;
  a.for_each_entry(
      [&](Index i, Index j, W value) { size = std::max(size, std::sqrt(abs1(value)) * std::sqrt(abs1(a(j, i)))); });
  return size;
}

/// The magnitudes in A − λ·M, for the λ that are wanted.
template <class T>
Csr<double> magnitudes_to_balance(const Eigenproblem<T>& problem, const Csr<Wide<T>>& a,
                                  const std::optional<Csr<Wide<T>>>& m) {
  const double typical = m ? std::max(invariant_size(a) / invariant_size(*m), 0x1p-500) : 0;
  const bool looks_inside = problem.shift || problem.goal.which == Which::smallest_magnitude;
  const double lambda = looks_inside ? std::max(std::abs(problem.shift.value_or(0)), typical / 1000) : typical;
  return {
      a.shape, [&](const auto& visit) {
        a.for_each_entry([&](Index i, Index j, Wide<T> value) { visit(i, j, std::abs(as_number(value))); });
        if (m)
          m->for_each_entry([&](Index i, Index j, Wide<T> value) { visit(i, j, lambda * std::abs(as_number(value))); });
      }};
}

template <class T>
std::optional<Rescaled<T>> balanced_by_entries(const Eigenproblem<T>& problem, const Csr<Wide<T>>& a,
                                               const std::optional<Csr<Wide<T>>>& m) {
  const OsborneBalance balance(magnitudes_to_balance(problem, a, m));
  if (!balance.has_links && !is_worth_scaling(balance.exponents)) return std::nullopt;
  const auto whole = [&](Index i, Index j, Wide<T> value) { return balance.entry(i, j, value); };
  const auto unlinked = [&](Index i, Index j, Wide<T> value) {
    return balance.blocks[i] == balance.blocks[j] ? whole(i, j, value) : Wide<T>(0);
  };
  Rescaled<T> rescaled{problem, balance.exponents};
  Eigenproblem<T>& result = rescaled.problem;
  if (m && !problem.m->traits().is_diagonal) {
    result.m = with_changed_entries<T>(*m, false, whole);
    result.has_balanced_mass = true;
  }
  if (balance.has_links) rescaled.with_links.emplace(result).a = with_changed_entries<T>(a, false, whole);

  // A reversible Markov chain becomes Hermitian, and Lanczos is far quicker than Arnoldi.
  const auto mirrored = [&](Index i, Index j) { return conj(unlinked(j, i, a(j, i))); };
  const double noise = std::max(problem.goal.tolerance / 1000, 2 * epsilon<T>);
  bool hermitian = problem.is_automatic && !result.has_balanced_mass && problem.shift.value_or(0).imag() == 0;
  a.for_each_entry([&](Index i, Index j, Wide<T> value) {
    hermitian = hermitian && abs1(unlinked(i, j, value) - mirrored(i, j)) <= noise * abs1(unlinked(i, j, value));
  });
  result.goal.hermitian = hermitian;
  result.a = with_changed_entries<T>(a, hermitian, [&](Index i, Index j, Wide<T> value) {
    return hermitian ? unlinked(i, j, value) * 0.5 + mirrored(i, j) * 0.5 : unlinked(i, j, value);
  });
  return rescaled;
}

/// Evens out the rows and columns from products alone (Chen and Demmel, 2000). That converges quickly if A is full.
template <class T> std::optional<Rescaled<T>> balanced_by_products(const Eigenproblem<T>& problem) {
  constexpr int most_sweeps = 40;
  constexpr double range = std::numeric_limits<Real<T>>::max_exponent / 3.0;
  Rescaled<T> rescaled{problem, std::vector<double>(problem.a->rows())};
  const auto similar = [&](const OperatorPtr<T>& a) {
    return product<T>({powers_of_two<T>(rescaled.exponents, -1), a, powers_of_two<T>(rescaled.exponents)});
  };
  const double scale = unit_scale<T>(typical_gain(*problem.a, problem.goal.seed));
  for (int sweep = 0, changes = 1; sweep < most_sweeps && std::exchange(changes, 0) > 0; ++sweep) {
    const Numbers rows = rough_row_squares(*rescaled.problem.a, {Op::none, scale}, problem.goal.seed + sweep);
    const Numbers cols = rough_row_squares(*rescaled.problem.a, {Op::adjoint, scale}, problem.goal.seed + sweep);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      // All rows move at once, so each takes half of the step that it would alone.
      const bool is_known = std::isnormal(rows[i].real()) && std::isnormal(cols[i].real());
      const int step = is_known ? (std::ilogb(rows[i].real()) - std::ilogb(cols[i].real())) / 8 : 0;
      changes += step != 0 ? 1 : 0;
      rescaled.exponents[i] = std::clamp(rescaled.exponents[i] + step, -range, +range);
    }
    rescaled.problem.a = similar(problem.a);
  }
  if (!is_worth_scaling(rescaled.exponents)) return std::nullopt;
  if (problem.m && !problem.m->traits().is_diagonal) {
    rescaled.problem.m = similar(problem.m);
    rescaled.problem.has_balanced_mass = true;
  }
  return rescaled;
}

}  // namespace

template <class T> std::optional<Rescaled<T>> with_unit_mass(const Eigenproblem<T>& problem) {
  const std::optional<Numbers> diagonal = problem.m ? diagonal_of_part(*problem.m, 0) : std::nullopt;
  if (!diagonal || !std::ranges::all_of(*diagonal, [](Number entry) { return entry.real() > 0; })) return std::nullopt;
  Rescaled<T> rescaled{problem, {}};
  std::vector<double>& exponents = rescaled.exponents;
  for (const Number entry : *diagonal) exponents.push_back(-std::round(std::log2(entry.real()) / 2));
  if (!is_worth_scaling(exponents)) return std::nullopt;
  const OperatorPtr<T> d = powers_of_two<T>(exponents);
  const auto congruent = [&](const OperatorPtr<T>& a) {
    const std::optional<Csr<Wide<T>>> entries = sparse_form(a);
    if (!entries) return product<T>({d, a, d});
    return with_changed_entries<T>(*entries, a->is_hermitian(), [&](Index i, Index j, Wide<T> value) {
      return value * std::exp2(exponents[i]) * std::exp2(exponents[j]);
    });
  };
  rescaled.problem.a = congruent(problem.a);
  rescaled.problem.m = congruent(problem.m);
  return rescaled;
}

template <class T> std::optional<Rescaled<T>> balanced(const Eigenproblem<T>& problem) {
  if (problem.goal.hermitian || problem.a->is_hermitian()) return std::nullopt;
  const std::optional<Csr<Wide<T>>> a = nonzero_entries(problem.a, problem.shift.has_value());
  const std::optional<Csr<Wide<T>>> m = a && problem.m ? nonzero_entries(problem.m, true) : std::nullopt;
  if (a && (m || !problem.m)) return balanced_by_entries(problem, *a, m);
  return is_transparent(*problem.a) ? balanced_by_products(problem) : std::nullopt;
}

template <class T> std::optional<Eigenproblem<T>> with_stored_entries(const Eigenproblem<T>& problem) {
  const Operator<T>& a = *problem.a;
  if (problem.goal.hermitian || a.is_hermitian() || is_transparent(a) || a.rows() > tuning().stored_function_order)
    return std::nullopt;
  Eigenproblem<T> stored = problem;
  if (const std::optional<Csr<Wide<T>>> entries = read_nonzero_entries(problem.a))
    stored.a = with_changed_entries<T>(*entries, false, [](Index, Index, Wide<T> value) { return value; });
  else if (has_room_for_direct(a))
    stored.a = dense_operator(dense_form(a), Kind::general);
  else
    return std::nullopt;
  return stored;
}

#define INSTANTIATE(T)                                                                 \
  template std::optional<Eigenproblem<T>> with_stored_entries(const Eigenproblem<T>&); \
  template std::optional<Rescaled<T>> with_unit_mass(const Eigenproblem<T>&);          \
  template std::optional<Rescaled<T>> balanced(const Eigenproblem<T>&);
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

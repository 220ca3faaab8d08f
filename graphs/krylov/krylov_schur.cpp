#include "graphs/krylov/krylov_schur.hpp"

#include "graphs/eigh/schur_form.hpp"

namespace starla::core {

template <class T>
KrylovSchur<T>::KrylovSchur(Arnoldi<T>& process, Search<T> search)
    : process_(process),
      search_(std::move(search)),
      h_({process.steps() + 1, process.steps()}),
      active_(Small(), true),
      found_(Small(), true) {}

template <class T> void KrylovSchur<T>::expand() {
  process_.extend(search_.apply, kept_, h_.cols(), h_);
  for (Index j = kept_; j < h_.cols(); ++j) {
    double squares = 0;
    for (Index i = 0; i < h_.rows(); ++i) squares += abs_squared(h_(i, j));
    norm_ = std::max(norm_, std::sqrt(squares));
  }
  const Index size = h_.cols() - locked();
  active_ = schur_form(h_.block(locked(), locked(), size, size), search_.hermitian);
  const bool is_exact = process_.steps() == process_.basis().rows();
  active_.sort(search_.score, search_.count + (is_exact ? 1 : size / 2 + 1));
  last_row_ = h_.block(h_.cols(), locked(), 1, size) * active_.z;
}

template <class T> double KrylovSchur<T>::residual(Index count) const {
  double squares = 0;
  for (Index k = 0; k < count; ++k) squares += abs_squared(last_row_(0, k));
  return std::sqrt(squares);
}

/// How many of the active values are among the best. To displace a locked one, they must be clearly better.
template <class T> Index KrylovSchur<T>::newcomers() const {
  const std::vector<Eigenvalue> settled = found_.values();
  const std::vector<Eigenvalue> candidates = active_.values();
  Index count = 0;
  for (; count < std::min(search_.count, std::ssize(candidates)); ++count) {
    const Index displaced = search_.count - 1 - count;
    if (displaced >= locked()) continue;
    if (search_.score(candidates[count]) <=
        search_.score(settled[displaced]) + search_.bound(settled[displaced], norm_))
      break;
  }
  return active_.whole(count);
}

// Locking drops these residuals for good, so the tightest bound holds for all.
template <class T> bool KrylovSchur<T>::have_converged(Index count) const {
  const std::vector<Eigenvalue> values = active_.values();
  return std::all_of(values.begin(), values.begin() + count,
                     [&](Eigenvalue value) { return residual(count) <= search_.bound(value, norm_) / 4; });
}

/// A better eigenvector would make up at most residual/gap of the best Ritz vector, which a random start makes
/// unlikely.
template <class T> bool KrylovSchur<T>::brings_nothing_better() const {
  const Eigenvalue last = found_.values()[search_.count - 1];
  const double gap = search_.score(last) - search_.score(active_.values().front());
  return residual(active_.whole(1)) <= std::max(search_.bound(last, norm_), 1e-3 * gap);
}

template <class T> auto KrylovSchur<T>::truncated(Index count) const -> std::pair<Small, Small> {
  const Small chosen = active_.z.block(0, 0, active_.z.rows(), count);
  Small t = found_.t.block(0, 0, locked() + count, locked() + count);
  t.paste(locked(), locked(), active_.t.view().block(0, 0, count, count));
  if (!search_.hermitian) t.paste(0, locked(), (h_.block(0, locked(), locked(), chosen.rows()) * chosen).view());
  Small z = Small::identity(locked()).block(0, 0, h_.cols(), t.cols());
  z.paste(locked(), locked(), chosen.view());
  return {t, z};
}

template <class T> void KrylovSchur<T>::lock(Index count) {
  constexpr Index neighbours = 200;
  if (!search_.hermitian) projection_ = truncated(active_.whole(std::min(active_.t.rows(), count + neighbours))).first;
  const auto [t, z] = truncated(count);
  found_.t = t;
  found_.z = Small::identity(t.rows());
  found_.is_diagonal = search_.hermitian;
  found_.sort(search_.score, search_.count);
  kept_ = found_.whole(search_.count);
  process_.restart(z * found_.z.block(0, 0, t.rows(), kept_));
  found_.t = found_.t.block(0, 0, kept_, kept_);
  h_ = found_.t.block(0, 0, h_.rows(), h_.cols());
}

template <class T> bool KrylovSchur<T>::contract() {
  const Index wanted = newcomers();
  if (wanted == 0 && brings_nothing_better()) return true;
  if (wanted > 0 && have_converged(wanted)) {
    const bool has_seen_all = process_.steps() == process_.basis().rows() || search_.count == 1;
    lock(wanted);
    if (!has_seen_all) process_.start(kept_);
    return has_seen_all;
  }
  const Index size = active_.t.rows();
  const Index count = active_.whole(std::min(size - 3, wanted + (size - wanted) * 2 / 5));
  const auto [t, z] = truncated(count);
  kept_ = t.rows();
  h_ = t.block(0, 0, h_.rows(), h_.cols());
  h_.paste(kept_, locked(), last_row_.view().col_range(0, count));
  process_.restart(z);
  return false;
}

template <class T> void KrylovSchur<T>::enlarge(Index steps, Index block_rows) {
  process_.enlarge(steps, block_rows, kept_);
  h_ = h_.block(0, 0, steps + 1, steps);
}

template <class T> bool KrylovSchur<T>::give_up() {
  const Index wanted = newcomers();
  if (wanted == 0) return brings_nothing_better();
  const bool is_over = search_.count == 1 && have_converged(wanted);
  lock(wanted);
  return is_over;
}

#define INSTANTIATE(T) template class KrylovSchur<T>;
STARLA_FOR_ARITHMETIC_TYPES(INSTANTIATE)

}  // namespace starla::core

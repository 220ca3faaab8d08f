#include "codelets/backend/superlu.hpp"

#include <slu_ddefs.h>
#include <slu_zdefs.h>

#include "codelets/backend/vendor.hpp"
#include "codelets/base/errors.hpp"

namespace starla::core {
namespace {

template <class W> constexpr Dtype_t superlu_type = is_complex<W> ? SLU_Z : SLU_D;

struct SuperLuStatistics : SuperLUStat_t {
  SuperLuStatistics() : SuperLUStat_t() { StatInit(this); }
  SuperLuStatistics(const SuperLuStatistics&) = delete;
  SuperLuStatistics& operator=(const SuperLuStatistics&) = delete;
  ~SuperLuStatistics() { StatFree(this); }
};

/// SuperLU declares nothing const.
int* unqualified(const std::vector<int>& indices) { return const_cast<int*>(indices.data()); }

int permutation_sign(std::vector<int> places) {
  int sign = 1;
  for (int k = 0; k < std::ssize(places); ++k) {
    for (; places[k] != k; sign = -sign) std::swap(places[k], places[places[k]]);
  }
  return sign;
}

template <class W> double one_norm(const SparsePattern& pattern, const std::vector<W>& values) {
  double norm = 0;
  for (int j = 0; j < pattern.order(); ++j) {
    double column = 0;
    for (int k = pattern.starts[j]; k < pattern.starts[j + 1]; ++k) column += std::abs(as_number(values[k]));
    norm = std::max(norm, column);
  }
  return norm;
}

}  // namespace

std::vector<int> minimum_degree(const SparsePattern& a) {
  NCformat store{narrow(std::ssize(a.rows)), nullptr, unqualified(a.rows), unqualified(a.starts)};
  SuperMatrix matrix{SLU_NC, SLU_D, SLU_GE, a.order(), a.order(), &store};
  std::vector<int> places(a.order());
  get_perm_c(MMD_AT_PLUS_A, &matrix, places.data());
  return places;
}

template <class W> struct SuperLu<W>::Factors {
  Factors() = default;
  Factors(const Factors&) = delete;
  Factors& operator=(const Factors&) = delete;
  ~Factors() {
    if (l.Store != nullptr) Destroy_SuperNode_Matrix(&l);
    if (u.Store != nullptr) Destroy_CompCol_Matrix(&u);
  }

  SuperMatrix l{}, u{};
};

template <class W>
SuperLu<W>::SuperLu(SparsePattern pattern, std::vector<W> values, std::vector<int> places, double threshold)
    : factors_(std::make_shared<Factors>()), row_places_(places.size()), column_places_(std::move(places)) {
  const int n = pattern.order();
  NCformat store{narrow(std::ssize(values)), values.data(), pattern.rows.data(), pattern.starts.data()};
  SuperMatrix a{SLU_NC, superlu_type<W>, SLU_GE, n, n, &store};
  superlu_options_t options;
  set_default_options(&options);
  options.SymmetricMode = YES;
  options.DiagPivotThresh = threshold;
  std::vector<int> tree(n);
  SuperMatrix permuted;
  sp_preorder(&options, &a, column_places_.data(), tree.data(), &permuted);
  SuperLuStatistics statistics;
  GlobalLU_t work;
  int info = 0;
  for_type<W>(nullptr, dgstrf, nullptr, zgstrf)(&options, &permuted, sp_ienv(2), sp_ienv(1), tree.data(), nullptr, 0,
                                                column_places_.data(), row_places_.data(), &factors_->l, &factors_->u,
                                                &work, &statistics, &info);
  Destroy_CompCol_Permuted(&permuted);
  if (info > n) throw ResourceError("there is too little memory for the sparse factors");
  if (info != 0) return;

  // The supernodes of L hold the diagonal blocks of U too.
  const auto& l = *static_cast<const SCformat*>(factors_->l.Store);
  for (int j = 0; j < n; ++j)
    pivots_.push_back(as_number(static_cast<const W*>(l.nzval)[l.nzval_colptr[j] + j - l.sup_to_col[l.col_to_sup[j]]]));
  char norm[] = "1";
  for_type<W>(nullptr, dgscon, nullptr, zgscon)(norm, &factors_->l, &factors_->u, one_norm(pattern, values), &rcond_,
                                                &statistics, &info);
}

template <class W> int SuperLu<W>::sign() const {
  return permutation_sign(row_places_) * permutation_sign(column_places_);
}

template <class W> void SuperLu<W>::solve(Op op, View<W> b) const {
  DNformat store{narrow(b.ld), b.data};
  SuperMatrix sides{SLU_DN, superlu_type<W>, SLU_GE, narrow(b.rows), narrow(b.cols), &store};
  SuperLuStatistics statistics;
  int info = 0;
  const trans_t trans = op == Op::none ? NOTRANS : (is_complex<W> ? CONJ : TRANS);
  for_type<W>(nullptr, dgstrs, nullptr, zgstrs)(trans, &factors_->l, &factors_->u, unqualified(column_places_),
                                                unqualified(row_places_), &sides, &statistics, &info);
}

template class SuperLu<double>;
template class SuperLu<Complex<double>>;

}  // namespace starla::core

#include "drivers/lapack/call.hpp"

namespace starla::lapack {
namespace {

/// `first` is the place of M. Each job is A for a square factor, S for a thin one, O for a thin one in the place of A,
/// or N.
void decompose(const Call& call, int first, char job_u, char job_vt, std::int64_t least_work) {
  const std::int64_t m = call.integer(first);
  const std::int64_t n = call.integer(first + 1);
  const ArrayView a = call.array(first + 2, m, n);
  const std::int64_t thin = std::min(m, n);
  const auto target = [&](int k, char job, std::int64_t rows, std::int64_t cols) {
    ArrayView array = job == 'A' || job == 'S' ? call.array(k, rows, cols) : call.array(k, 0, 0);
    if (job == 'O') array = {a.data, a.precision, rows, cols, 1, a.col_stride};
    return array;
  };
  const ArrayView u = target(first + 5, job_u, m, job_u == 'A' ? m : thin);
  const ArrayView vt = target(first + 7, job_vt, job_vt == 'A' ? n : thin, n);
  call.require_workspaces(first + 9, {least_work});  // which sets `info` to 0
  const SvdOptions wanted{.vectors = job_u != 'N' || job_vt != 'N', .full_matrices = u.cols > thin || vt.rows > thin};
  const auto is_whole = [](char job) { return job == 'A' || job == 'S'; };
  if (is_whole(job_u) && job_vt == job_u)
    return call.set_reals(first + 4, svd_into(call.matrix(a), u, vt, wanted).values);
  const Svd found = svd(call.matrix(a), wanted);
  const Staged left = found.u && job_u != 'N' ? Staged(*found.u) : Staged();
  const Staged right = found.vt && job_vt != 'N' ? Staged(*found.vt) : Staged();
  left.write(u);
  right.write(vt);
  call.set_reals(first + 4, found.values);
}

}  // namespace

void gesvd(const Call& call) {
  const char job_u = call.letter(0, "ASON");
  const char job_vt = call.letter(1, job_u == 'O' ? "ASN" : "ASON");
  const auto [thin, wide] = std::minmax({call.integer(2), call.integer(3)});
  decompose(call, 2, job_u, job_vt, call.is_complex() ? 2 * thin + wide : std::max(3 * thin + wide, 5 * thin));
}

void gesdd(const Call& call) {
  const char job = call.letter(0, "ASON");
  const auto [thin, wide] = std::minmax({call.integer(1), call.integer(2)});
  const std::int64_t squares = job == 'N' ? 0 : (call.is_complex() ? 1 : 4) + (job == 'O' ? 1 : 0);
  const std::int64_t least = squares * thin * thin + (call.is_complex() ? 3 : 10) * thin + wide;
  const bool is_tall = call.integer(1) >= call.integer(2);
  decompose(call, 1, job == 'O' && !is_tall ? 'A' : job, job == 'O' && is_tall ? 'A' : job, least);
}

}  // namespace starla::lapack

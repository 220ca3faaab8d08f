// Each routine gathers its matrices on the root, has the engine serve LAPACK's routine there, and sends the results
// back.
#include <string.h>

#include "drivers/scalapack/call.h"

static int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

// Eigenproblems

/// The places of a driver's arguments, with 0 for one that it lacks. JOBZ may stand at 0.
struct EigenPlaces {
  int jobz, range, uplo, n, a, b, vl, m, w, z;
  int has_ifail;
};

/// What ScaLAPACK documents for WORK in the drivers that select eigenpairs. Their query gives the fastest length
/// instead.
static int64_t least_work_to_select(const struct Call* call, const struct SubMatrix* a, int64_t vectors, int is_syevr) {
  const int64_t n = a->rows.size, block = a->rows.block, padded = larger(larger(n, block), 2);
  const int64_t rows = lines_before(&a->rows, a->rows.source, (int)padded);
  const int64_t cols = lines_before(&a->cols, a->cols.source, (int)larger(larger(vectors, block), 2));
  if (is_complex(call)) return n + (vectors > 0 ? (rows + cols + block) * block : larger(block * (rows + 1), 3));
  const int64_t processes = (int64_t)call->grid.rows * call->grid.cols;
  const int64_t share = (vectors + processes - 1) / processes;
  const int64_t blocks = rows * cols + 2 * block * block;
  if (is_syevr) return 2 + 5 * n + (vectors > 0 ? larger(18 * n, blocks) + (share + 2) * n : 12 * n);
  return 5 * n + larger(5 * padded, vectors > 0 ? blocks : block * (rows + 1)) + share * padded;
}

/// Sets IFAIL, ICLUSTR and GAP to say that all vectors have converged and are orthogonal.
static void report_no_clusters(const struct Call* call, int vectors) {
  void* const* const ifail = call->given.arguments + call->work + 2 * call->workspaces;
  const int processes = call->grid.rows * call->grid.cols;
  memset(ifail[0], 0, vectors * sizeof(int));
  memset(ifail[1], 0, 2 * sizeof(int) * processes);
  for (int k = 0; k < processes; ++k) {
    if (real_bytes(call) == 8)
      ((double*)ifail[2])[k] = -1;
    else
      ((float*)ifail[2])[k] = -1;
  }
}

static int solve_eigenproblem(struct Call* call, struct EigenPlaces at) {
  void* const* const given = call->given.arguments;
  char jobz = letter(call, at.jobz, "NV");
  char range = (char)(at.range != 0 ? letter(call, at.range, "AVI") : 'A');
  char uplo = letter(call, at.uplo, "LU");
  int n = integer(call, at.n);
  int most = n;
  if (range == 'V') require(call, real(call, at.vl) < real(call, at.vl + 1));
  if (range == 'I') {
    const int first = integer(call, at.vl + 2), last = integer(call, at.vl + 3);
    require(call, 1 <= first && first <= last && last <= n);
    if (call->is_sound) most = last - first + 1;
  }
  struct SubMatrix* const a = sub_matrix(call, at.a, n, n);
  struct SubMatrix* const b = at.b != 0 ? sub_matrix(call, at.b, n, n) : NULL;
  struct SubMatrix* const z = jobz == 'V' ? sub_matrix(call, at.z, n, most) : NULL;
  call->work = at.z + 4;
  call->workspaces = is_complex(call) ? 3 : 2;
  if (at.range != 0) call->least_work = least_work_to_select(call, a, z != NULL ? most : 0, !at.has_ifail);
  call->scratch_bytes = a->rows.size * sizeof(int);
  if (!begin(call)) return 0;

  gather(&call->grid, a);
  if (b != NULL) gather(&call->grid, b);
  int found = 0, itype = 1;
  void* const* const bounds = given + at.vl;
  void* const ifail = call->scratch;  // whose place depends on the type
#define SELECTION                                                                                                  \
  bounds[0], bounds[1], bounds[2], bounds[3], NULL, &found, given[at.w], z != NULL ? z->gathered : NULL, &n, NULL, \
      NULL, NULL, ifail, ifail
  const int is_taken = b != NULL ? SOLVE_ON_ROOT(call, "sygvx", &itype, &jobz, &range, &uplo, &n, a->gathered, &n,
                                                 b->gathered, &n, SELECTION)
                                 : SOLVE_ON_ROOT(call, "syevx", &jobz, &range, &uplo, &n, a->gathered, &n, SELECTION);
#undef SELECTION
  if (!is_taken) return 0;

  broadcast(&call->grid, &found, 1, sizeof found);
  broadcast(&call->grid, given[at.w], found, real_bytes(call));
  if (b != NULL) scatter(&call->grid, b, n);
  if (at.m != 0) *(int*)given[at.m] = found;
  if (z == NULL) return 1;
  scatter(&call->grid, z, found);
  if (at.m != 0) *(int*)given[at.m + 1] = found;  // NZ
  if (at.has_ifail) report_no_clusters(call, found);
  return 1;
}

int syevd(struct Call* call) {
  return solve_eigenproblem(call, (struct EigenPlaces){.uplo = 1, .n = 2, .a = 3, .w = 7, .z = 8});
}

int syevr(struct Call* call) {
  return solve_eigenproblem(
      call, (struct EigenPlaces){.range = 1, .uplo = 2, .n = 3, .a = 4, .vl = 8, .m = 12, .w = 14, .z = 15});
}

int syevx(struct Call* call) {
  return solve_eigenproblem(
      call,
      (struct EigenPlaces){.range = 1, .uplo = 2, .n = 3, .a = 4, .vl = 8, .m = 13, .w = 15, .z = 17, .has_ifail = 1});
}

int sygvx(struct Call* call) {
  require(call, integer(call, 0) == 1);  // A·x = λ·B·x
  return solve_eigenproblem(call, (struct EigenPlaces){.jobz = 1,
                                                       .range = 2,
                                                       .uplo = 3,
                                                       .n = 4,
                                                       .a = 5,
                                                       .b = 9,
                                                       .vl = 13,
                                                       .m = 18,
                                                       .w = 20,
                                                       .z = 22,
                                                       .has_ifail = 1});
}

// Singular values

int gesvd(struct Call* call) {
  const int wants_u = letter(call, 0, "NV") == 'V', wants_vt = letter(call, 1, "NV") == 'V';
  int m = integer(call, 2), n = integer(call, 3);
  int thin = m < n ? m : n;
  struct SubMatrix* const a = sub_matrix(call, 4, m, n);
  struct SubMatrix* const u = wants_u ? sub_matrix(call, 9, m, thin) : NULL;
  struct SubMatrix* const vt = wants_vt ? sub_matrix(call, 13, thin, n) : NULL;
  // The query does not test this alignment, which the reduction to a bidiagonal demands.
  require(call, a->rows.block == a->cols.block && a->rows.start % a->rows.block == a->cols.start % a->cols.block);
  call->work = 17;
  call->workspaces = 1;
  if (!begin(call)) return 0;

  gather(&call->grid, a);
  void* const values = call->given.arguments[8];
  if (!SOLVE_ON_ROOT(call, "gesvd", wants_u ? "S" : "N", wants_vt ? "S" : "N", &m, &n, a->gathered, &m, values,
                     wants_u ? u->gathered : NULL, &m, wants_vt ? vt->gathered : NULL, &thin))
    return 0;
  broadcast(&call->grid, values, thin, real_bytes(call));
  if (wants_u) scatter(&call->grid, u, thin);
  if (wants_vt) scatter(&call->grid, vt, n);
  return 1;
}

// Factorisations. They have no query, so ScaLAPACK's demands on alignment are tested here.

static int starts_a_block(const struct Axis* axis) { return axis->start % axis->block == 0; }

static struct SubMatrix* square_matrix(struct Call* call, int k, int n) {
  struct SubMatrix* const a = sub_matrix(call, k, n, n);
  require(call, a->rows.block == a->cols.block && starts_a_block(&a->rows) && starts_a_block(&a->cols));
  return a;
}

static int replace_triangle(struct Call* call, const char* stem) {
  char uplo = letter(call, 0, "LU");
  int n = integer(call, 1);
  struct SubMatrix* const a = square_matrix(call, 2, n);
  if (!begin(call)) return 0;

  gather(&call->grid, a);
  if (!SOLVE_ON_ROOT(call, stem, &uplo, &n, a->gathered, &n, call->info)) return 0;
  scatter(&call->grid, a, n);
  return 1;
}

int potrf(struct Call* call) { return replace_triangle(call, "potrf"); }

int potri(struct Call* call) { return replace_triangle(call, "potri"); }

/// Sends out L and U, and the pivots from the scratch array. IPIV has an entry for each of a process's own rows, which
/// names a row of the whole matrix.
static void scatter_lu(const struct Call* call, const struct SubMatrix* a, int* ipiv) {
  const struct Axis* const rows = &a->rows;
  const int* const pivots = call->scratch;
  scatter(&call->grid, a, a->cols.size);
  broadcast(&call->grid, call->scratch, rows->size, sizeof(int));
  const int past = lines_before(rows, call->grid.row, rows->start + rows->size);
  for (int own = lines_before(rows, call->grid.row, rows->start); own < past; ++own)
    ipiv[own] = rows->start + pivots[global_line(rows, call->grid.row, own) - rows->start];
}

int getrf(struct Call* call) {
  int n = integer(call, 0);
  require(call, integer(call, 1) == n);
  struct SubMatrix* const a = square_matrix(call, 2, n);
  call->scratch_bytes = a->rows.size * sizeof(int);
  if (!begin(call)) return 0;

  gather(&call->grid, a);
  if (!SOLVE_ON_ROOT(call, "getrf", &n, &n, a->gathered, &n, call->scratch, call->info)) return 0;
  scatter_lu(call, a, call->given.arguments[6]);
  return 1;
}

static int first_process(const struct Axis* axis) {
  return (axis->start / axis->block % axis->processes + axis->source) % axis->processes;
}

int gesv(struct Call* call) {
  int n = integer(call, 0), columns = integer(call, 1);
  struct SubMatrix* const a = square_matrix(call, 2, n);
  struct SubMatrix* const b = sub_matrix(call, 7, n, columns);
  require(call, b->rows.block == a->rows.block && starts_a_block(&b->rows) &&
                    first_process(&b->rows) == first_process(&a->rows));
  call->scratch_bytes = a->rows.size * sizeof(int);
  if (!begin(call)) return 0;

  gather(&call->grid, a);
  gather(&call->grid, b);
  if (!SOLVE_ON_ROOT(call, "gesv", &n, &columns, a->gathered, &n, call->scratch, b->gathered, &n, call->info)) return 0;
  scatter_lu(call, a, call->given.arguments[6]);
  scatter(&call->grid, b, columns);
  return 1;
}

#include "drivers/scalapack/call.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "drivers/lapack/libraries.h"

static char precision_letter(const struct Call* call) { return call->given.routine[1]; }

int is_complex(const struct Call* call) { return precision_letter(call) == 'c' || precision_letter(call) == 'z'; }

int real_bytes(const struct Call* call) {
  return precision_letter(call) == 'd' || precision_letter(call) == 'z' ? 8 : 4;
}

static int entry_bytes(const struct Call* call) { return real_bytes(call) * (is_complex(call) ? 2 : 1); }

static double real_at(const struct Call* call, const void* address) {
  return real_bytes(call) == 8 ? *(const double*)address : *(const float*)address;
}

// This is the hash FNV-1a.
void add_to_fingerprint(struct Call* call, const void* bytes, size_t count) {
  for (size_t k = 0; k < count; ++k)
    call->fingerprint = (call->fingerprint ^ ((const unsigned char*)bytes)[k]) * 16777619U;
}

char letter(struct Call* call, int k, const char* allowed) {
  const char given = (char)toupper(*(const unsigned char*)call->given.arguments[k]);
  require(call, given != 0 && strchr(allowed, given) != NULL);
  add_to_fingerprint(call, &given, 1);
  return given;
}

int integer(struct Call* call, int k) {
  add_to_fingerprint(call, call->given.arguments[k], sizeof(int));
  return *(const int*)call->given.arguments[k];
}

double real(struct Call* call, int k) {
  add_to_fingerprint(call, call->given.arguments[k], real_bytes(call));
  return real_at(call, call->given.arguments[k]);
}

/// The descriptor has the extent, the block size and the source of the columns one place after those of the rows.
static struct Axis axis_of(struct Call* call, const int* descriptor, int is_cols, int first, int size) {
  const int extent = descriptor[2 + is_cols], block = descriptor[4 + is_cols], source = descriptor[6 + is_cols];
  const int processes = is_cols ? call->grid.cols : call->grid.rows;
  require(call, first >= 1 && size >= 1 && (int64_t)first - 1 + size <= extent);
  require(call, block >= 1 && source >= 0 && source < processes);
  // After a bad argument, later tests must still be able to divide by the block size.
  return call->is_sound ? (struct Axis){first - 1, size, block, processes, source}
                        : (struct Axis){0, 1, 1, processes, 0};
}

struct SubMatrix* sub_matrix(struct Call* call, int k, int rows, int cols) {
  const int* const descriptor = call->given.arguments[k + 3];
  // The number of the context and the leading dimension are each process's own.
  add_to_fingerprint(call, descriptor + 2, 6 * sizeof(int));
  require(call, descriptor[0] == 1 && descriptor[1] == call->grid.context);
  struct SubMatrix* const a = &call->matrices[call->matrix_count++];
  *a = (struct SubMatrix){.local = call->given.arguments[k], .ld = descriptor[8], .entry_bytes = entry_bytes(call)};
  a->rows = axis_of(call, descriptor, 0, integer(call, k + 1), rows);
  a->cols = axis_of(call, descriptor, 1, integer(call, k + 2), cols);
  // The BLACS count the words of a column in an int.
  require(call, a->ld >= 1 && a->ld <= INT_MAX / 4 && rows <= INT_MAX / 4);
  require(call, a->ld >= lines_before(&a->rows, call->grid.row, descriptor[2]));
  return a;
}

static int length_of_workspace(const struct Call* call, int n) {
  return *(const int*)call->given.arguments[call->work + 2 * n + 1];
}

/// Asks the program's ScaLAPACK for the lengths of the workspaces, which also has it test the arguments. It leaves
/// those lengths in the first entries, as the routine itself would.
static int has_workspaces(struct Call* call) {
  struct LapackCall query = call->given;
  union {
    double doubles[8];  // a query may use a few entries for its messages
    int integer;
  } answers[3] = {0};
  int minus_one = -1;
  for (int n = 0; n < call->workspaces; ++n) {
    query.arguments[call->work + 2 * n] = &answers[n];
    query.arguments[call->work + 2 * n + 1] = &minus_one;
  }
  call_own_lapack(&query);
  call->is_refused = *call->info != 0;
  int suffice = !call->is_refused;
  for (int n = 0; n < call->workspaces && suffice; ++n) {
    // The order is WORK, RWORK if there is one, and IWORK.
    const int is_iwork = n > 0 && n + 1 == call->workspaces;
    const double asked = is_iwork ? answers[n].integer : real_at(call, &answers[n]);
    const int length = length_of_workspace(call, n);
    suffice = length >= asked || (n == 0 && call->least_work > 0 && length >= call->least_work);
    const size_t bytes = is_iwork ? sizeof(int) : (size_t)(n == 0 ? entry_bytes(call) : real_bytes(call));
    memcpy(call->given.arguments[call->work + 2 * n], &answers[n], bytes);
  }
  return suffice;
}

static int prepare_root(struct Call* call) {
  // Beside the gathered matrices, the root holds their tiles, the results and a copy of those.
  int64_t bytes = 0;
  for (int k = 0; k < call->matrix_count; ++k) {
    if (!allocate_gathered(&call->matrices[k])) return 0;
    bytes += 3 * (int64_t)bytes_of(&call->matrices[k]);
  }
  return offer_to_engine(&(struct LapackCall){
      .routine = "dstart", .has_wide_integers = 1, .needs_gpu = call->given.needs_gpu, .arguments = {&bytes}});
}

int begin(struct Call* call) {
  for (int n = 0; n < call->workspaces; ++n) require(call, length_of_workspace(call, n) >= 1);
  if (!all_agree(&call->grid, call->is_sound, call->fingerprint)) return 0;
  const int is_ready = (call->workspaces == 0 || has_workspaces(call)) &&
                       (call->scratch = malloc(call->scratch_bytes + 1)) != NULL &&
                       (!is_root(&call->grid) || prepare_root(call));
  return all_agree(&call->grid, is_ready, 0);
}

int solve_on_root(const struct Call* call, const char* stem, const struct LapackCall* lapack) {
  char routine[8];
  snprintf(routine, sizeof routine, "%c%s", precision_letter(call), stem);
  struct LapackCall named = *lapack;
  named.routine = routine;
  int is_taken = is_root(&call->grid) && offer_to_engine(&named);
  broadcast(&call->grid, &is_taken, 1, sizeof is_taken);
  return is_taken;
}

void end(struct Call* call) {
  for (int k = 0; k < call->matrix_count; ++k) free_gathered(&call->matrices[k]);
  free(call->scratch);
}

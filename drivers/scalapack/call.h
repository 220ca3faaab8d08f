// A call's arguments, by their places in ScaLAPACK's signature, counted from 0. A routine first reads all of them, on
// each process alone. Then begin() lets the processes decide together.
#pragma once

#include <stdint.h>

#include "drivers/lapack/engine.h"
#include "drivers/scalapack/grid.h"

struct Call {
  struct LapackCall given;
  struct Grid grid;
  int* info;
  int is_sound;          ///< whether this process would serve the arguments that it has read
  unsigned fingerprint;  ///< of those that must be the same on all processes
  int is_refused;        ///< the program's ScaLAPACK has reported a bad argument already

  struct SubMatrix matrices[3];
  int matrix_count;
  void* scratch;  ///< `scratch_bytes` on every process, after begin()
  size_t scratch_bytes;
  int work, workspaces;  ///< the place of the first workspace, and how many there are, each followed by its length
  int64_t least_work;    ///< the documented length of the first, if the query asks for more
};

int is_complex(const struct Call* call);
int real_bytes(const struct Call* call);

static inline void require(struct Call* call, int condition) { call->is_sound = call->is_sound && condition; }
/// Adds bytes that must be the same on all processes.
void add_to_fingerprint(struct Call* call, const void* bytes, size_t count);

/// In upper case. It must be among those allowed.
char letter(struct Call* call, int k, const char* allowed);
int integer(struct Call* call, int k);
double real(struct Call* call, int k);
/// The array at place k, which is followed by its first row, its first column and its descriptor.
struct SubMatrix* sub_matrix(struct Call* call, int k, int rows, int cols);

/// Tells every process the same: whether all would serve the call, and the root has the engine and the memory for it.
int begin(struct Call* call);
/// Has the root offer LAPACK's routine with these arguments to the engine, and tells all whether that has taken it.
int solve_on_root(const struct Call* call, const char* stem, const struct LapackCall* lapack);
#define SOLVE_ON_ROOT(call, stem, ...) solve_on_root(call, stem, &(struct LapackCall){.arguments = {__VA_ARGS__}})
/// Frees what begin() has allocated.
void end(struct Call* call);

// Each tells whether it has served the call. If not, the arrays are as they were.
int syevd(struct Call* call);
int syevr(struct Call* call);
int syevx(struct Call* call);
int sygvx(struct Call* call);
int gesvd(struct Call* call);
int potrf(struct Call* call);
int potri(struct Call* call);
int getrf(struct Call* call);
int gesv(struct Call* call);

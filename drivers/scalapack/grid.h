// The caller's grid of processes. All messages go through the program's own BLACS, so any MPI will do, at any level of
// thread support.
#pragma once

#include <stddef.h>

struct Blacs {
  void (*gridinfo)(const int* context, int* rows, int* cols, int* row, int* col);
  void (*barrier)(const int* context, const char* scope);
  void (*igamx2d)(const int* context, const char* scope, const char* topology, const int* m, const int* n, int* a,
                  const int* lda, int* rows, int* cols, const int* ld_of_places, const int* row, const int* col);
  void (*igebs2d)(const int* context, const char* scope, const char* topology, const int* m, const int* n, void* a,
                  const int* lda);
  void (*igebr2d)(const int* context, const char* scope, const char* topology, const int* m, const int* n, void* a,
                  const int* lda, const int* row, const int* col);
  void (*igesd2d)(const int* context, const int* m, const int* n, void* a, const int* lda, const int* row,
                  const int* col);
  void (*igerv2d)(const int* context, const int* m, const int* n, void* a, const int* lda, const int* row,
                  const int* col);
};

/// Finds the BLACS that the code at `caller` uses, and tells whether it has.
int find_blacs(struct Blacs* blacs, const void* caller);

struct Grid {
  const struct Blacs* blacs;
  int context;
  int rows, cols;  ///< −1 if this process is not in the grid
  int row, col;
};

struct Grid grid_of(const struct Blacs* blacs, int context);

/// The root is the process that computes.
static inline int is_root(const struct Grid* grid) { return grid->row == 0 && grid->col == 0; }

/// Whether every process says yes, and gives the same fingerprint.
int all_agree(const struct Grid* grid, int yes, unsigned fingerprint);
/// From the root to all.
void broadcast(const struct Grid* grid, void* entries, int count, int entry_bytes);

/// The rows, or the columns, of a sub-matrix that is dealt out in blocks. Places count from 0.
struct Axis {
  int start, size;  ///< of the sub-matrix in the whole matrix
  int block, processes;
  int source;  ///< the process with the first block of the whole matrix
};

/// How many of a process's lines lie before a line of the whole matrix, as `numroc`.
int lines_before(const struct Axis* axis, int process, int line);
/// The place in the whole matrix of a process's own line.
int global_line(const struct Axis* axis, int process, int own);

struct SubMatrix {
  struct Axis rows, cols;
  char* local;  ///< this process's array of the whole matrix
  int ld, entry_bytes;
  char* gathered;  ///< on the root, the sub-matrix by columns
};

size_t bytes_of(const struct SubMatrix* a);
/// Gives the root room for `gathered`, and tells whether it has it.
int allocate_gathered(struct SubMatrix* a);
void free_gathered(struct SubMatrix* a);
void gather(const struct Grid* grid, const struct SubMatrix* a);
/// The way back, for the first `cols` columns.
void scatter(const struct Grid* grid, const struct SubMatrix* a, int cols);

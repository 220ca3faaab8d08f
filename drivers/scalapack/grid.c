#define _GNU_SOURCE
#include "drivers/scalapack/grid.h"

#include <limits.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "drivers/lapack/libraries.h"

/// A matrix travels in strips of so many columns, which bounds the buffers of the BLACS.
enum { strip_width = 64 };

static const int zero = 0, one = 1, minus_one = -1;

int find_blacs(struct Blacs* blacs, const void* caller) {
#define FOUND(member, symbol) ((blacs->member = (void*)own_function(symbol, caller)) != NULL)
  return FOUND(gridinfo, "blacs_gridinfo_") && FOUND(barrier, "blacs_barrier_") && FOUND(igamx2d, "igamx2d_") &&
         FOUND(igebs2d, "igebs2d_") && FOUND(igebr2d, "igebr2d_") && FOUND(igesd2d, "igesd2d_") &&
         FOUND(igerv2d, "igerv2d_");
#undef FOUND
}

struct Grid grid_of(const struct Blacs* blacs, int context) {
  struct Grid grid = {.blacs = blacs, .context = context};
  blacs->gridinfo(&context, &grid.rows, &grid.cols, &grid.row, &grid.col);
  return grid;
}

static int is_alone(const struct Grid* grid) { return grid->rows == 1 && grid->cols == 1; }

int all_agree(const struct Grid* grid, int yes, unsigned fingerprint) {
  // The BLACS compare magnitudes, so no number may be negative.
  const int own = (int)(fingerprint & INT_MAX);
  int largest[] = {!yes, own, INT_MAX - own};
  const int count = 3;
  int unused = 0;
  if (!is_alone(grid))
    grid->blacs->igamx2d(&grid->context, "A", " ", &count, &one, largest, &count, &unused, &unused, &minus_one,
                         &minus_one, &zero);
  return largest[0] == 0 && largest[1] == INT_MAX - largest[2];
}

/// Entries of every type travel as integers.
static int words_in(int count, int entry_bytes) { return count * (entry_bytes / (int)sizeof(int)); }

void broadcast(const struct Grid* grid, void* entries, int count, int entry_bytes) {
  const int words = words_in(count, entry_bytes);
  if (words == 0 || is_alone(grid)) return;
  if (is_root(grid))
    grid->blacs->igebs2d(&grid->context, "A", " ", &words, &one, entries, &words);
  else
    grid->blacs->igebr2d(&grid->context, "A", " ", &words, &one, entries, &words, &zero, &zero);
}

static int64_t turn_of(const struct Axis* axis, int process) {
  return (process + axis->processes - axis->source) % axis->processes;
}

int lines_before(const struct Axis* axis, int process, int line) {
  const int64_t cycle = (int64_t)axis->block * axis->processes;
  const int64_t rest = line % cycle - turn_of(axis, process) * axis->block;
  return (int)(line / cycle * axis->block + (rest < 0 ? 0 : rest < axis->block ? rest : axis->block));
}

int global_line(const struct Axis* axis, int process, int own) {
  return (int)(((int64_t)(own / axis->block) * axis->processes + turn_of(axis, process)) * axis->block +
               own % axis->block);
}

size_t bytes_of(const struct SubMatrix* a) { return (size_t)a->rows.size * a->cols.size * a->entry_bytes; }

/// Behind the sub-matrix lies the room for one process's parcel of a strip.
static size_t bytes_with_parcel(const struct SubMatrix* a) {
  return bytes_of(a) + (size_t)a->rows.size * strip_width * a->entry_bytes;
}

int allocate_gathered(struct SubMatrix* a) {
  void* const room = mmap(NULL, bytes_with_parcel(a), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return 0;
  madvise(room, bytes_with_parcel(a), MADV_HUGEPAGE);  // faults on small pages would take longer than the copy
  a->gathered = room;
  return 1;
}

void free_gathered(struct SubMatrix* a) {
  if (a->gathered != NULL) munmap(a->gathered, bytes_with_parcel(a));
  a->gathered = NULL;
}

/// What one process has of a strip, which is a block of its local array.
struct Parcel {
  int process_row, process_col;
  int top, left, rows, cols;
};

static struct Parcel parcel_of(const struct SubMatrix* a, int row, int col, int begin, int end) {
  const int top = lines_before(&a->rows, row, a->rows.start);
  const int left = lines_before(&a->cols, col, a->cols.start + begin);
  return (struct Parcel){row,
                         col,
                         top,
                         left,
                         lines_before(&a->rows, row, a->rows.start + a->rows.size) - top,
                         lines_before(&a->cols, col, a->cols.start + end) - left};
}

enum Direction { to_root, from_root };

/// Copies between the entries of a parcel and their places in the gathered matrix.
static void copy_parcel(const struct SubMatrix* a, const struct Parcel* parcel, char* entries, int ld,
                        enum Direction direction) {
  const size_t bytes = a->entry_bytes;
  for (int j = 0; j < parcel->cols; ++j) {
    const size_t col = global_line(&a->cols, parcel->process_col, parcel->left + j) - a->cols.start;
    for (int i = 0, run = 0; i < parcel->rows; i += run) {
      run = a->rows.block - (parcel->top + i) % a->rows.block;
      if (run > parcel->rows - i) run = parcel->rows - i;
      const size_t row = global_line(&a->rows, parcel->process_row, parcel->top + i) - a->rows.start;
      char* const whole = a->gathered + (row + col * a->rows.size) * bytes;
      char* const part = entries + (i + (size_t)j * ld) * bytes;
      memcpy(direction == to_root ? whole : part, direction == to_root ? part : whole, run * bytes);
    }
  }
}

static void move_parcel(const struct Grid* grid, const struct SubMatrix* a, const struct Parcel* parcel,
                        enum Direction direction) {
  const int is_own = parcel->process_row == grid->row && parcel->process_col == grid->col;
  if (parcel->rows == 0 || parcel->cols == 0 || (!is_own && !is_root(grid))) return;
  const struct Blacs* const blacs = grid->blacs;
  const int words = words_in(parcel->rows, a->entry_bytes);
  if (is_own) {
    char* const entries = a->local + (parcel->top + (size_t)parcel->left * a->ld) * a->entry_bytes;
    const int ld = words_in(a->ld, a->entry_bytes);
    if (is_root(grid))
      copy_parcel(a, parcel, entries, a->ld, direction);
    else
      (direction == to_root ? blacs->igesd2d : blacs->igerv2d)(&grid->context, &words, &parcel->cols, entries, &ld,
                                                               &zero, &zero);
    return;
  }
  char* const buffer = a->gathered + bytes_of(a);
  if (direction == from_root) copy_parcel(a, parcel, buffer, parcel->rows, direction);
  (direction == to_root ? blacs->igerv2d : blacs->igesd2d)(&grid->context, &words, &parcel->cols, buffer, &words,
                                                           &parcel->process_row, &parcel->process_col);
  if (direction == to_root) copy_parcel(a, parcel, buffer, parcel->rows, direction);
}

static void move_columns(const struct Grid* grid, const struct SubMatrix* a, int cols, enum Direction direction) {
  for (int begin = 0, end = 0; begin < cols; begin = end) {
    end = cols - begin > strip_width ? begin + strip_width : cols;
    for (int process = 0; process < grid->rows * grid->cols; ++process) {
      const struct Parcel parcel = parcel_of(a, process % grid->rows, process / grid->rows, begin, end);
      move_parcel(grid, a, &parcel, direction);
    }
    // A send of the BLACS copies its message and returns, so senders would otherwise run ahead.
    if (end < cols) grid->blacs->barrier(&grid->context, "A");
  }
}

void gather(const struct Grid* grid, const struct SubMatrix* a) { move_columns(grid, a, a->cols.size, to_root); }

void scatter(const struct Grid* grid, const struct SubMatrix* a, int cols) { move_columns(grid, a, cols, from_root); }

// What CLBlast lacks, or would do with inverted blocks or with memory outside the budget. For OpenCL 1.2.
#ifdef FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
#else
typedef float real;
#endif

#define MATRIX(a) __global real *a, long a##_first, long a##_down, long a##_across
#define AT(a, i, j) a[a##_first + a##_down * (i) + a##_across * (j)]
// The work-item of entry (i, j).
#define ENTRY                      \
  const long i = get_global_id(0); \
  const long j = get_global_id(1); \
  if (i >= rows || j >= cols) return

// As in entrywise.hpp.
enum Part { whole, lower, unit_lower, upper, hermitian };

// `from` comes with its op applied, and `part` is of the matrix before that.
__kernel void lacpy(long rows, long cols, MATRIX(from), MATRIX(to), int part, int is_transposed) {
  ENTRY;
  const long below = is_transposed ? j - i : i - j;
  real value = 0;
  if (part == whole || (part == upper ? below <= 0 : below >= 0))
    value = part == unit_lower && below == 0 ? 1 : AT(from, i, j);
  else if (part == hermitian)
    value = AT(from, j, i);
  AT(to, i, j) = value;
}

__kernel void laset(long rows, long cols, MATRIX(a), real diagonal) {
  ENTRY;
  AT(a, i, j) = i == j ? diagonal : 0;
}

__kernel void geadd(long rows, long cols, MATRIX(x), MATRIX(y), real alpha, real beta) {
  ENTRY;
  AT(y, i, j) = alpha * AT(x, i, j) + (beta == 0 ? 0 : beta * AT(y, i, j));
}

// The lower triangle of C += alpha A A^T.
__kernel void syrk(long rows, long cols, MATRIX(a), MATRIX(c), int depth, real alpha) {
  ENTRY;
  if (i < j) return;
  real sum = 0;
  for (int k = 0; k < depth; ++k) sum += AT(a, i, k) * AT(a, j, k);
  AT(c, i, j) += alpha * sum;
}

// Row i of B := B U^-1. Every other case is this one, transposed or backwards.
__kernel void trsm(long rows, long cols, MATRIX(u), MATRIX(b), int order, int is_unit) {
  ENTRY;
  for (int col = 0; col < order; ++col) {
    real rest = AT(b, i, col);
    for (int k = 0; k < col; ++k) rest -= AT(b, i, k) * AT(u, k, col);
    AT(b, i, col) = is_unit ? rest : rest / AT(u, col, col);
  }
}

// Row i of B := alpha B U.
__kernel void trmm(long rows, long cols, MATRIX(u), MATRIX(b), int order, int is_unit, real alpha) {
  ENTRY;
  for (int col = order - 1; col >= 0; --col) {
    real sum = is_unit ? AT(b, i, col) : AT(b, i, col) * AT(u, col, col);
    for (int k = 0; k < col; ++k) sum += AT(b, i, k) * AT(u, k, col);
    AT(b, i, col) = alpha * sum;
  }
}

// What CLBlast lacks, or would do with inverted blocks or with memory outside the budget. For OpenCL 1.2.
#ifdef FP64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
#else
typedef float real;
#endif

#define MATRIX(a) __global real *a, long a##_first, long a##_down, long a##_across
#define AT(a, i, j) a[a##_first + a##_down * (i) + a##_across * (j)]
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define UNROLLED(k, count) _Pragma("unroll") for (int k = 0; k < count; ++k)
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

// A := L, by one group. Work-item i has row i.
__kernel void potf2(long rows, long cols, MATRIX(a)) {
  __local real pivot;
  const int i = get_local_id(0);
  for (int j = 0; j < rows; ++j) {
    const int is_below = i >= j && i < rows;
    real rest = is_below ? AT(a, i, j) : 0;
#pragma unroll 8
    for (int k = 0; k < (is_below ? j : 0); ++k) rest -= AT(a, i, k) * AT(a, j, k);
    if (i == j) pivot = sqrt(rest);
    BARRIER;
    if (is_below) AT(a, i, j) = i == j ? pivot : rest / pivot;
    BARRIER;
  }
}

// B := B U^-1, by substitution. Every other case is this one, transposed or backwards. A group has 16 rows, and takes
// 64 columns at a time, of which each work-item keeps 4 x 4 entries in registers. Beyond the edges, entries repeat.
#define OWN(m, n) \
  UNROLLED (m, 4) \
    UNROLLED (n, 4)
__kernel void trsm(long rows, long cols, MATRIX(u), MATRIX(b), int height, int order, int is_unit) {
  __local real known[16][16], factors[16][64];
  const int id = get_local_id(0), top = 16 * get_group_id(0);
  const int r = id % 4, c = id / 4;                // its first entry
  const int row = top + id % 16, share = id / 16;  // what it moves between B and `known`
  for (int first = 0; first < order; first += 64) {
    real rest[4][4];
    OWN (m, n) rest[m][n] = AT(b, min(top + r + 4 * m, height - 1), min(first + c + 16 * n, order - 1));
    const int col = first + id;

    real next_known[4], next_factors[16];  // they load while the block before them is multiplied
    UNROLLED (k, 4) next_known[k] = first > 0 ? AT(b, min(row, height - 1), share + 4 * k) : 0;
    UNROLLED (k, 16) next_factors[k] = first > 0 ? AT(u, k, min(col, order - 1)) : 0;
    for (int done = 0; done < first; done += 16) {
      UNROLLED (k, 4) known[share + 4 * k][id % 16] = next_known[k];
      UNROLLED (k, 16) factors[k][id] = next_factors[k];
      BARRIER;
      const int next = min(done + 16, first - 16);
      UNROLLED (k, 4) next_known[k] = AT(b, min(row, height - 1), next + share + 4 * k);
      UNROLLED (k, 16) next_factors[k] = AT(u, next + k, min(col, order - 1));
      UNROLLED (k, 16) {
        OWN (m, n) rest[m][n] -= known[k][r + 4 * m] * factors[k][c + 16 * n];
      }
      BARRIER;
    }

    for (int done = first; done < min(first + 64, order); done += 16) {
      UNROLLED (k, 16)
        factors[k][id] = col < order && done + k + is_unit <= col ? AT(u, done + k, col) : done + k == col;
      BARRIER;
      for (int k = 0; k < 16; ++k) {
        if (k == c) {
          OWN (m, n)
            if (first + 16 * n == done) known[k][r + 4 * m] = rest[m][n] / factors[k][c + 16 * n];
        }
        BARRIER;
        OWN (m, n) rest[m][n] -= known[k][r + 4 * m] * factors[k][c + 16 * n];
      }
      for (int k = share; k < min(16, order - done) && row < height; k += 4) AT(b, row, done + k) = known[k][id % 16];
      BARRIER;
    }
  }
}

// Row i of B := alpha B U.
__kernel void trmm(long rows, long cols, MATRIX(u), MATRIX(b), int height, int order, int is_unit, real alpha) {
  const long i = get_global_id(0);
  if (i >= height) return;
  for (int col = order - 1; col >= 0; --col) {
    real sum = is_unit ? AT(b, i, col) : AT(b, i, col) * AT(u, col, col);
    for (int k = 0; k < col; ++k) sum += AT(b, i, k) * AT(u, k, col);
    AT(b, i, col) = alpha * sum;
  }
}

// The two kernels of a panel's QR. Work-item c has column c, and the second dimension counts the panels.
#define WIDEST 64

// Applies the reflector of column j - 1 to the group's share of the rows. In the same pass it takes the products of
// all columns with column j under its pivot, so one launch serves a column. The sums have a column for each group, and
// a last one for the pivot's row. T gets tau on its diagonal, and the products of V's columns above it.
__kernel void geqr2(long rows, long cols, MATRIX(v), MATRIX(t), MATRIX(before), MATRIX(after), int height, int width,
                    int share, int v_stride, int t_stride, int j, real tiny) {
  __local real products[WIDEST], pivot_row[WIDEST], x[WIDEST], y[WIDEST];
  const int c = get_local_id(0), group = get_group_id(0), groups = get_num_groups(0), p = j - 1;
  const long panel = get_global_id(1), sums = panel * (groups + 1);
  v_first += panel * v_stride;
  t_first += panel * t_stride;
  real product = 0;
  for (int k = 0; k < groups && j > 0; ++k) product += AT(before, c, sums + k);
  products[c] = product;
  pivot_row[c] = j > 0 && c < width ? AT(before, c, sums + groups) : 0;
  BARRIER;

  real beta = pivot_row[max(p, 0)], scale = 0, tau = 0;
  if (products[max(p, 0)] > tiny) {
    const real head = beta;
    beta = -copysign(sqrt(head * head + products[p]), head);
    scale = 1 / (head - beta);
    tau = (beta - head) / beta;
  }
  const real with_v = pivot_row[c] + scale * product;
  const real weight = c > p ? tau * with_v : 0;
  const real next_weight = j < width ? tau * (pivot_row[j] + scale * products[j]) : 0;
  if (group == 0 && j > 0 && c < width) AT(t, c, p) = c < p ? with_v : (c == p ? tau : 0);

  real sum = 0;
  for (int top = group * share; top < (group + 1) * share; top += WIDEST) {
    const int own = top + c;
    const real entry = j == 0 || own < p || own >= height ? 0 : (own == p ? 1 : AT(v, own, p) * scale);
    x[c] = entry;
    y[c] = j < width && own > j && own < height ? AT(v, own, j) - entry * next_weight : 0;
    BARRIER;
    const int end = c < width ? min(top + WIDEST, height) : 0;
    for (int first = top; first < end; first += 8) {
      real held[8];  // so that the loads overlap
      UNROLLED (k, 8) held[k] = first + k < end ? AT(v, first + k, c) : 0;
      UNROLLED (k, 8) {
        const int i = first + k;
        const real a = c == p && i >= p ? (i == p ? beta : x[i - top]) : held[k] - x[i - top] * weight;
        sum += y[i - top] * a;
        if (c >= p && i < end) AT(v, i, c) = a;
        if (i == j) AT(after, c, sums + groups) = a;
      }
    }
    BARRIER;
  }
  AT(after, c, sums + group) = sum;
}

// Turns what geqr2 has left into R, V and T. Here work-item i has row i.
__kernel void larft(long rows, long cols, MATRIX(v), MATRIX(t), MATRIX(r), int v_stride, int t_stride, int r_stride) {
  __local real column[WIDEST];
  const int i = get_local_id(0);
  const long panel = get_global_id(1);
  v_first += panel * v_stride;
  t_first += panel * t_stride;
  r_first += panel * r_stride;
  for (int j = 0; j < rows; ++j) {
    column[i] = i <= j ? AT(t, i, j) : 0;
    BARRIER;
    real sum = 0;
    for (int k = i; k < j; ++k) sum += AT(t, i, k) * column[k];
    if (i < j) AT(t, i, j) = -column[j] * sum;
    if (i < rows) AT(r, i, j) = i <= j ? AT(v, i, j) : 0;
    if (i <= j) AT(v, i, j) = i == j ? 1 : 0;
    BARRIER;
  }
}

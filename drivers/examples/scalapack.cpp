// mpirun -n RANKS starla-scalapack ORDER BLOCK GRID_ROWS [potrf]
//
// A ScaLAPACK program in which Starla takes the place of pdpotrf and pdsyevd. It runs both sides on the same local
// arrays, and prints their times and how far their results lie apart.
#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <starla/starla.hpp>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int Csys2blacs_handle(MPI_Comm comm);
void Cblacs_gridinit(int* context, const char* order, int rows, int cols);
void Cblacs_gridinfo(int context, int* rows, int* cols, int* row, int* col);
int numroc_(const int* n, const int* block, const int* process, const int* first, const int* processes);
void pdpotrf_(const char* uplo, const int* n, double* a, const int* ia, const int* ja, const int* descriptor,
              int* info);
void pdsyevd_(const char* job, const char* uplo, const int* n, double* a, const int* ia, const int* ja, const int* of_a,
              double* values, double* z, const int* iz, const int* jz, const int* of_z, double* work,
              const int* work_size, int* iwork, const int* iwork_size, int* info);
}
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr int zero = 0, one = 1;

/// What any ScaLAPACK program has: a grid, and its share of a matrix.
struct Distributed {
  Distributed(int order, int block, int rows_of_grid, int ranks) : n(order) {
    int context = Csys2blacs_handle(MPI_COMM_WORLD);
    int row = 0;
    int col = 0;
    Cblacs_gridinit(&context, "R", rows_of_grid, ranks / rows_of_grid);
    Cblacs_gridinfo(context, &grid_rows, &grid_cols, &row, &col);
    rows = numroc_(&n, &block, &row, &zero, &grid_rows);
    cols = numroc_(&n, &block, &col, &zero, &grid_cols);
    ld = rows + 3;
    descriptor = {1, context, n, n, block, block, 0, 0, ld};
    entries.resize(static_cast<std::size_t>(ld) * std::max(cols, 1));
    for (std::size_t k = 0; k < entries.size(); ++k) {
      const auto global = [&](std::size_t local, int process, int processes) {
        return static_cast<int>((local / block * processes + process) * block + local % block);
      };
      const int i = global(k % ld, row, grid_rows);
      const int j = global(k / ld, col, grid_cols);
      entries[k] = i < j ? -1 : (i == j ? 40.0 + i : std::cos(i + j) / (i - j));  // only the lower triangle counts
    }
  }

  starla::BlockCyclic layout() const { return starla::BlockCyclic::of(descriptor.data(), grid_rows, grid_cols); }
  starla::ArrayView view() { return starla::ArrayView::on_host(entries.data(), rows, cols, ld); }

  int n, grid_rows = 0, grid_cols = 0, rows = 0, cols = 0, ld = 0;
  std::array<int, 9> descriptor{};
  std::vector<double> entries;
};

starla::Matrix from_lower_triangle(const starla::Runtime& runtime, Distributed& a) {
  return hermitian_from(starla::Uplo::lower, starla::from_block_cyclic(runtime, a.layout(), a.view()));
}

void starla_potrf(const starla::Runtime& runtime, Distributed& a) {
  const starla::Cholesky factor(from_lower_triangle(runtime, a));
  to_block_cyclic(factor.lower(), a.layout(), a.view(), starla::Uplo::lower);
}

std::vector<double> starla_syevd(const starla::Runtime& runtime, Distributed& a, Distributed& z) {
  starla::Eigh result = eigh(from_lower_triangle(runtime, a), {.vectors = true});
  if (result.vectors) to_block_cyclic(*result.vectors, z.layout(), z.view());
  return std::move(result.values);
}

void scalapack_potrf(Distributed& a) {
  int info = 0;
  pdpotrf_("L", &a.n, a.entries.data(), &one, &one, a.descriptor.data(), &info);
  if (info != 0) MPI_Abort(MPI_COMM_WORLD, 1);
}

std::vector<double> scalapack_syevd(Distributed& a, Distributed& z) {
  std::vector<double> values(a.n);
  std::vector<double> work(1);
  std::vector<int> iwork(1);
  for (const bool is_query : {true, false}) {
    const int work_size = is_query ? -1 : static_cast<int>(work.size());
    const int iwork_size = is_query ? -1 : static_cast<int>(iwork.size());
    int info = 0;
    pdsyevd_("V", "L", &a.n, a.entries.data(), &one, &one, a.descriptor.data(), values.data(), z.entries.data(), &one,
             &one, z.descriptor.data(), work.data(), &work_size, iwork.data(), &iwork_size, &info);
    if (info != 0) MPI_Abort(MPI_COMM_WORLD, 1);
    // It asks for too little for its own back-transformation.
    if (is_query) work.resize(static_cast<std::size_t>(work[0]) + 4 * a.entries.size());
    if (is_query) iwork.resize(iwork[0]);
  }
  return values;
}

template <class F> double seconds_of(F work) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  work();
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Wtime() - start;
}

/// The largest over all ranks, of magnitudes, since an eigenvector has no sign.
double difference(const std::vector<double>& a, const std::vector<double>& b) {
  double largest = 0;
  for (std::size_t k = 0; k < a.size(); ++k) {
    const double gap = std::abs(std::abs(a[k]) - std::abs(b[k]));
    largest = std::isnan(gap) ? INFINITY : std::max(largest, gap);
  }
  MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return largest;
}

void compare(const Distributed& given, bool with_syevd) {
  const starla::Runtime runtime({.communicator = MPI_Comm_c2f(MPI_COMM_WORLD)});
  const auto print = [&](const char* routine, double theirs, double ours, double gap) {
    if (runtime.rank() == 0)
      std::printf("%s: ScaLAPACK %.4g s, Starla %.4g s, difference %.2g\n", routine, theirs, ours, gap);
  };
  Distributed a = given;
  Distributed b = given;
  double theirs = seconds_of([&] { scalapack_potrf(a); });
  double ours = seconds_of([&] { starla_potrf(runtime, b); });
  print("pdpotrf", theirs, ours, difference(a.entries, b.entries));
  if (!with_syevd) return;

  a = b = given;
  Distributed x = given;
  Distributed z = given;
  std::array<std::vector<double>, 2> values;
  theirs = seconds_of([&] { values[0] = scalapack_syevd(a, x); });
  ours = seconds_of([&] { values[1] = starla_syevd(runtime, b, z); });
  print("pdsyevd", theirs, ours, std::max(difference(values[0], values[1]), difference(x.entries, z.entries)));
}

}  // namespace

int main(int count, char** words) try {
  int level = 0;
  int ranks = 0;
  MPI_Init_thread(&count, &words, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const auto number = [&](int k) { return k < count ? static_cast<int>(std::strtol(words[k], nullptr, 10)) : 0; };
  const bool is_sound = std::min({number(1), number(2), number(3)}) > 0 && ranks % number(3) == 0;
  if (is_sound)
    compare({number(1), number(2), number(3), ranks}, count < 5);
  else
    std::fprintf(stderr, "usage: starla-scalapack ORDER BLOCK GRID_ROWS [potrf], where GRID_ROWS divides the ranks\n");
  MPI_Finalize();
  return is_sound ? 0 : 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "starla-scalapack: %s\n", error.what());
  MPI_Finalize();
  return 1;
}

// mpirun -n RANKS starla-eigh-on-ranks starla|scalapack|elpa ORDER BLOCK GRID_ROWS
//
// Times all eigenpairs of a random symmetric matrix, from block-cyclic arrays to block-cyclic arrays. It prints the
// seconds, and the residual of a random combination of the pairs over n·ε.
#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <numeric>
#include <starla/block_cyclic.hpp>
#include <starla/eigh.hpp>

#ifdef STARLA_ELPA
#include <elpa/elpa.h>
#endif

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int cols);
void Cblacs_gridinfo(int context, int* rows, int* cols, int* row, int* col);
void pdsyevd_(const char*, const char*, const int*, double*, const int*, const int*, const int*, double*, double*,
              const int*, const int*, const int*, double*, const int*, int*, const int*, int*);
}
// NOLINTEND(readability-identifier-naming)

namespace {

/// Uniform from −1 to 1, and the same for (j, i).
double entry(std::uint64_t i, std::uint64_t j) {
  std::uint64_t bits = std::max(i, j) << 32 | std::min(i, j);
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15 + 1;
  return std::ldexp(static_cast<double>(bits >> 11), -52) - 1;
}

struct Problem {
  Problem(int order, int block_size, int rows_of_grid, int ranks) : n(order), block(block_size), values(order) {
    Cblacs_get(0, 0, &context);
    Cblacs_gridinit(&context, "R", rows_of_grid, ranks / rows_of_grid);
    Cblacs_gridinfo(context, &grid_rows, &grid_cols, &row, &col);
    for (int k = 0; k < n; ++k) {
      if (k / block % grid_rows == row) rows.push_back(k);
      if (k / block % grid_cols == col) cols.push_back(k);
    }
    for (const int j : cols) {
      for (const int i : rows) a.push_back(entry(i, j));
    }
    z.resize(a.size());
  }

  int height() const { return static_cast<int>(rows.size()); }
  int width() const { return static_cast<int>(cols.size()); }
  std::array<int, 9> descriptor() const { return {1, context, n, n, block, block, 0, 0, height()}; }

  /// ‖A·Z·w − Z·Λ·w‖ / (n·ε·‖A‖·‖w‖)
  double residual() const {
    std::vector<double> x(n);
    std::vector<double> r(n);
    const auto add_up = [&](std::vector<double>& v) {
      MPI_Allreduce(MPI_IN_PLACE, v.data(), n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    };
    const auto for_each_entry = [&](const auto& f) {
      for (std::size_t k = 0; k < z.size(); ++k) f(rows[k % rows.size()], cols[k / rows.size()], z[k]);
    };
    const auto sign = [&](int j) { return std::copysign(1.0, entry(n, j)); };
    for_each_entry([&](int i, int j, double own) { x[i] += own * sign(j); });
    add_up(x);
    for_each_entry([&](int i, int j, double own) { r[i] += entry(i, j) * x[j] - own * values[j] * sign(j); });
    add_up(r);
    const auto norm = [](const std::vector<double>& v) {
      return std::sqrt(std::inner_product(v.begin(), v.end(), v.begin(), 0.0));
    };
    return norm(r) / (n * 0x1p-52 * std::max(-values.front(), values.back()) * norm(x));
  }

  int n, block, context = 0, grid_rows = 0, grid_cols = 0, row = 0, col = 0;
  std::vector<int> rows, cols;  ///< this rank's
  std::vector<double> a, z, values;
};

double seconds_of(const std::function<void()>& work) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  work();
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Wtime() - start;
}

double by_starla(Problem& p) {
  const starla::Runtime runtime({.communicator = MPI_Comm_c2f(MPI_COMM_WORLD)});
  const auto layout = starla::BlockCyclic::of(p.descriptor().data(), p.grid_rows, p.grid_cols);
  const auto view = [&](std::vector<double>& local) {
    return starla::ArrayView::on_host(local.data(), p.height(), p.width(), p.height());
  };
  return seconds_of([&] {
    starla::Eigh result = eigh(from_block_cyclic(runtime, layout, view(p.a)), {.vectors = true});
    to_block_cyclic(result.vectors.value(), layout, view(p.z));
    p.values = std::move(result.values);
  });
}

double by_scalapack(Problem& p) {
  constexpr int one = 1;
  const std::array<int, 9> descriptor = p.descriptor();
  std::vector<double> work(1);
  std::vector<int> iwork(1);
  const auto call = [&](int work_size, int iwork_size) {
    int info = 0;
    pdsyevd_("V", "L", &p.n, p.a.data(), &one, &one, descriptor.data(), p.values.data(), p.z.data(), &one, &one,
             descriptor.data(), work.data(), &work_size, iwork.data(), &iwork_size, &info);
    if (info != 0) throw std::runtime_error("pdsyevd has failed");
  };
  call(-1, -1);
  work.resize(static_cast<std::size_t>(work[0]) + p.a.size());  // it asks for too little for its back-transformation
  iwork.resize(iwork[0]);
  return seconds_of([&] { call(static_cast<int>(work.size()), static_cast<int>(iwork.size())); });
}

double by_elpa([[maybe_unused]] Problem& p) {
#ifdef STARLA_ELPA
  int error = elpa_init(ELPA_API_VERSION);
  const elpa_t solver = elpa_allocate(&error);
  const std::pair<const char*, int> settings[] = {{"na", p.n},
                                                  {"nev", p.n},
                                                  {"local_nrows", p.height()},
                                                  {"local_ncols", p.width()},
                                                  {"nblk", p.block},
                                                  {"mpi_comm_parent", MPI_Comm_c2f(MPI_COMM_WORLD)},
                                                  {"process_row", p.row},
                                                  {"process_col", p.col}};
  for (const auto& [name, value] : settings) elpa_set_integer(solver, name, value, &error);
  elpa_setup(solver);
  elpa_set_integer(solver, "solver", ELPA_SOLVER_2STAGE, &error);
  const double seconds =
      seconds_of([&] { elpa_eigenvectors_double(solver, p.a.data(), p.values.data(), p.z.data(), &error); });
  if (error != ELPA_OK) throw std::runtime_error("ELPA has failed");
  return seconds;
#else
  throw std::runtime_error("this build has no ELPA");
#endif
}

}  // namespace

int main(int count, char** words) try {
  int level = 0;
  int ranks = 0;
  MPI_Init_thread(&count, &words, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (count != 5) throw std::runtime_error("the arguments are starla|scalapack|elpa ORDER BLOCK GRID_ROWS");
  const std::string side = words[1];
  const int order = std::stoi(words[2]), block = std::stoi(words[3]), grid_rows = std::stoi(words[4]);
  if (std::min(block, grid_rows) < 1 || ranks % grid_rows != 0 || order / block < ranks)
    throw std::runtime_error("GRID_ROWS must divide the ranks, and each rank needs a row and a column of blocks");
  Problem problem(order, block, grid_rows, ranks);
  const double seconds = (side == "elpa" ? by_elpa : (side == "scalapack" ? by_scalapack : by_starla))(problem);
  const double residual = problem.residual();
  if (problem.row + problem.col == 0) std::printf("%.4g %.3g\n", seconds, residual);
  return MPI_Finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "starla-eigh-on-ranks: %s\n", error.what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}

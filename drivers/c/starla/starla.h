// Starla's dense routines for C, on arrays on the host, on a GPU, or dealt out over ranks as in ScaLAPACK.
//
// Every routine returns a status, and starla_message() says why it has failed. A routine writes its results only once
// all of them are known, so a result may be the same array as an input.
// The arrays of a call have one precision. Under MPI, all ranks make the same calls and get the same status.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The values are the command line's exit codes.
typedef enum {
  STARLA_SUCCESS = 0,
  STARLA_NUMERICAL_ERROR = 1,  ///< such as a matrix that is not positive definite
  STARLA_INPUT_ERROR = 2,      ///< a bad argument or entry
  STARLA_RESOURCE_ERROR = 3,   ///< too little memory, or too few devices
} starla_status;

/// The cause of the failure of this thread's last call. After a success it holds the warnings, one to a line, and is
/// empty if there were none. It lasts until the thread's next call.
const char* starla_message(void);

// The runtime

/// A number that is negative leaves the choice to Starla and to the STARPU_* variables.
typedef struct {
  int cpus, gpus;
  int64_t host_memory, gpu_memory;  ///< bytes of each rank, and of each GPU
  int64_t tile;
  int uses_communicator;  ///< if not, this process works alone and never calls MPI
  int communicator;       ///< MPI_Comm_c2f(comm); MPI must have MPI_THREAD_MULTIPLE
  int checks;             ///< every routine checks its result, and fails if that is wrong
} starla_settings;

starla_settings starla_default_settings(void);

/// Starts the workers, which all threads then share. The settings may be NULL.
starla_status starla_start(const starla_settings* settings);
/// Ends the workers. Under MPI it comes before MPI_Finalize.
starla_status starla_stop(void);

typedef struct {
  double seconds;      ///< of the algorithm's graph
  double check_ratio;  ///< the residual over its bound, which passes under 30; NaN without `checks`
  int64_t cpu_tasks, gpu_tasks;
} starla_report;

/// Tells how this thread's last routine that succeeded has computed its result.
starla_status starla_last_report(starla_report* report);

// Arrays

enum { STARLA_F32 = 1, STARLA_F64 = 2, STARLA_C64 = 3, STARLA_C128 = 4 };
enum { STARLA_NO_ARRAY = 0, STARLA_HOST = 1, STARLA_DEVICE = 2, STARLA_BLOCK_CYCLIC = 3 };

/// A view of your memory. The entry (i, j) lies i·row_stride + j·col_stride entries after `data`. An optional array is
/// left out by NULL, or by the place STARLA_NO_ARRAY.
typedef struct {
  int place, precision;
  void* data;
  int64_t rows, cols, row_stride, col_stride;  ///< of a block-cyclic matrix, they describe this rank's array

  int device;    ///< CUDA's number for the GPU
  void* stream;  ///< a cudaStream_t, after whose queued work Starla uses the array

  int descriptor[9];  ///< from `descinit`; its context is not used
  int grid_rows, grid_cols;
  char grid_order;  ///< 'R' or 'C', as in `blacs_gridinit`: how the ranks of the communicator fill the grid
} starla_array;

/// These three are by columns, as in LAPACK. The routines test their arguments.
starla_array starla_host_array(int precision, void* data, int64_t rows, int64_t cols, int64_t ld);
starla_array starla_device_array(int precision, void* data, int64_t rows, int64_t cols, int64_t ld, int device,
                                 void* stream);
starla_array starla_block_cyclic_array(int precision, void* local, const int* descriptor, int grid_rows, int grid_cols,
                                       char grid_order);

// Routines. As in LAPACK, `uplo` is 'L' or 'U' for the triangle that is read, and `op` is 'N' for the matrix itself or
// 'C' for its adjoint. For a real matrix, 'T' means the same as 'C'.

/// C := β·C + α·op(A)·op(B). With β = 0, C is not read.
starla_status starla_gemm(char op_a, char op_b, double alpha, const starla_array* a, const starla_array* b, double beta,
                          const starla_array* c);
/// C := β·C + α·op(A)·op(A)ᴴ, with both triangles. Unless β = 0, C must be Hermitian.
starla_status starla_herk(char op, double alpha, const starla_array* a, double beta, const starla_array* c);

/// A = L·Lᴴ. L is lower triangular whichever triangle of A is read, and has zeros above its diagonal.
starla_status starla_cholesky(char uplo, const starla_array* a, const starla_array* l);
/// P·A = L·U for a square A, packed as by `getrf`. `count` is the order, and the pivots count from 1.
starla_status starla_lu(const starla_array* a, const starla_array* factors, int64_t count, int* pivots);
/// The thin A = Q·R. Q is optional.
starla_status starla_qr(const starla_array* a, const starla_array* q, const starla_array* r);
/// A = U·P. P is optional.
starla_status starla_polar(const starla_array* a, const starla_array* u, const starla_array* p);

/// X := A⁻¹·B, by Cholesky, LU or QR, as the matrix needs.
starla_status starla_solve(const starla_array* a, const starla_array* b, const starla_array* x);
/// X := op(a triangle of A)⁻¹·B.
starla_status starla_solve_triangular(char uplo, char op, const starla_array* a, const starla_array* b,
                                      const starla_array* x);
/// X := (L·Lᴴ)⁻¹·B.
starla_status starla_solve_with_cholesky(const starla_array* l, const starla_array* b, const starla_array* x);
/// X := A⁻¹·B, from what starla_lu gave.
starla_status starla_solve_with_lu(const starla_array* factors, int64_t count, const int* pivots, const starla_array* b,
                                   const starla_array* x);
/// Of all X that minimise ‖B − A·X‖, the one of least norm.
starla_status starla_lstsq(const starla_array* a, const starla_array* b, const starla_array* x);
starla_status starla_inverse(const starla_array* a, const starla_array* x);

/// Gives `count` eigenvalues of A·x = λ·B·x in ascending order, from the one with the number `first` on, counted from
/// 0. B and the vectors are optional. The values lie on the host, and every rank gets all of them.
starla_status starla_eigh(char uplo, const starla_array* a, const starla_array* b, int64_t first, int64_t count,
                          double* values, const starla_array* vectors);
/// The same for B = L·Lᴴ, with the L that starla_cholesky gave.
starla_status starla_eigh_with_cholesky(char uplo, const starla_array* a, const starla_array* l, int64_t first,
                                        int64_t count, double* values, const starla_array* vectors);
/// The thin A = U·diag(values)·Vᴴ, where `count` is the shorter side of A. U and Vᴴ are optional.
starla_status starla_svd(const starla_array* a, int64_t count, double* values, const starla_array* u,
                         const starla_array* vt);

#ifdef __cplusplus
}
#endif

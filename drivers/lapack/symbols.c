// LAPACK's symbols. Each offers a large call to the engine, and passes all others on.
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "drivers/lapack/libraries.h"
#include "drivers/lapack/settings.h"

/// The orders from which Starla is the faster, with its copies.
struct Thresholds {
  int64_t warm_gpu;  ///< once it has started
  int64_t cold_gpu;  ///< for a call that also pays for the start
  int64_t on_cpus;
  int64_t eigenvectors_on_cpus;
};
#define NEVER INT64_MAX
/// Two stages double the flops of the back-transformation, so on a few cores our eigenvectors beat only `syev`'s.
static const struct Thresholds for_eigenproblems = {1536, 4096, 4096, NEVER}, for_syev = {1536, 4096, 4096, 4096},
                               for_svd = {512, 2048, 2048, NEVER}, for_cholesky = {12288, 24576, NEVER, NEVER},
                               for_lu = {6144, 12288, NEVER, NEVER};

/// After so many microseconds in calls that a warm GPU would take, the start costs them less than a tenth.
static const int64_t patience = 6000000;
static _Atomic int64_t forgone;

struct Symbol {
  const char *name, *routine, *ilaver;
  int rows, cols, info;  ///< the places of those arguments, from 0
  int strings;           ///< whose lengths follow `info`
  const struct Thresholds* thresholds;
};

static struct Settings settings = {.given_order = -1};
static pid_t process;
/// Also while the engine works. The calls of other threads then go on to the program's LAPACK.
static atomic_flag is_busy = ATOMIC_FLAG_INIT;

__attribute__((constructor)) static void read_environment(void) {
  settings = read_settings();
  process = getpid();
}

struct Binding {
  const struct Symbol* symbol;
  const void* caller;
  LapackFunction own;
  int has_wide_integers;
};

/// Two parts of a program may each have a LAPACK under the same names, so it goes by the caller too.
static struct Binding binding_of(const struct Symbol* symbol, const void* caller) {
  enum { slots = 61 };
  static _Thread_local struct Binding known[slots];
  struct Binding* const slot = &known[((uintptr_t)symbol + (uintptr_t)caller) % slots];
  if (slot->symbol != symbol || slot->caller != caller) {
    const LapackFunction own = own_function(symbol->name, caller);
    *slot = (struct Binding){
        symbol, caller, own,
        strstr(symbol->name, "_64_") != NULL || (own != NULL && takes_wide_integers(own, symbol->ilaver))};
  }
  return *slot;
}

static int64_t integer_of(const struct LapackCall* call, int k) {
  return call->has_wide_integers ? *(const int64_t*)call->arguments[k] : *(const int32_t*)call->arguments[k];
}

static int64_t least_order_on_cpus(const struct Symbol* symbol, const struct LapackCall* call) {
  // JOBZ is the first of the strings, which stand just before the order.
  const char* const jobz = symbol->strings > 0 ? call->arguments[symbol->rows - symbol->strings] : "N";
  return *jobz == 'V' || *jobz == 'v' ? symbol->thresholds->eigenvectors_on_cpus : symbol->thresholds->on_cpus;
}

static int64_t least_order(const struct Thresholds* usual, int64_t on_cpus) {
  if (settings.given_order >= 0) return settings.given_order;
  if (!settings.has_gpu) return on_cpus;
  return forgone >= patience ? usual->warm_gpu : usual->cold_gpu;
}

static int is_taken(const struct LapackCall* call) {
  if (getpid() != process || atomic_flag_test_and_set(&is_busy)) return 0;
  const int taken = offer_to_engine(call);
  atomic_flag_clear(&is_busy);
  return taken;
}

static void route(const struct Symbol* symbol, struct LapackCall* call) {
  const struct Thresholds* const usual = symbol->thresholds;
  const long long rows = integer_of(call, symbol->rows);
  const long long cols = integer_of(call, symbol->cols);
  const int64_t order = rows < cols ? rows : cols;
  const int64_t on_cpus = least_order_on_cpus(symbol, call);
  const int is_offered = order >= 1 && order >= least_order(usual, on_cpus);
  const int64_t start = is_offered || order >= usual->warm_gpu ? microseconds() : 0;
  call->needs_gpu = settings.given_order < 0 && order < on_cpus;
  if (is_offered && is_taken(call)) {
    forgone = patience;
    if (settings.logs) log_call(symbol->routine, rows, cols, start);
    return;
  }
  call_own_lapack(call);
  if (order >= usual->warm_gpu) forgone += microseconds() - start;
}

static void serve(const struct Symbol* symbol, const void* caller, void* first, va_list rest) {
  const struct Binding binding = binding_of(symbol, caller);
  struct LapackCall call = {symbol->routine, binding.own, binding.has_wide_integers, 0, {first}};
  for (int k = 1; k <= symbol->info + symbol->strings; ++k) call.arguments[k] = va_arg(rest, void*);
  if (binding.own == NULL) {
    fprintf(stderr, "starla: no LAPACK in this program has %s\n", symbol->name);
    memset(call.arguments[symbol->info], 0xff, call.has_wide_integers ? sizeof(int64_t) : sizeof(int32_t));  // −1
    return;
  }
  route(symbol, &call);
}

#define DEFINE(prefix, routine, suffix, ...)                                                                         \
  __attribute__((visibility("default"))) void prefix##routine##suffix(void* first, ...) {                            \
    static const struct Symbol symbol = {#prefix #routine #suffix, #routine, #prefix "ilaver" #suffix, __VA_ARGS__}; \
    va_list rest;                                                                                                    \
    va_start(rest, first);                                                                                           \
    serve(&symbol, __builtin_return_address(0), first, rest);                                                        \
    va_end(rest);                                                                                                    \
  }
/// Under Fortran's name, and those in the wheels of SciPy, NumPy 2 and NumPy 1.
#define SPELLINGS(routine, ...)              \
  DEFINE(, routine, _, __VA_ARGS__)          \
  DEFINE(scipy_, routine, _, __VA_ARGS__)    \
  DEFINE(scipy_, routine, _64_, __VA_ARGS__) \
  DEFINE(, routine, _64_, __VA_ARGS__)
#define REAL(stem, ...) SPELLINGS(s##stem, __VA_ARGS__) SPELLINGS(d##stem, __VA_ARGS__)
#define COMPLEX(stem, ...) SPELLINGS(c##stem, __VA_ARGS__) SPELLINGS(z##stem, __VA_ARGS__)
#define ANY(...) REAL(__VA_ARGS__) COMPLEX(__VA_ARGS__)

REAL(syev, 2, 2, 8, 2, &for_syev)
COMPLEX(heev, 2, 2, 9, 2, &for_syev)
REAL(syevd, 2, 2, 10, 2, &for_eigenproblems)
COMPLEX(heevd, 2, 2, 12, 2, &for_eigenproblems)
REAL(syevr, 3, 3, 20, 3, &for_eigenproblems)
COMPLEX(heevr, 3, 3, 22, 3, &for_eigenproblems)
REAL(syevx, 3, 3, 19, 3, &for_eigenproblems)
COMPLEX(heevx, 3, 3, 20, 3, &for_eigenproblems)
REAL(sygv, 3, 3, 11, 2, &for_eigenproblems)
COMPLEX(hegv, 3, 3, 12, 2, &for_eigenproblems)
REAL(sygvx, 4, 4, 22, 3, &for_eigenproblems)
COMPLEX(hegvx, 4, 4, 23, 3, &for_eigenproblems)
REAL(sygvd, 3, 3, 13, 2, &for_eigenproblems)
COMPLEX(hegvd, 3, 3, 15, 2, &for_eigenproblems)
REAL(gesvd, 2, 3, 13, 2, &for_svd)
COMPLEX(gesvd, 2, 3, 14, 2, &for_svd)
REAL(gesdd, 1, 2, 13, 1, &for_svd)
COMPLEX(gesdd, 1, 2, 14, 1, &for_svd)
ANY(potrf, 1, 1, 4, 1, &for_cholesky)
ANY(potri, 1, 1, 4, 1, &for_cholesky)
ANY(posv, 1, 1, 7, 1, &for_cholesky)
ANY(getrf, 0, 1, 5, 0, &for_lu)
ANY(gesv, 0, 0, 7, 0, &for_lu)

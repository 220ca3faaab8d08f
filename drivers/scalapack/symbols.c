// ScaLAPACK's symbols. Each serves a large call if all processes of its grid agree, and passes all others on.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "drivers/lapack/libraries.h"
#include "drivers/lapack/settings.h"
#include "drivers/scalapack/call.h"

/// The orders from which one GPU should beat `few_processes` cores, with the start of Starla and the way to the root
/// and back. They are estimates, and so lie above those of the LAPACK library.
enum { for_eigenproblems = 6144, for_svd = 4096, for_factors = 32768, few_processes = 16 };

struct Symbol {
  const char *name, *routine;
  int (*serve)(struct Call*);
  int rows, cols, descriptor, info;  ///< the places of those arguments, from 0
  int strings;                       ///< whose lengths follow `info`
  int least_order;
};

// A program that never calls ScaLAPACK does not even read these.
static struct Settings settings;
static char host[256];

static void read_environment(void) {
  settings = read_settings();
  gethostname(host, sizeof host - 1);
}

struct Binding {
  const struct Symbol* symbol;
  const void* caller;
  LapackFunction own;
  struct Blacs blacs;
  int has_blacs;
};

/// Searching the libraries takes longer than a small call, so the answers are kept.
static struct Binding binding_of(const struct Symbol* symbol, const void* caller) {
  enum { slots = 61 };
  static struct Binding known[slots];
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  struct Binding* const slot = &known[((uintptr_t)symbol + (uintptr_t)caller) % slots];
  pthread_mutex_lock(&lock);
  struct Binding binding = *slot;
  pthread_mutex_unlock(&lock);
  if (binding.symbol == symbol && binding.caller == caller) return binding;

  binding = (struct Binding){.symbol = symbol, .caller = caller, .own = own_function(symbol->name, caller)};
  binding.has_blacs = find_blacs(&binding.blacs, caller);
  pthread_mutex_lock(&lock);
  *slot = binding;
  pthread_mutex_unlock(&lock);
  return binding;
}

/// A descriptor of 64-bit integers has zeros in the places of the context, N, NB and CSRC.
static int has_wide_integers(const int* descriptor) {
  return descriptor[0] == 1 && descriptor[1] == 0 && descriptor[3] == 0 && descriptor[5] == 0 && descriptor[7] == 0;
}

static int is_large(const struct Symbol* symbol, const struct Grid* grid, int order) {
  if (settings.given_order >= 0) return order >= settings.given_order;
  // ScaLAPACK's time goes as n³ over the processes, and that of the way to the root as n², so the orders grow with
  // them.
  const int64_t processes = (int64_t)grid->rows * grid->cols;
  return settings.has_gpu && order >= symbol->least_order &&
         (int64_t)order * few_processes >= symbol->least_order * processes;
}

static int is_served(const struct Symbol* symbol, struct Call* call) {
  const int rows = *(const int*)call->given.arguments[symbol->rows];
  const int cols = *(const int*)call->given.arguments[symbol->cols];
  // Even a small call takes part in the vote, since the other processes may have other arguments or other variables.
  if (!is_large(symbol, &call->grid, rows < cols ? rows : cols)) return all_agree(&call->grid, 0, 0);

  const int64_t start = microseconds();
  call->is_sound = 1;
  call->given.needs_gpu = settings.given_order < 0;
  add_to_fingerprint(call, symbol->name, strlen(symbol->name));
  // Nothing says that one GPU beats several nodes, so by default the processes must have the same host.
  if (settings.given_order < 0) add_to_fingerprint(call, host, strlen(host));
  const int is_taken = symbol->serve(call);
  end(call);
  if (is_taken) *call->info = 0;
  if (is_taken && settings.logs && is_root(&call->grid)) log_call(symbol->routine, rows, cols, start);
  return is_taken || call->is_refused;
}

static void serve(const struct Symbol* symbol, const void* caller, void* first, va_list rest) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_environment);
  const struct Binding binding = binding_of(symbol, caller);
  struct Call call = {.given = {.routine = symbol->routine, .own = binding.own, .arguments = {first}}};
  for (int k = 1; k <= symbol->info + symbol->strings; ++k) call.given.arguments[k] = va_arg(rest, void*);
  call.info = call.given.arguments[symbol->info];
  if (binding.own == NULL) {
    fprintf(stderr, "starla: no ScaLAPACK in this program has %s\n", symbol->name);
    *call.info = -1;
    return;
  }
  const int* const descriptor = call.given.arguments[symbol->descriptor];
  if (binding.has_blacs && !has_wide_integers(descriptor)) {
    call.grid = grid_of(&binding.blacs, descriptor[1]);
    if (call.grid.rows > 0 && is_served(symbol, &call)) return;
  }
  call_own_lapack(&call.given);
}

#define DEFINE(routine, ...)                                                   \
  __attribute__((visibility("default"))) void routine##_(void* first, ...) {   \
    static const struct Symbol symbol = {#routine "_", #routine, __VA_ARGS__}; \
    va_list rest;                                                              \
    va_start(rest, first);                                                     \
    serve(&symbol, __builtin_return_address(0), first, rest);                  \
    va_end(rest);                                                              \
  }
#define REAL(stem, ...) DEFINE(ps##stem, __VA_ARGS__) DEFINE(pd##stem, __VA_ARGS__)
#define COMPLEX(stem, ...) DEFINE(pc##stem, __VA_ARGS__) DEFINE(pz##stem, __VA_ARGS__)
#define ANY(...) REAL(__VA_ARGS__) COMPLEX(__VA_ARGS__)

REAL(syevd, syevd, 2, 2, 6, 16, 2, for_eigenproblems)
COMPLEX(heevd, syevd, 2, 2, 6, 18, 2, for_eigenproblems)
REAL(syevr, syevr, 3, 3, 7, 23, 3, for_eigenproblems)
COMPLEX(heevr, syevr, 3, 3, 7, 25, 3, for_eigenproblems)
REAL(syevx, syevx, 3, 3, 7, 28, 3, for_eigenproblems)
COMPLEX(heevx, syevx, 3, 3, 7, 30, 3, for_eigenproblems)
REAL(sygvx, sygvx, 4, 4, 8, 33, 3, for_eigenproblems)
COMPLEX(hegvx, sygvx, 4, 4, 8, 35, 3, for_eigenproblems)
REAL(gesvd, gesvd, 2, 3, 7, 19, 2, for_svd)
COMPLEX(gesvd, gesvd, 2, 3, 7, 20, 2, for_svd)
ANY(potrf, potrf, 1, 1, 5, 6, 1, for_factors)
ANY(potri, potri, 1, 1, 5, 6, 1, for_factors)
ANY(getrf, getrf, 0, 1, 5, 7, 0, for_factors)
ANY(gesv, gesv, 0, 0, 5, 11, 0, for_factors)

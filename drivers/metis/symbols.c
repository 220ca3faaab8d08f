// METIS's symbols. Each offers a large call to the engine, and passes all others on.
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "drivers/lapack/loading.h"
#include "drivers/lapack/settings.h"
#include "drivers/metis/own_metis.h"

enum { metis_ok = 1, metis_error = -4 };

/// From this number of vertices, a few cores make up for the time that Starla takes to load and start.
enum { usual_least_order = 500000 };

static struct Settings settings;
/// While the engine works, the calls of other threads go on to the program's METIS.
static atomic_flag is_busy = ATOMIC_FLAG_INIT;
/// METIS calls these functions itself, for its coarsest graph, and those calls stay with it.
static _Thread_local int depth;

static void read_environment(void) { settings = read_settings(); }

static int refuse(struct MetisCall* call, const char* reason) {
  snprintf(call->refusal, sizeof call->refusal, "%s", reason);
  return 0;
}

static int offer_to_engine(struct MetisCall* call) {
  // Starla's libraries would keep address space that the program has counted on.
  if (is_address_space_limited()) return refuse(call, "the address space is limited");
  void* const engine = load_beside_this("libstarla_metis_engine.so");
  int (*const take)(struct MetisCall*) = engine != NULL ? dlsym(engine, "starla_metis_take") : NULL;
  return take != NULL ? take(call) : refuse(call, dlerror());
}

static int is_taken(const char* symbol, void* own, struct MetisCall* call) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_environment);
  const int64_t least_order = settings.given_order >= 0 ? settings.given_order : usual_least_order;
  const struct MetisArguments* const given = &call->arguments;
  // The low half of a wide count is the count, so a small call is passed on without a look at the library.
  if (given->nvtxs == NULL || metis_integer(given->nvtxs, 0, 0) < least_order || !describe_own_metis(own, call))
    return 0;
  if (atomic_flag_test_and_set(&is_busy)) return 0;
  const int64_t start = microseconds();
  const int taken = offer_to_engine(call);
  atomic_flag_clear(&is_busy);
  const long long order = metis_integer(given->nvtxs, call->has_wide_integers, 0);
  const double seconds = (double)(microseconds() - start) / 1e6;
  if (settings.logs && taken) fprintf(stderr, "starla: %s, %lld vertices, %.3f s\n", symbol, order, seconds);
  if (settings.logs && !taken)
    fprintf(stderr, "starla: %s goes to the program's own METIS: %s\n", symbol, call->refusal);
  return taken;
}

static int serve(const char* symbol, const void* caller, struct MetisCall* call) {
  void* const own = own_metis_function(symbol, caller);
  if (own == NULL) {
    fprintf(stderr, "starla: no METIS in this program has %s, so the width of its integers is unknown\n", symbol);
    return metis_error;
  }
  const int status = depth++ == 0 && is_taken(symbol, own, call) ? metis_ok : call_own_metis(own, &call->arguments);
  --depth;
  return status;
}

#define DEFINE(symbol, recursive)                                                                                    \
  __attribute__((visibility("default"))) int symbol(void* nvtxs, void* ncon, void* xadj, void* adjncy, void* vwgt,   \
                                                    void* vsize, void* adjwgt, void* nparts, void* tpwgts,           \
                                                    void* ubvec, void* options, void* objval, void* part) {          \
    struct MetisCall call = {                                                                                        \
        .arguments = {nvtxs, ncon, xadj, adjncy, vwgt, vsize, adjwgt, nparts, tpwgts, ubvec, options, objval, part}, \
        .is_recursive = recursive};                                                                                  \
    return serve(#symbol, __builtin_return_address(0), &call);                                                       \
  }

// METIS's own functions for Fortran and for meshes call these.
DEFINE(METIS_PartGraphKway, 0)
DEFINE(METIS_PartGraphRecursive, 1)

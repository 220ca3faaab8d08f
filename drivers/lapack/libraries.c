#define _GNU_SOURCE
#include "drivers/lapack/libraries.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "drivers/lapack/loading.h"

static void* engine;

static void load_engine(void) {
  const char* const refusal = "starla: every call goes to the program's own LAPACK";
  if (is_address_space_limited() && load_beside_this("libstarla_lapack_trial.so") == NULL) {
    const char* const error = dlerror();
    if (strstr(error, "starla_fits") == NULL) {  // see cmake/trial_load.c
      fprintf(stderr, "%s: Starla cannot be loaded under this ulimit: %s\n", refusal, error);
      return;
    }
  }
  engine = load_beside_this("libstarla_lapack_engine.so");
  if (engine == NULL) fprintf(stderr, "%s: %s\n", refusal, dlerror());
}

int offer_to_engine(const struct LapackCall* call) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  // Starla keeps much of the address space that it takes. The program's OpenBLAS would then wait for ever for its own
  // buffer, so room for that is held back meanwhile.
  const size_t room = is_address_space_limited() ? (size_t)256 << 20 : 0;
  void* const held = room > 0 ? mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : NULL;
  if (held == MAP_FAILED) return 0;
  pthread_once(&once, load_engine);
  int (*const take)(const struct LapackCall*) = engine != NULL ? dlsym(engine, "starla_lapack_take") : NULL;
  const int taken = take != NULL && take(call);
  if (held != NULL) munmap(held, room);
  return taken;
}

LapackFunction own_function(const char* symbol, const void* caller) {
  static const char* const usual[] = {"liblapack.so.3", "libopenblas.so.0", NULL};
  return (LapackFunction)hidden_function(symbol, caller, usual);
}

int takes_wide_integers(LapackFunction function, const char* ilaver) {
  void (*const version)(int64_t*, int64_t*, int64_t*) = symbol_in(file_at(function), ilaver);
  int64_t parts[3] = {-1, -1, -1};
  if (version != NULL) version(&parts[0], &parts[1], &parts[2]);
  return parts[0] >= 0;
}

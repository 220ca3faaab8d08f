// Stands for one of NVIDIA's libraries in a wheel, which must load without it. SYMBOLS lists the functions as X(name).
// Each returns the status "not initialised" until a call of FIRST has found the library SONAME. For x86-64.
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static int unavailable(void) { return 1; }

#define X(name)                                                                                                \
  __attribute__((used)) static void* target_of_##name = unavailable;                                           \
  __asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name ": jmp *target_of_" #name \
          "(%rip)\n.popsection");
SYMBOLS
#undef X

#define QUOTED(name) #name
#define NAME_OF(macro) QUOTED(macro)

static int (*first)(int, int*);

static void load(void) {
  // A copy that PyTorch has loaded comes first, so that the two share one.
  void* library = dlopen(SONAME, RTLD_LAZY | RTLD_NOLOAD);
  const char* const folder = getenv("STARLA_CUDA_LIBRARIES");
  char path[PATH_MAX];
  if (library == NULL && folder != NULL && snprintf(path, sizeof path, "%s/%s", folder, SONAME) < PATH_MAX)
    library = dlopen(path, RTLD_LAZY);
  if (library == NULL) library = dlopen(SONAME, RTLD_LAZY);
  if (library == NULL) return;
  int missing = 0;
#define X(name) missing += dlsym(library, #name) == NULL;
  SYMBOLS
#undef X
  if (missing > 0) return;
#define X(name) target_of_##name = dlsym(library, #name);
  SYMBOLS
#undef X
  first = dlsym(library, NAME_OF(FIRST));
}

int FIRST(int property, int* value) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  return first != NULL ? first(property, value) : unavailable();
}

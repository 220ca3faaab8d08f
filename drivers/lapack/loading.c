#define _GNU_SOURCE
#include "drivers/lapack/loading.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

/// Its address lies in whichever library this file is linked into.
static const char here = 0;

static Dl_info object_at(const void* address) {
  Dl_info object = {0};
  dladdr(address, &object);
  return object;
}

const char* file_at(const void* address) { return object_at(address).dli_fname; }

void* symbol_in(const char* file, const char* symbol) {
  void* const handle = file != NULL ? dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  void* const found = handle != NULL ? dlsym(handle, symbol) : NULL;
  return found != NULL && object_at(found).dli_fbase != object_at(&here).dli_fbase ? found : NULL;
}

struct Listing {
  int wanted;
  const char* name;
};

static int count_down(struct dl_phdr_info* object, size_t size, void* data) {
  struct Listing* const listing = data;
  (void)size;
  listing->name = object->dlpi_name;
  return listing->wanted-- == 0;
}

// dlopen inside the walk could deadlock with another thread's.
static void* symbol_anywhere(const char* symbol) {
  for (int k = 0;; ++k) {
    struct Listing listing = {k, NULL};
    if (!dl_iterate_phdr(count_down, &listing)) return NULL;
    void* const found = symbol_in(listing.name, symbol);
    if (found != NULL) return found;
  }
}

void* hidden_function(const char* symbol, const void* caller, const char* const* usual) {
  void* found = dlsym(RTLD_NEXT, symbol);
  // Python's extensions load their libraries locally, out of the reach of RTLD_NEXT.
  if (found == NULL) found = symbol_in(file_at(caller), symbol);
  if (found == NULL) found = symbol_anywhere(symbol);
  // The linker drops a program's own library if this one has all the functions that the program calls.
  for (; found == NULL && *usual != NULL; ++usual) {
    if (dlopen(*usual, RTLD_LAZY | RTLD_LOCAL) != NULL) found = symbol_in(*usual, symbol);
  }
  return found;
}

void* load_beside_this(const char* file) {
  const char* const own = file_at(&here);
  const char* const name = strrchr(own, '/');
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s%s", name != NULL ? (int)(name + 1 - own) : 0, own, file);
  return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static int is_limited(int resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

int is_address_space_limited(void) { return is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA); }

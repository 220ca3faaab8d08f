#include "drivers/metis/own_metis.h"

#include <string.h>

#include "drivers/lapack/loading.h"

void* own_metis_function(const char* symbol, const void* caller) {
  static const char* const usual[] = {"libmetis.so.5", "libmetis.so", NULL};
  return hidden_function(symbol, caller, usual);
}

int call_own_metis(void* function, const struct MetisArguments* arguments) {
  int (*const own)(void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*) =
      function;
  const struct MetisArguments a = *arguments;
  return own(a.nvtxs, a.ncon, a.xadj, a.adjncy, a.vwgt, a.vsize, a.adjwgt, a.nparts, a.tpwgts, a.ubvec, a.options,
             a.objval, a.part);
}

static void set_integer(void* array, int is_wide, int k, int32_t value) {
  const int64_t wide = value;
  if (is_wide)
    memcpy((char*)array + k * sizeof wide, &wide, sizeof wide);
  else
    memcpy((char*)array + k * sizeof value, &value, sizeof value);
}

/// Has the library cut a ring, by shares that are 1/4 and 3/4 as floats, but 1/2000 and the rest as doubles.
static int takes_wide_reals(void* recursive, int has_wide_integers) {
  enum { order = 32 };
  int64_t counts[4] = {0};
  int64_t starts[order + 1];
  int64_t neighbours[2 * order];
  int64_t labels[order] = {0};
  set_integer(&counts[0], has_wide_integers, 0, order);
  set_integer(&counts[1], has_wide_integers, 0, 1);
  set_integer(&counts[2], has_wide_integers, 0, 2);
  for (int v = 0; v <= order; ++v) set_integer(starts, has_wide_integers, v, 2 * v);
  for (int k = 0; k < 2 * order; ++k)
    set_integer(neighbours, has_wide_integers, k, (k / 2 + (k % 2 == 0 ? 1 : order - 1)) % order);
  const float narrow[2] = {0.25F, 0.75F};
  double shares[2];
  memcpy(shares, narrow, sizeof narrow);
  shares[1] = 1 - shares[0];
  const struct MetisArguments ring = {.nvtxs = &counts[0],
                                      .ncon = &counts[1],
                                      .xadj = starts,
                                      .adjncy = neighbours,
                                      .nparts = &counts[2],
                                      .tpwgts = shares,
                                      .objval = &counts[3],
                                      .part = labels};
  call_own_metis(recursive, &ring);
  int in_first = 0;
  for (int v = 0; v < order; ++v) in_first += metis_integer(labels, has_wide_integers, v) == 0;
  return in_first < order / 8;
}

int describe_own_metis(void* function, struct MetisCall* call) {
  const char* const library = file_at(function);
  int (*const set_defaults)(void*) = symbol_in(library, "METIS_SetDefaultOptions");
  void* const recursive = symbol_in(library, "METIS_PartGraphRecursive");
  if (set_defaults == NULL || recursive == NULL || symbol_in(library, "METIS_NodeNDP") == NULL) return 0;
  // It sets 40 integers to -1, so narrow ones fill only half of these.
  int64_t options[64] = {0};
  set_defaults(options);
  call->has_wide_integers = options[39] == -1;
  if (call->arguments.tpwgts != NULL || call->arguments.ubvec != NULL)
    call->has_wide_reals = takes_wide_reals(recursive, call->has_wide_integers);
  call->has_later_options = symbol_in(library, "METIS_CacheFriendlyReordering") != NULL;
  return 1;
}

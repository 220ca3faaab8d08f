// Between the library that a program loads, which needs only libc, and the engine, which is loaded for the first call
// that Starla takes.
#pragma once

#include <stddef.h>
#include <stdint.h>

/// The arguments of METIS_PartGraphKway and METIS_PartGraphRecursive, under METIS's names. The widths of their integers
/// and reals are those of the program's METIS.
struct MetisArguments {
  void *nvtxs, *ncon, *xadj, *adjncy, *vwgt, *vsize, *adjwgt, *nparts, *tpwgts, *ubvec, *options, *objval, *part;
};

struct MetisCall {
  struct MetisArguments arguments;
  int is_recursive;
  int has_wide_integers, has_wide_reals;
  int has_later_options;  ///< releases after 5.1.0 have put new options among the old ones
  char refusal[200];      ///< why the engine has left the call to the program's METIS
};

static inline int64_t metis_integer(const void* array, int is_wide, int64_t k) {
  return is_wide ? ((const int64_t*)array)[k] : ((const int32_t*)array)[k];
}

#ifdef __cplusplus
extern "C"
#endif
    /// Gives 0 where it leaves the call to the program's METIS, with all arguments as they were. One call at a time.
    __attribute__((visibility("default"))) int
    starla_metis_take(struct MetisCall* call);

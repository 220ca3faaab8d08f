// Between the libraries that a program loads, which need only libc, and the engine, which is loaded for the first call
// that Starla takes.
#pragma once

/// ScaLAPACK's pzhegvx has the most, with the lengths of its strings.
enum { most_lapack_arguments = 39 };

#define THIRTEEN_ADDRESSES void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*
#define THIRTEEN_FROM(a) \
  (a)[0], (a)[1], (a)[2], (a)[3], (a)[4], (a)[5], (a)[6], (a)[7], (a)[8], (a)[9], (a)[10], (a)[11], (a)[12]

/// A routine of any signature. Its arguments are all addresses or lengths of strings, and it ignores those beyond its
/// own.
typedef void (*LapackFunction)(THIRTEEN_ADDRESSES, THIRTEEN_ADDRESSES, THIRTEEN_ADDRESSES);

struct LapackCall {
  /// Such as "dsyevd". The routine "dstart" is the engine's own. It is taken if Starla runs, and if its budget on the
  /// host holds as many bytes as the integer in the first place says.
  const char* routine;
  LapackFunction own;  ///< the program's; without one, the workspaces are neither tested nor written
  int has_wide_integers;
  int needs_gpu;  ///< on CPUs alone, it would not gain
  void* arguments[most_lapack_arguments];
};

static inline void call_own_lapack(const struct LapackCall* call) {
  call->own(THIRTEEN_FROM(call->arguments), THIRTEEN_FROM(call->arguments + 13), THIRTEEN_FROM(call->arguments + 26));
}

#ifdef __cplusplus
extern "C"
#endif
    /// Gives 0 where it leaves the call to the program's LAPACK, with the input as it was. One call at a time.
    __attribute__((visibility("default"))) int
    starla_lapack_take(const struct LapackCall* call);

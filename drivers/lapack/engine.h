// Between the library that a program loads, which needs only libc, and the engine, which is loaded for the first call
// that Starla takes.
#pragma once

enum { most_lapack_arguments = 26 };

/// A routine of any signature. Its arguments are all addresses or lengths of strings, and it ignores those beyond its
/// own.
typedef void (*LapackFunction)(void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*,
                               void*, void*,  // NOLINT(modernize-use-using)
                               void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*, void*);

struct LapackCall {
  const char* routine;  ///< such as "dsyevd"
  LapackFunction own;   ///< the program's
  int has_wide_integers;
  int needs_gpu;  ///< on CPUs alone, it would not gain
  void* arguments[most_lapack_arguments];
};

static inline void call_own_lapack(const struct LapackCall* call) {
  void* const* const a = call->arguments;
  call->own(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15], a[16],
            a[17], a[18], a[19], a[20], a[21], a[22], a[23], a[24], a[25]);
}

#ifdef __cplusplus
extern "C"
#endif
    /// Gives 0 where it leaves the call to the program's LAPACK, with the input as it was. One call at a time.
    __attribute__((visibility("default"))) int
    starla_lapack_take(const struct LapackCall* call);

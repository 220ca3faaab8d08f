// What the environment asks of the libraries that stand in front of a program's own.
#pragma once

#include <stdint.h>

struct Settings {
  int64_t given_order;  ///< STARLA_LAPACK_MIN_ORDER, or −1
  int has_gpu, logs;
};

struct Settings read_settings(void);

int64_t microseconds(void);

/// Prints the line of STARLA_LAPACK_LOG, for a call that was taken at `start`.
void log_call(const char* routine, long long rows, long long cols, int64_t start);

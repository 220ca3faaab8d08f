#define _GNU_SOURCE
#include "drivers/lapack/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct Settings read_settings(void) {
  const char* const order = getenv("STARLA_LAPACK_MIN_ORDER");
  const char* const log = getenv("STARLA_LAPACK_LOG");
  const char* const visible = getenv("CUDA_VISIBLE_DEVICES");
  struct Settings settings = {.given_order = -1};
  if (order != NULL) {
    char* end = NULL;
    settings.given_order = strtoll(order, &end, 10);
    if (end == order || *end != 0 || settings.given_order < 0) {
      fprintf(stderr, "starla: STARLA_LAPACK_MIN_ORDER is not a whole number from 0 up, so it is ignored\n");
      settings.given_order = -1;
    }
  }
  settings.logs = log != NULL && strcmp(log, "") != 0 && strcmp(log, "0") != 0;
  settings.has_gpu = access("/dev/nvidiactl", F_OK) == 0 && (visible == NULL || visible[0] != 0);
  return settings;
}

int64_t microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void log_call(const char* routine, long long rows, long long cols, int64_t start) {
  fprintf(stderr, "starla: %s, %lld x %lld, %.3f s\n", routine, rows, cols, (double)(microseconds() - start) / 1e6);
}

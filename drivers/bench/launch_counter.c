// Counts a program's kernel launches, and prints them when it ends. CUDA loads it through CUDA_INJECTION64_PATH.
#include <cupti.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static atomic_long launches;

static void count(void* unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  const CUpti_CallbackData* call = data;
  if (call->callbackSite == CUPTI_API_ENTER && strncmp(call->functionName, "cuLaunch", 8) == 0) ++launches;
}

static void report(void) { fprintf(stderr, "kernel launches: %ld\n", (long)launches); }

int InitializeInjection(void) {
  CUpti_SubscriberHandle subscriber = NULL;
  if (cuptiSubscribe(&subscriber, count, NULL) != CUPTI_SUCCESS) return 0;
  if (cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API) != CUPTI_SUCCESS) return 0;
  atexit(report);
  return 1;
}

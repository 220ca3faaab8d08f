// Finds the program's own METIS, and learns how it was built.
#pragma once

#include "drivers/metis/engine.h"

/// The function that the code at `caller` would have reached without this library. Null if there is none.
void* own_metis_function(const char* symbol, const void* caller);

int call_own_metis(void* function, const struct MetisArguments* arguments);

/// Sets the call's widths and its order of options to those of the library that has `function`. It gives 0 unless that
/// library is METIS 5, since others have these names with other arguments.
int describe_own_metis(void* function, struct MetisCall* call);

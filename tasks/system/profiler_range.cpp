#include "tasks/system/profiler_range.hpp"

#ifdef STARLA_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

namespace starla::core {

#ifdef STARLA_CUDA
ProfilerRange::ProfilerRange(const char* name) { nvtxRangePushA(name); }
ProfilerRange::~ProfilerRange() { nvtxRangePop(); }
#else
ProfilerRange::ProfilerRange(const char* /*name*/) {}
ProfilerRange::~ProfilerRange() = default;
#endif

}  // namespace starla::core

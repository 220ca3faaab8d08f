// Stands in for a METIS that was built with 64-bit integers and reals. It deals the vertices out in order, by the
// shares, and marks its results with a cut of -1.
#include <stddef.h>
#include <stdint.h>

int METIS_SetDefaultOptions(int64_t* options) {
  for (int k = 0; k < 40; ++k) options[k] = -1;
  return 1;
}

int METIS_NodeNDP(void) { return -4; }

int METIS_PartGraphRecursive(const int64_t* nvtxs, void* ncon, void* xadj, void* adjncy, void* vwgt, void* vsize,
                             void* adjwgt, const int64_t* nparts, const double* tpwgts, void* ubvec, void* options,
                             int64_t* objval, int64_t* part) {
  double end = 0;
  for (int64_t p = 0, v = 0; p < *nparts; ++p) {
    end += (double)*nvtxs * (tpwgts != NULL ? tpwgts[p] : 1 / (double)*nparts);
    for (; v < *nvtxs && (double)v < end + 0.5; ++v) part[v] = p;
  }
  *objval = -1;
  return 1;
}

// Takes in a graph that is to be partitioned. Of a large graph under MPI, each rank keeps only its own rows.
#pragma once

#include <complex>

#include "drivers/io/source.hpp"
#include "graphs/partition/input_graph.hpp"
#include "starla/partition.hpp"

namespace starla::io {

/// The arrays of Graph::of, or those of one rank for Graph::distributed.
template <class I> struct GraphArrays {
  const I *starts, *neighbours;
  const double* edge_weights;
  const Index* vertex_weights;
  Index weights_each;
};

/// It waits. The job must run on that GPU.
core::InputGraph read_graph(int order, const GraphOnGpu& given);
/// Every rank has all the rows, whose starts have been validated.
template <class I> core::InputGraph read_graph(int order, const GraphArrays<I>& arrays);
/// Each rank has its own rows, from its entry of `vertex_starts` on.
template <class I> core::InputGraph read_distributed_graph(const I* vertex_starts, const GraphArrays<I>& arrays);
/// From a square source. `dense_entries` gives the entries by columns, and is called only if the source is not sparse.
core::InputGraph read_graph(const Source& source, bool weighted,
                            const std::function<std::vector<std::complex<double>>()>& dense_entries);

/// Gives nothing unless the source is a METIS file that has not been read yet.
std::optional<core::InputGraph> read_metis_graph(const Source& source);

}  // namespace starla::io

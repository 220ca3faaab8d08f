// A caller's graph that lies on a GPU. The spectral method reads it there, unless the host has to mend it.
#pragma once

#include "codelets/partition/given_rows.hpp"
#include "graphs/multigrid/graph.hpp"

namespace starla::core {

class RowsOnGpu {
 public:
  /// Copies and surveys the rows. It waits.
  explicit RowsOnGpu(const CopyRows& given);

  const RowSurvey& survey() const { return survey_; }
  /// Whether the graph is valid as it is, and connected, and the sums of its weights are exact.
  bool is_ready() const { return survey_.faults == 0 && survey_.components == 1 && survey_.total <= 0x1p50; }
  /// Its tile of vertices is missing.
  const Graph& tiles() const { return tiles_; }

  // These two wait.
  HostGraph download() const;
  double cut_of(const std::vector<int>& labels) const;

 private:
  Graph tiles_;
  RowSurvey survey_;
  bool is_weighted_;
};

}  // namespace starla::core

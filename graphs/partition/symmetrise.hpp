#pragma once

#include <string>

#include "graphs/multigrid/graph.hpp"
#include "graphs/partition/team.hpp"

namespace starla::core {

/// A square matrix in compressed rows, as a caller has given it. Entries in one place are to be added up.
template <class Start, class Column> struct GivenRows {
  /// Throws unless the starts can be used. Nothing else may be read before.
  void require_starts() const;

  int order;
  const Start* starts;
  const Column* columns;
  const double* values;  ///< null if all are 1
  bool is_weighted;      ///< otherwise the values only tell which entries are zero
  bool may_be_negative;
};

/// Validates the entries, and gives their graph, with sorted rows. An edge takes the larger magnitude of its two
/// entries. The notes tell what was dropped or changed.
template <class Start, class Column>
HostGraph symmetrised(const GivenRows<Start, Column>& rows, const std::string& name, std::vector<std::string>& notes,
                      Team& team);

}  // namespace starla::core

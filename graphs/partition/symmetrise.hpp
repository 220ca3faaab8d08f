#pragma once

#include <string>

#include "graphs/multigrid/graph.hpp"
#include "graphs/partition/row_ranges.hpp"
#include "graphs/partition/team.hpp"

namespace starla::core {

/// A rank's rows of a square matrix, compressed, as a caller has given them. Entries in one place are to be added up.
template <class Start, class Column> struct GivenRows {
  /// Throws unless the starts can be used. Nothing else may be read before.
  void require_starts() const;

  RowRanges ranges;
  const Start* starts;
  const Column* columns;
  const double* values;  ///< null if all are 1
  bool is_weighted;      ///< otherwise the values only tell which entries are zero
  bool may_be_negative;
};

/// The two ends of an edge have opposite fingerprints, so those of a symmetric matrix add up to 0. For any other that
/// has a chance of about 2⁻⁶⁴, and the sum needs no search for mirror entries.
std::uint64_t edge_fingerprint(int v, int u, double weight);

/// Validates the entries, and gives their graph, with sorted rows. An edge takes the larger magnitude of its two
/// entries. The notes tell what was dropped or changed. The neighbours keep their numbers in the whole graph.
template <class Start, class Column>
HostGraph symmetrised(const GivenRows<Start, Column>& rows, const std::string& name, std::vector<std::string>& notes,
                      Team& team);

}  // namespace starla::core

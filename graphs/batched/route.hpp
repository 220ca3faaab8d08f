// The one route of batches. It cuts a batch into shares, gives each a task, and hands the hard members on to the next
// method. Which worker takes a member depends on the size of the batch and on the machine, and never on any entries.
#pragma once

#include <optional>
#include <string>

#include "codelets/batched/method.hpp"

namespace starla::core::batched {

/// The operands of a routine, which all have the same count.
struct Arrays {
  Stacks stacks;
  std::optional<int> gpu =
      {};  ///< the place of the GPU that holds all of them; otherwise they are on every rank's host
};

/// How a routine takes the members of a batch together. There are no methods where it should take one at a time.
struct Plan {
  Methods methods;
  MethodPtr test = nullptr;  ///< takes the first operand, and finds the members hard for which the methods do not hold
  std::string warning = {};  ///< for a nearly singular member, if the usual one does not fit
  MethodPtr lone = nullptr;  ///< takes the place of the methods for a batch of one matrix on a GPU
};

/// A member whose verdict is not plain.
struct Finding {
  Index member;
  Verdict verdict;
};

struct Outcome {
  std::vector<Finding> findings;     ///< in the order of the members
  std::vector<const char*> methods;  ///< the names of those that have run
};

/// Whether the methods are faster than all workers together on one member after the other.
bool suits(const Plan& plan, const Arrays& arrays);

/// Runs the first method on all members, each other on those that are still hard, and the test. It waits.
Outcome run(const Plan& plan, const Arrays& arrays);

}  // namespace starla::core::batched

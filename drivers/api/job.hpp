// The steps that every algorithm's driver shares. Not installed.
#pragma once

#include <functional>

#include "drivers/api/internals.hpp"
#include "graphs/survey.hpp"
#include "starla/report.hpp"

namespace starla::detail {

/// Throws with the place of an entry that is NaN or infinite.
void require_finite(const core::Findings& findings, const std::string& name, Precision precision);

/// The tiles that a graph starts from and ends with.
class Operands {
 public:
  template <class T> Operands& input(const core::Matrix<T>& a, core::Part part = core::Part::all) {
    add(a, core::Part::all, all_);
    add(a, part, inputs_);
    return *this;
  }
  template <class T> Operands& output(const core::Matrix<T>& a, core::Part part = core::Part::all) {
    add(a, part, outputs_);
    return *this;
  }

  /// Puts the inputs on the host, or on the GPUs for a resident run, and times `graph` from there
  /// until the outputs are in the same place.
  Report run(const char* method, const Options& options, double flops, const std::function<void()>& graph) const;

 private:
  using Handles = std::vector<core::Handle*>;

  template <class T> static void add(const core::Matrix<T>& a, core::Part part, Handles& handles) {
    a.for_each_index([&](core::Index i, core::Index j) {
      if (part == core::Part::all || i >= j) handles.push_back(&a(i, j).handle());
    });
  }

  Handles all_, inputs_, outputs_;
};

/// The arithmetic to use, with a warning where `fast` changes nothing.
core::Math math_for(const Options& options, Precision precision, std::vector<std::string>& warnings);

}  // namespace starla::detail

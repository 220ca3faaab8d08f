// Paje is a text format that starts by defining its own events and their fields.
#pragma once

#include <map>

#include "drivers/io/lines.hpp"
#include "tasks/starpu/trace.hpp"

namespace starla::traces {

class PajeEvents {
 public:
  explicit PajeEvents(const std::string& path) : lines_(path) {}

  /// Moves to the next event, if there is one.
  bool next();
  bool defines(std::string_view kind) const;
  /// Whether the last line so far says that the file is complete.
  bool has_trailer() const { return has_trailer_; }

  /// What the lines so far say of the run.
  const core::RunDescription& about() const { return about_; }

  const std::string& kind() const { return layout_->kind; }
  bool has(std::string_view field) const;
  std::string text(std::string_view field) const;
  double number(std::string_view field) const;
  [[noreturn]] void fail(const std::string& cause) const { lines_.fail(cause); }

 private:
  struct Layout {
    std::string kind;
    std::vector<std::string> fields;
  };

  void define();
  std::string_view word(std::string_view field) const;

  io::Lines lines_;
  std::map<std::string, Layout, std::less<>> layouts_;
  Layout* layout_ = nullptr;
  std::vector<std::string_view> words_;
  bool has_trailer_ = false;
  core::RunDescription about_;
};

}  // namespace starla::traces

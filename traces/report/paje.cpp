#include "traces/report/paje.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "drivers/io/cells.hpp"
#include "drivers/io/numbers.hpp"

namespace starla::traces {

bool PajeEvents::next() {
  while (const auto line = lines_.next()) {
    if (const std::size_t at = line->starts_with('6') ? line->find(core::paje_about) : line->size();
        at < line->size()) {
      std::string_view text = line->substr(at + core::paje_about.size());
      text = text.substr(0, text.find('"'));
      if (const std::size_t colon = text.find(": "); colon < text.size())
        about_.emplace_back(text.substr(0, colon), text.substr(colon + 2));
      continue;
    }
    io::split_cells(*line, ' ', words_);
    if (words_.empty()) continue;
    has_trailer_ = *line == core::paje_trailer;
    if (has_trailer_ || words_[0].starts_with('#')) continue;
    if (words_[0].starts_with('%')) {
      define();
      continue;
    }
    const auto found = layouts_.find(words_[0]);
    if (found == layouts_.end()) fail(fmt::format("{} is no event that a Paje header defines", io::quoted(words_[0])));
    layout_ = &found->second;
    return true;
  }
  if (layouts_.empty()) fail("there is no Paje header");
  return false;
}

void PajeEvents::define() {
  if (words_[0] == "%EventDef" && words_.size() == 3)
    layout_ = &(layouts_[std::string(words_[2])] = {std::string(words_[1])});
  else if (words_[0] == "%" && words_.size() == 3 && layout_ != nullptr)
    layout_->fields.emplace_back(words_[1]);
  else if (words_[0] != "%EndEventDef")
    fail("the line is not part of a Paje header");
}

bool PajeEvents::defines(std::string_view kind) const {
  return std::ranges::any_of(layouts_, [&](const auto& layout) { return layout.second.kind == kind; });
}

bool PajeEvents::has(std::string_view field) const { return std::ranges::count(layout_->fields, field) > 0; }

std::string_view PajeEvents::word(std::string_view field) const {
  const std::size_t place = std::ranges::find(layout_->fields, field) - layout_->fields.begin();
  if (place == layout_->fields.size() || place + 1 >= words_.size()) fail(fmt::format("the event lacks its {}", field));
  return words_[place + 1];
}

std::string PajeEvents::text(std::string_view field) const { return std::string(word(field)); }

double PajeEvents::number(std::string_view field) const {
  const double value = io::parse_real(word(field)).value_or(NAN);
  if (!(std::abs(value) < 1e18)) fail(fmt::format("the {} {} is not a number", field, io::quoted(word(field))));
  return value;
}

}  // namespace starla::traces

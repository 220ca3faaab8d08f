#include "drivers/cli/expression.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace starla::cli {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_name(char c) { return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

class Parser {
 public:
  explicit Parser(const std::string& text) : text_(text) {}

  Expression whole() {
    Expression all = sum();
    if (peek() != '\0') expected("+, - or *");
    return all;
  }

 private:
  using Kind = Expression::Kind;

  char peek() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return text_[at_];
  }
  bool take(char c) {
    const bool is_next = peek() == c;
    if (is_next) ++at_;
    return is_next;
  }
  [[noreturn]] void expected(const char* what) {
    const char found = peek();
    const bool is_printable = found > ' ' && found <= '~';
    refuse_at(
        text_, at_,
        fmt::format("expected {}, and found {}", what,
                    found == '\0' ? "the end" : (is_printable ? fmt::format("'{}'", found) : "another character")));
  }

  Expression chain(Kind kind, std::string_view signs, Expression (Parser::*part)()) {
    Expression all{kind, at_};
    all.parts.push_back((this->*part)());
    while (signs.find(peek()) != std::string_view::npos) {
      all.joints.push_back(at_++);
      all.parts.push_back((this->*part)());
    }
    return all.parts.size() == 1 ? std::move(all.parts.front()) : std::move(all);
  }
  Expression sum() { return chain(Kind::sum, "+-", &Parser::product); }
  Expression product() { return chain(Kind::product, "*", &Parser::factor); }

  Expression factor() {
    peek();
    if (depth_++ > deepest_nesting)
      refuse_at(text_, at_, fmt::format("expressions nest at most {} deep", deepest_nesting));
    Expression result{Kind::negation, at_};
    if (take('-')) {
      result.parts.push_back(factor());
    } else if (take('+')) {
      result = factor();
    } else if (take('(')) {
      result = sum();
      if (!take(')')) expected("')'");
    } else {
      result = is_digit(peek()) || peek() == '.' ? number() : name_or_call();
    }
    --depth_;
    return result;
  }

  Expression number() {
    Expression result{Kind::number, at_};
    const auto [end, status] = std::from_chars(&text_[at_], text_.data() + text_.size(), result.number);
    if (status != std::errc()) refuse_at(text_, at_, "this is not a finite number");
    at_ = end - text_.data();
    return result;
  }

  Expression name_or_call() {
    Expression result{Kind::name, at_};
    while (is_in_name(text_[at_])) result.name += text_[at_++];
    if (result.name.empty()) expected("a name, a number or '('");
    if (!take('(')) return result;
    result.kind = Kind::call;
    do {
      result.parts.push_back(sum());
    } while (take(','));
    if (!take(')')) expected("',' or ')'");
    return result;
  }

  const std::string& text_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

Expression parse_expression(const std::string& text) { return Parser(text).whole(); }

void refuse_at(const std::string& text, std::size_t position, const std::string& cause, Error::Kind kind) {
  constexpr std::size_t reach = 40;
  const std::size_t first = position - std::min(position, reach);
  std::string excerpt =
      (first > 0 ? "..." : "") + text.substr(first, 2 * reach) + (first + 2 * reach < text.size() ? "..." : "");
  std::replace_if(
      excerpt.begin(), excerpt.end(), [](char c) { return c == '\t' || c == '\r' || c == '\n'; }, ' ');
  throw Error(kind, fmt::format("'{}', position {}: {}", excerpt, position + 1, cause));
}

bool is_name(std::string_view word) {
  return !word.empty() && !is_digit(word.front()) && std::all_of(word.begin(), word.end(), is_in_name);
}

}  // namespace starla::cli

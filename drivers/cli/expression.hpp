// Operator expressions, such as kron(A,B) + 0.1*I.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "starla/starla.hpp"

namespace starla::cli {

[[noreturn]] inline void refuse(const std::string& cause) { throw Error(Error::Kind::input, cause); }

constexpr int deepest_nesting = 64;

struct Expression {
  enum class Kind { number, name, call, negation, sum, product };

  Kind kind;
  std::size_t position;  ///< in the whole text, from 0
  std::string name = {};
  double number = 0;
  std::vector<Expression> parts = {};
  std::vector<std::size_t> joints = {};  ///< the positions of the signs between the parts of a sum or a product
};

/// These throw with the position.
Expression parse_expression(const std::string& text);
[[noreturn]] void refuse_at(const std::string& text, std::size_t position, const std::string& cause,
                            Error::Kind kind = Error::Kind::input);

bool is_name(std::string_view word);

/// What an expression is evaluated in.
struct Scope {
  const Runtime& runtime;
  Precision precision;
  std::function<Operator(const std::string& name)> find;
};
Operator evaluate(const std::string& text, const Expression& expression, const Scope& scope);

}  // namespace starla::cli

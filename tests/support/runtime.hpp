#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "starla/starla.hpp"

namespace starla::test {

/// Started on first use, and kept from test to test.
const Runtime& shared_runtime();

/// Makes shared_runtime() one with these options for as long as it lives.
class WithRuntime {
 public:
  explicit WithRuntime(const RuntimeOptions& options);
  WithRuntime(const WithRuntime&) = delete;
  WithRuntime& operator=(const WithRuntime&) = delete;
  ~WithRuntime();
};

/// Runs code of the inner layers as a public function would.
void inside(const std::function<void()>& work);

bool has_gpu();
#define SKIP_WITHOUT_GPU() \
  if (!starla::test::has_gpu()) GTEST_SKIP() << "needs a GPU"

/// Whether `work` throws an Error of this kind whose message contains `text`.
testing::AssertionResult fails(Error::Kind kind, const std::string& text, const std::function<void()>& work);

}  // namespace starla::test

// GoogleTest assertions on absl::Status and absl::StatusOr.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "core/status_macros.h"

namespace opserve::testing {

inline const absl::Status& StatusOf(const absl::Status& status) { return status; }

template <class T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Matches a failure with this code whose message contains `text`.
MATCHER_P2(FailsWith, code, text, "") {
  const absl::Status& status = StatusOf(arg);
  *result_listener << "whose status is " << status;
  return status.code() == code && std::string(status.message()).find(text) != std::string::npos;
}

}  // namespace opserve::testing

#define EXPECT_OK(expr) EXPECT_EQ(::opserve::testing::StatusOf(expr), absl::OkStatus())
#define ASSERT_OK(expr) ASSERT_EQ(::opserve::testing::StatusOf(expr), absl::OkStatus())

#define ASSERT_OK_AND_ASSIGN(lhs, expr)            \
  auto OPSERVE_CONCAT(result_, __LINE__) = (expr); \
  ASSERT_OK(OPSERVE_CONCAT(result_, __LINE__));    \
  lhs = *std::move(OPSERVE_CONCAT(result_, __LINE__))  // NOLINT(bugprone-macro-parentheses)

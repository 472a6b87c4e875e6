// Early returns for functions that give an absl::Status or absl::StatusOr.
#pragma once

#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define OPSERVE_CONCAT_TOKENS(a, b) a##b
#define OPSERVE_CONCAT(a, b) OPSERVE_CONCAT_TOKENS(a, b)

#define RETURN_IF_ERROR(expr)                                         \
  do {                                                                \
    if (absl::Status status_ = (expr); !status_.ok()) return status_; \
  } while (false)

#define ASSIGN_OR_RETURN(lhs, expr)                               \
  auto OPSERVE_CONCAT(result_, __LINE__) = (expr);                \
  if (!OPSERVE_CONCAT(result_, __LINE__).ok()) {                  \
    return std::move(OPSERVE_CONCAT(result_, __LINE__)).status(); \
  }                                                               \
  lhs = *std::move(OPSERVE_CONCAT(result_, __LINE__))  // NOLINT(bugprone-macro-parentheses)

namespace opserve {

// An INVALID_ARGUMENT whose message is the concatenation of `parts`.
template <class... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

}  // namespace opserve

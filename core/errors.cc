#include "opserve/errors.h"

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace opserve {
namespace {

constexpr absl::string_view kReasonKey = "opserve/reason";
constexpr absl::string_view kMissingKey = "opserve/missing_tensors";

Reason UsualReason(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
      return Reason::kInvalidRequest;
    case absl::StatusCode::kResourceExhausted:
      return Reason::kLimitExceeded;
    case absl::StatusCode::kUnimplemented:
      return Reason::kUnsupported;
    case absl::StatusCode::kNotFound:
      return Reason::kModelNotFound;
    case absl::StatusCode::kUnavailable:
      return Reason::kNotServing;
    case absl::StatusCode::kDeadlineExceeded:
      return Reason::kDeadlineExceeded;
    case absl::StatusCode::kCancelled:
      return Reason::kCancelled;
    case absl::StatusCode::kUnauthenticated:
    case absl::StatusCode::kPermissionDenied:
      return Reason::kAccessDenied;
    default:
      return Reason::kInternal;
  }
}

}  // namespace

absl::Status WithReason(absl::Status error, Reason reason) {
  error.SetPayload(kReasonKey, absl::Cord(Name(reason)));
  return error;
}

Reason ReasonOf(const absl::Status& error) {
  if (const auto name = error.GetPayload(kReasonKey)) {
    for (size_t i = 0; i < NamesOf(Reason{}).size(); ++i) {
      if (*name == Name(static_cast<Reason>(i))) return static_cast<Reason>(i);
    }
  }
  return UsualReason(error.code());
}

absl::Status WithMissingTensors(absl::Status error, const std::vector<std::string>& ids) {
  // Not a temporary: Clang 18 and later mangle that constructor's name unlike Debian's abseil.
  const std::string joined = absl::StrJoin(ids, ",");
  error.SetPayload(kMissingKey, absl::Cord(joined));
  return WithReason(std::move(error), Reason::kTensorNotFound);
}

std::vector<std::string> MissingTensors(const absl::Status& error) {
  const auto ids = error.GetPayload(kMissingKey);
  if (!ids) return {};
  return absl::StrSplit(std::string(*ids), ',', absl::SkipEmpty());
}

absl::Status WithContext(absl::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  absl::Status result(status.code(), absl::StrCat(context, ": ", status.message()));
  status.ForEachPayload(
      [&](absl::string_view key, const absl::Cord& value) { result.SetPayload(key, value); });
  return result;
}

}  // namespace opserve

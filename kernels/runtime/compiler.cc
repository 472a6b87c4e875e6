#include "kernels/runtime/compiler.h"

#include "absl/strings/cord.h"
#include "core/status_macros.h"
#include "kernels/runtime/build.h"
#include "kernels/runtime/child_process.h"
#include "kernels/runtime/group_limits.h"

namespace opserve {
namespace {

constexpr char kChildFlag[] = "--internal_compiler";

// The status code, the binary or the error's message, and then each payload's key and value.
Fields EncodeOutcome(const absl::StatusOr<std::string>& binary) {
  const absl::Status& status = binary.status();
  Fields fields{std::to_string(status.raw_code()),
                binary.ok() ? *binary : std::string(status.message())};
  status.ForEachPayload([&](absl::string_view key, const absl::Cord& value) {
    fields.insert(fields.end(), {std::string(key), std::string(value)});
  });
  return fields;
}

absl::StatusOr<std::string> DecodeOutcome(Fields fields) {
  absl::Status status(static_cast<absl::StatusCode>(std::stoi(fields[0])), fields[1]);
  if (status.ok()) return std::move(fields[1]);
  for (size_t i = 2; i < fields.size(); i += 2) {
    status.SetPayload(fields[i], absl::Cord(fields[i + 1]));
  }
  return status;
}

absl::StatusOr<cl::Context> OpenByName(const std::string& name) {
  for (const DeviceInfo& device : ListDevices()) {
    if (ToString(device) != name) continue;
    cl_int error = CL_SUCCESS;
    cl::Context context(cl::Device(device.id), nullptr, nullptr, nullptr, &error);
    if (error == CL_SUCCESS) return context;
  }
  return absl::FailedPreconditionError("a second process cannot open the device");
}

}  // namespace

void CompileIfChild(int argc, char** argv) {
  if (argc != 2 || absl::string_view(argv[1]) != kChildFlag) return;
  absl::StatusOr<cl::Context> context;
  AnswerParent([&](const Fields& asked) {
    if (!context.ok()) context = OpenByName(asked[0]);
    const BuildOrder order{asked[1], asked[2], std::stoul(asked[3]), std::stoul(asked[4])};
    return EncodeOutcome(context.ok() ? CompileAndTry(*context, order) : context.status());
  });
}

Compiler::Compiler(const DeviceInfo& device, std::chrono::seconds limit)
    : device_(ToString(device)), limit_(limit) {}

Compiler::~Compiler() = default;

absl::StatusOr<std::unique_ptr<ChildProcess>> Compiler::TakeChild() {
  const std::lock_guard lock(mutex_);
  std::erase_if(idle_, [](const auto& child) { return !child->alive(); });
  if (idle_.empty()) return ChildProcess::Start(kChildFlag);
  std::unique_ptr<ChildProcess> child = std::move(idle_.back());
  idle_.pop_back();
  return child;
}

absl::StatusOr<std::string> Compiler::Compile(const BuildOrder& order) {
  ASSIGN_OR_RETURN(std::unique_ptr<ChildProcess> child, TakeChild());
  absl::StatusOr<Fields> answer =
      child->Ask({device_, order.source, order.options, std::to_string(order.group_size),
                  std::to_string(order.params_bytes)},
                 limit_);
  if (absl::IsDeadlineExceeded(answer.status())) {
    return absl::InternalError(absl::StrCat(
        "the driver's compiler did not finish within --max_build_seconds=", limit_.count()));
  }
  if (!answer.ok()) {
    return absl::InternalError(
        absl::StrCat("the driver's compiler crashed (", answer.status().message(), ")"));
  }
  absl::StatusOr<std::string> binary = DecodeOutcome(*std::move(answer));
  // Any other failure may have left the child's context useless.
  if (binary.ok() || IsGroupTooLarge(binary.status())) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(child));
  }
  return binary;
}

}  // namespace opserve

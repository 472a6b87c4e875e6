#include "server/rpc/health.h"

#include "core/printable.h"
#include "core/status_macros.h"
#include "grpc/health/v1/health.pb.h"
#include "server/rpc/messages.h"

namespace opserve {
namespace {

using Verdict = grpc::health::v1::HealthCheckResponse;

grpc::ByteBuffer Encode(Verdict::ServingStatus status) {
  Verdict response;
  response.set_status(status);
  const grpc::Slice bytes(response.SerializeAsString());
  return {&bytes, 1};
}

absl::StatusOr<std::string> ServiceOf(const grpc::ByteBuffer& message) {
  constexpr size_t kMaxRequestBytes = 4 << 10;  // Anyone may send one.
  if (message.Length() > kMaxRequestBytes) {
    return absl::ResourceExhaustedError("a health request is over 4 KiB");
  }
  grpc::health::v1::HealthCheckRequest request;
  RETURN_IF_ERROR(wire::Parse(message, request).status());
  return request.service();
}

}  // namespace

MethodTable Health::Methods() {
  const auto check = [this](const auto& call, const grpc::ByteBuffer& message) -> absl::Status {
    ASSIGN_OR_RETURN(const std::string name, ServiceOf(message));
    if (!Knows(name)) return absl::NotFoundError("there is no service \"" + Printable(name) + "\"");
    call->Reply(Encode(serving() ? Verdict::SERVING : Verdict::NOT_SERVING));
    return absl::OkStatus();
  };
  const auto watch = [this](const auto& call, const grpc::ByteBuffer& message) -> absl::Status {
    ASSIGN_OR_RETURN(const std::string name, ServiceOf(message));
    if (Knows(name)) {
      Report(call);
    } else {
      call->Write(Encode(Verdict::SERVICE_UNKNOWN), /*more=*/false, [](bool) {});
    }
    return absl::OkStatus();
  };
  return {{"/grpc.health.v1.Health/Check", OnMessage(check), /*open=*/true},
          {"/grpc.health.v1.Health/Watch", OnMessage(watch), /*open=*/true}};
}

void Health::SetWorking(bool working) {
  std::unique_lock lock(mutex_);
  working_ = working;
  Update(std::move(lock));
}

void Health::StopServing() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  Update(std::move(lock));
}

void Health::Update(std::unique_lock<std::mutex> lock) {
  const bool serving = working_ && !stopped_;
  if (std::exchange(serving_, serving) == serving) return;
  const std::vector<std::weak_ptr<Call>> watchers = std::exchange(watchers_, {});
  lock.unlock();
  for (const std::weak_ptr<Call>& watcher : watchers) {
    if (const std::shared_ptr<Call> call = watcher.lock()) Report(call);
  }
}

bool Health::serving() {
  const std::lock_guard lock(mutex_);
  return serving_;
}

void Health::Report(const std::shared_ptr<Call>& watcher) {
  const bool told = serving();
  const grpc::ByteBuffer message = Encode(told ? Verdict::SERVING : Verdict::NOT_SERVING);
  watcher->Write(message, /*more=*/false, [this, watcher, told](bool sent) {
    if (!sent) return;
    std::unique_lock lock(mutex_);
    if (serving_ == told) {
      std::erase_if(watchers_, [](const std::weak_ptr<Call>& other) { return other.expired(); });
      watchers_.push_back(watcher);
      return;
    }
    lock.unlock();
    Report(watcher);
  });
}

}  // namespace opserve

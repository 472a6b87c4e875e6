#include "opserve/client.h"

#include "client/lib/control.h"
#include "client/lib/region.h"
#include "client/lib/run.h"
#include "client/lib/stream_impl.h"
#include "core/status_macros.h"

namespace opserve {
namespace {

using client_internal::Background;
using client_internal::Call;
using client_internal::OutgoingRequest;
using client_internal::Transport;

absl::StatusOr<Tensor> FirstOutput(absl::StatusOr<Response> response) {
  if (!response.ok()) return response.status();
  return std::move(response->outputs.front().tensor);
}

// Starts an asynchronous call by `start`, with a callback that fulfils the future.
template <class T, class Start>
std::future<absl::StatusOr<T>> FutureOf(Start start) {
  const auto promise = std::make_shared<std::promise<absl::StatusOr<T>>>();
  std::future<absl::StatusOr<T>> future = promise->get_future();
  start([promise](absl::StatusOr<T> result) { promise->set_value(std::move(result)); });
  return future;
}

}  // namespace

struct Client::Impl {
  // Runs the coroutine that `start` makes of a Call, on this thread.
  template <class Start>
  auto Block(const CallOptions& options, Start start) const {
    client_internal::EventLoop loop;
    Call call(*transport, loop, options);
    return loop.Run(start(call));
  }

  absl::StatusOr<Response> Run(OutgoingRequest outgoing, const CallOptions& options) const {
    absl::StatusOr<Response> response =
        Block(options, [&](Call& c) { return Perform(c, outgoing); });
    if (response.ok() && options.execution != nullptr) *options.execution = response->execution;
    return response;
  }

  void Start(OutgoingRequest outgoing, const CallOptions& options, Callback<Response> done) const {
    PerformAsync(background->Enter(), *transport, std::move(outgoing), options,
                 background->closing(), std::move(done));
  }

  // Streams and regions share them, and may outlive the client.
  std::shared_ptr<Transport> transport;
  std::shared_ptr<Background> background = std::make_shared<Background>();
};

absl::StatusOr<Client> Client::Connect(std::string address, ClientOptions options) {
  ASSIGN_OR_RETURN(auto transport, Transport::Create(std::move(address), std::move(options)));
  return Client(std::make_unique<Impl>(Impl{.transport = std::move(transport)}));
}

Client::Client(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Client::Client(Client&&) noexcept = default;

Client& Client::operator=(Client&& other) noexcept {
  if (impl_ && this != &other) impl_->background->Close();
  impl_ = std::move(other.impl_);
  return *this;
}

Client::~Client() {
  if (impl_) impl_->background->Close();
}

const std::string& Client::address() const { return impl_->transport->address(); }

absl::StatusOr<Tensor> Client::Apply(Operation operation, std::vector<Input> operands,
                                     const CallOptions& call) const {
  return FirstOutput(impl_->Run(OutgoingRequest(std::move(operation), std::move(operands)), call));
}

absl::StatusOr<Response> Client::Run(Request request, const CallOptions& call) const {
  return impl_->Run(OutgoingRequest(std::move(request)), call);
}

void Client::ApplyAsync(Operation operation, std::vector<Input> operands, const CallOptions& call,
                        Callback<Tensor> done) const {
  impl_->Start(OutgoingRequest(std::move(operation), std::move(operands)), call,
               [done = std::move(done)](absl::StatusOr<Response> response) {
                 done(FirstOutput(std::move(response)));
               });
}

std::future<absl::StatusOr<Tensor>> Client::ApplyAsync(Operation operation,
                                                       std::vector<Input> operands,
                                                       const CallOptions& call) const {
  return FutureOf<Tensor>([&](Callback<Tensor> done) {
    ApplyAsync(std::move(operation), std::move(operands), call, std::move(done));
  });
}

void Client::RunAsync(Request request, const CallOptions& call, Callback<Response> done) const {
  impl_->Start(OutgoingRequest(std::move(request)), call, std::move(done));
}

std::future<absl::StatusOr<Response>> Client::RunAsync(Request request,
                                                       const CallOptions& call) const {
  return FutureOf<Response>(
      [&](Callback<Response> done) { RunAsync(std::move(request), call, std::move(done)); });
}

absl::StatusOr<Stream> Client::OpenStream(StreamOptions options) const {
  if (options.max_in_flight < 1) {
    return Invalid("max_in_flight is ", options.max_in_flight, ", but must be at least 1");
  }
  RETURN_IF_ERROR(GetInfo().status());  // The stream must know the message limit.
  return Stream(std::make_unique<Stream::Impl>(impl_->transport, impl_->background, options));
}

absl::StatusOr<StoredTensor> Client::Store(Tensor tensor, const CallOptions& call) const {
  ASSIGN_OR_RETURN(StoredTensor stored, StoredTensor::Of(std::move(tensor)));
  RETURN_IF_ERROR(impl_->Block(call, [&](Call& c) { return client_internal::Store(c, stored); }));
  return stored;
}

absl::StatusOr<SharedMemory> Client::CreateSharedMemory(size_t size,
                                                        const CallOptions& call) const {
  return impl_->Block(
      call, [&](Call& c) { return client_internal::Region::Create(c, impl_->transport, size); });
}

absl::StatusOr<ServerInfo> Client::GetInfo(const CallOptions& call) const {
  return impl_->Block(call, client_internal::GetInfo);
}

absl::StatusOr<ModelInfo> Client::GetModel(const std::string& name, const CallOptions& call) const {
  return GetModelVersion(name, "", call);
}

absl::StatusOr<ModelInfo> Client::GetModelVersion(const std::string& name,
                                                  const std::string& version,
                                                  const CallOptions& call) const {
  return impl_->Block(call, [&](Call& c) { return client_internal::GetModel(c, name, version); });
}

absl::StatusOr<std::vector<ModelStatus>> Client::ListModels(const CallOptions& call) const {
  return impl_->Block(call, client_internal::ListModels);
}

absl::Status Client::LoadModel(const std::string& name, const CallOptions& call) const {
  return impl_->Block(call, [&](Call& c) { return client_internal::LoadModel(c, name); });
}

absl::Status Client::UnloadModel(const std::string& name, const CallOptions& call) const {
  return impl_->Block(call, [&](Call& c) { return client_internal::UnloadModel(c, name); });
}

absl::Status Client::CheckHealth(const CallOptions& call) const {
  CallOptions options = call;
  options.retry = call.retry.value_or(false);
  return impl_->Block(options, client_internal::CheckHealth);
}

}  // namespace opserve

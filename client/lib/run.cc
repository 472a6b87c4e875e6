#include "client/lib/run.h"

#include <algorithm>

#include "client/lib/control.h"
#include "client/lib/region.h"
#include "client/lib/stream_link.h"
#include "core/status_macros.h"
#include "opserve/v1/pipeline.pb.h"
#include "wire/errors.h"
#include "wire/framing.h"
#include "wire/methods.h"
#include "wire/operations.h"

namespace opserve::client_internal {
namespace {

using Result = absl::StatusOr<Response>;

size_t PayloadBytes(const wire::WireRequest& request) {
  size_t size = 0;
  for (const wire::WireTensor& input : request.inputs) {
    if (const auto* payload = std::get_if<wire::Payload>(&input.source)) size += payload->size();
  }
  return size;
}

absl::StatusOr<std::unique_ptr<google::protobuf::Message>> EncodeUnary(
    const OutgoingRequest& outgoing, const wire::WireRequest& request, wire::Payloads& payloads) {
  if (outgoing.own_rpc() == nullptr) {
    auto message = std::make_unique<v1::RunRequest>();
    RETURN_IF_ERROR(wire::EncodeRunRequest(request, *message, payloads));
    return message;
  }
  const OperatorInfo& info = *outgoing.own_rpc();
  std::unique_ptr<google::protobuf::Message> message = wire::NewRequest(info);
  const Step& step = request.pipeline.steps.front();
  RETURN_IF_ERROR(wire::EncodeOperation(step.operation, *message));
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    for (const wire::WireTensor& input : request.inputs) {
      if (input.name != step.inputs[i]) continue;
      v1::Tensor& operand = wire::MutableOperand(info, *message, i);
      wire::EncodeTensor(input, operand, payloads);
      operand.clear_name();
    }
  }
  return message;
}

Task<Result> TryUnary(Call& call, const OutgoingRequest& outgoing,
                      const wire::WireRequest& request) {
  wire::Payloads payloads;
  const auto message = EncodeUnary(outgoing, request, payloads);
  if (!message.ok()) co_return message.status();
  const std::string method =
      outgoing.own_rpc() != nullptr ? wire::MethodOf(*outgoing.own_rpc()) : wire::kRun;
  v1::RunResponse response;
  const auto received = co_await call.TryUnary(method, **message, payloads, response);
  if (!received.ok()) co_return received.status();
  co_return outgoing.Decode(response, *received, call.transport().blocks());
}

// The messages of RunChunked. They only refer to the tensors' bytes.
absl::StatusOr<std::vector<grpc::ByteBuffer>> EncodeChunked(wire::WireRequest request,
                                                            size_t message_limit) {
  std::vector<Bytes> chunks;
  for (wire::WireTensor& input : request.inputs) {
    const auto* payload = std::get_if<wire::Payload>(&input.source);
    if (payload == nullptr || payload->size() == 0) continue;
    for (const Bytes& piece : payload->pieces()) {
      std::ranges::move(wire::SplitIntoChunks(piece, message_limit), std::back_inserter(chunks));
    }
    input.source = wire::Chunked{};
  }
  std::vector<grpc::ByteBuffer> buffers(1 + chunks.size());
  for (size_t i = 0; i < buffers.size(); ++i) {
    v1::RunChunkedRequest message;
    wire::Payloads payloads;
    if (i == 0) {
      RETURN_IF_ERROR(wire::EncodeRunRequest(request, *message.mutable_run(), payloads));
    } else {
      message.set_chunk(payloads.Attach(chunks[i - 1]));
    }
    RETURN_IF_ERROR(wire::Serialize(message, payloads, buffers[i]));
  }
  return buffers;
}

// Puts the messages of RunChunked's answer together.
class ChunkedAnswer {
 public:
  ChunkedAnswer(const OutgoingRequest& outgoing, BlockPool& blocks)
      : outgoing_(outgoing), blocks_(blocks) {}

  absl::Status Add(const grpc::ByteBuffer& buffer) {
    v1::RunChunkedResponse message;
    const absl::StatusOr<wire::Payloads> payloads = wire::Parse(buffer, message);
    if (!payloads.ok()) return BadAnswer(payloads.status());
    if (!response_) {
      ASSIGN_OR_RETURN(response_, outgoing_.Decode(message.run(), *payloads, blocks_, &chunks_));
      return absl::OkStatus();
    }
    const absl::Status status = chunks_.Add(payloads->Get(message.chunk()));
    return status.ok() ? status : BadAnswer(status);
  }

  Result Finish() {
    const absl::Status status = response_ ? chunks_.Finish() : Invalid("it has no message");
    if (!status.ok()) return BadAnswer(status);
    return *std::move(response_);
  }

 private:
  const OutgoingRequest& outgoing_;
  BlockPool& blocks_;
  std::optional<Response> response_;
  wire::ChunkAssembler chunks_;
};

Task<Result> TryChunked(Call& call, const OutgoingRequest& outgoing,
                        const wire::WireRequest& request, size_t message_limit) {
  const auto buffers = EncodeChunked(request, message_limit);
  if (!buffers.ok()) co_return buffers.status();
  if (absl::Status ended = call.Interruption(); !ended.ok()) co_return ended;
  Call::Attempt attempt(call);
  const Exchange::StreamRpc rpc =
      attempt.exchange().PrepareStream(wire::kRunChunked, call.loop().queue());

  // When an operation fails the call is over, and Finish says why.
  bool ok = co_await Completion([&](void* tag) { rpc->StartCall(tag); });
  for (size_t i = 0; ok && i < buffers->size(); ++i) {
    ok = co_await Completion([&](void* tag) { rpc->Write((*buffers)[i], tag); });
  }
  if (ok) co_await Completion([&](void* tag) { rpc->WritesDone(tag); });

  ChunkedAnswer answer(outgoing, call.transport().blocks());
  absl::Status status;
  while (status.ok()) {
    grpc::ByteBuffer buffer;
    ok = co_await Completion([&](void* tag) { rpc->Read(&buffer, tag); });
    if (!ok) break;
    status = answer.Add(buffer);
  }
  if (!status.ok()) attempt.exchange().context().TryCancel();
  grpc::Status outcome;
  co_await Completion([&](void* tag) { rpc->Finish(&outcome, tag); });
  status.Update(attempt.Conclude(outcome));
  if (!status.ok()) co_return status;
  co_return answer.Finish();
}

Task<Result> Try(Call& call, const OutgoingRequest& outgoing, const wire::WireRequest& request,
                 StreamRoute* stream, std::optional<size_t> chunk_limit) {
  if (chunk_limit) return TryChunked(call, outgoing, request, *chunk_limit);
  if (stream != nullptr) return stream->Try(call, outgoing, request);
  return TryUnary(call, outgoing, request);
}

// Gives whether there was any region, and all are registered now.
Task<bool> RegisterAgain(Call& call, const OutgoingRequest& outgoing) {
  const std::vector<SharedMemory> parts = outgoing.SharedParts();
  for (const SharedMemory& part : parts) {
    const absl::Status status = co_await Region::Of(part).Register(call);
    if (!status.ok()) co_return false;
  }
  co_return !parts.empty();
}

// The call's final error, if another attempt after `error` could leave wrong bytes in shared
// memory.
absl::Status CheckRepeat(const OutgoingRequest& outgoing, const absl::Status& error) {
  const auto refuse = [&](const char* risk) {
    return WithReason(absl::UnavailableError(absl::StrCat("the call is not repeated, since ", risk,
                                                          ": ", error.message())),
                      absl::IsUnavailable(error) ? ReasonOf(error) : Reason::kNotServing);
  };
  if (outgoing.WritesSharedMemory() && MayStillRun(error)) {
    return refuse("that server may still write its output to shared memory");
  }
  if (absl::IsUnavailable(error) && outgoing.OverwritesInput()) {
    return refuse("it may have overwritten its input");
  }
  return absl::OkStatus();
}

}  // namespace

Task<Result> Perform(Call& call, OutgoingRequest& outgoing, StreamRoute* stream) {
  std::optional<size_t> chunk_limit;
  bool registered = false;
  while (true) {
    const absl::StatusOr<wire::WireRequest> request = outgoing.ToWire();
    if (!request.ok()) co_return request.status();
    const size_t limit = call.transport().message_limit();
    if (chunk_limit || PayloadBytes(*request) >= limit) chunk_limit = limit;

    Result result = co_await Try(call, outgoing, *request, stream, chunk_limit);
    if (result.ok()) co_return result;
    const absl::Status& error = result.status();

    if (const absl::Status verdict = CheckRepeat(outgoing, error); !verdict.ok()) {
      call.FailOver();  // So that later calls avoid this replica.
      co_return verdict;
    }
    if (outgoing.Carry(MissingTensors(error))) continue;
    if (wire::NeedsChunks(error)) {
      const absl::StatusOr<ServerInfo> info = co_await GetInfo(call);
      if (!info.ok()) co_return info.status();
      if (chunk_limit && *chunk_limit <= call.transport().message_limit()) co_return result;
      chunk_limit = call.transport().message_limit();
      continue;
    }
    if (ReasonOf(error) == Reason::kRegionNotFound && !registered) {
      registered = co_await RegisterAgain(call, outgoing);
      if (registered) continue;
    }
    const absl::Status verdict = co_await call.BackOff(error);
    if (!verdict.ok()) co_return verdict;
    registered = false;
  }
}

Detached PerformAsync(Background::Pass pass, Transport& transport, OutgoingRequest outgoing,
                      CallOptions options, std::stop_token owner, std::function<void(Result)> done,
                      StreamRoute* stream) {
  Call call(transport, pass->loop(), options, std::move(owner));
  Result result = co_await Perform(call, outgoing, stream);
  // A call that fails before it is sent is still within its caller.
  if (!result.ok()) co_await pass->loop().Sleep(Clock::duration::zero());
  if (result.ok() && options.execution != nullptr) *options.execution = result->execution;
  done(std::move(result));
}

}  // namespace opserve::client_internal

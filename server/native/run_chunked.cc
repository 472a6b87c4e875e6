#include <deque>

#include "core/status_macros.h"
#include "opserve/v1/pipeline.pb.h"
#include "server/native/run.h"
#include "server/rpc/messages.h"
#include "wire/chunks.h"

namespace opserve {
namespace {

// Reads the chunks, runs the job and writes the chunks, one step at a time, so it needs no lock.
class ChunkedRun : public std::enable_shared_from_this<ChunkedRun> {
 public:
  ChunkedRun(Service& service, std::shared_ptr<Call> call)
      : service_(service), call_(std::move(call)) {}

  absl::Status Begin(const grpc::ByteBuffer& message, Ticket& ticket) {
    v1::RunChunkedRequest request;
    ASSIGN_OR_RETURN(const wire::Payloads payloads,
                     wire::Parse(message, request, service_.limits().max_message_parts));
    if (!request.has_run()) return Invalid("the first message of RunChunked must hold `run`");
    ASSIGN_OR_RETURN(wire::WireRequest decoded, wire::DecodeRunRequest(request.run(), payloads));
    form_ = {.destinations = decoded.destinations, .chunked = true};
    ASSIGN_OR_RETURN(prepared_, PrepareFor(service_, OriginOf(*call_), ticket, std::move(decoded),
                                           {.chunked = true}));
    for (const auto& [name, bytes] : prepared_.unfilled) assembler_.Expect(name, bytes);
    ReadOrRun();
    return absl::OkStatus();
  }

 private:
  void ReadOrRun() {
    if (assembler_.done()) return Run();
    call_->Receive(/*in_turn=*/true, [self = shared_from_this()](Incoming* message) {
      const absl::Status added = message ? self->Add(*message) : self->assembler_.Finish();
      if (!added.ok()) return self->call_->Finish(added);
      self->ReadOrRun();
    });
  }

  absl::Status Add(Incoming& message) {
    RETURN_IF_ERROR(Unpack(message, service_.limits(), /*ticket=*/nullptr));
    v1::RunChunkedRequest request;
    ASSIGN_OR_RETURN(const wire::Payloads payloads,
                     wire::Parse(message.bytes(), request, service_.limits().max_message_parts));
    if (request.has_run()) return Invalid("only the first message of RunChunked holds `run`");
    return assembler_.Add(payloads.Get(request.chunk()));
  }

  void Run() {
    prepared_.job->done = [self = shared_from_this()](const absl::StatusOr<JobResult>& result) {
      if (!result.ok()) return self->call_->Finish(result.status());
      self->WriteResult(*result);
    };
    service_.Submit(std::move(prepared_));
  }

  void WriteResult(const JobResult& result) {
    for (const Bytes& output : result.outputs) {
      const auto chunks = wire::SplitIntoChunks(output, service_.limits().max_message_bytes);
      unsent_.insert(unsent_.end(), chunks.begin(), chunks.end());
    }
    v1::RunChunkedResponse response;
    wire::Payloads payloads;
    EncodeResponse(result, form_, *response.mutable_run(), payloads);
    Write(response, payloads);
  }

  void WriteNextChunk() {
    if (unsent_.empty()) return call_->Finish(absl::OkStatus());
    v1::RunChunkedResponse response;
    wire::Payloads payloads;
    response.set_chunk(payloads.Attach(std::move(unsent_.front())));
    unsent_.pop_front();
    Write(response, payloads);
  }

  void Write(const v1::RunChunkedResponse& response, const wire::Payloads& payloads) {
    grpc::ByteBuffer message;
    const absl::Status encoded = wire::Serialize(response, payloads, message);
    if (!encoded.ok()) return call_->Finish(encoded);
    call_->Write(message, /*more=*/false, [self = shared_from_this()](bool sent) {
      if (!sent) return self->call_->Finish(absl::CancelledError());
      self->WriteNextChunk();
    });
  }

  Service& service_;
  const std::shared_ptr<Call> call_;
  ResponseForm form_;
  PreparedJob prepared_;
  wire::ChunkAssembler assembler_;
  std::deque<Bytes> unsent_;
};

}  // namespace

Handler RunChunkedHandler(Service& service) {
  return OnWork(service, [&](const auto& call, const grpc::ByteBuffer& message, Ticket& ticket) {
    return std::make_shared<ChunkedRun>(service, call)->Begin(message, ticket);
  });
}

}  // namespace opserve

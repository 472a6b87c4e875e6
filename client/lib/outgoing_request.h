// A caller's request, as the messages of each attempt and back.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "client/lib/block_pool.h"
#include "opserve/request.h"
#include "wire/chunks.h"
#include "wire/requests.h"

namespace opserve::v1 {
class RunResponse;
}

namespace opserve::client_internal {

class OutgoingRequest {
 public:
  explicit OutgoingRequest(Request request) : request_(std::move(request)) {}

  // One that goes to the operator's own RPC.
  OutgoingRequest(Operation operation, std::vector<Input> operands);

  // Null unless it goes to an operator's own RPC.
  const OperatorInfo* own_rpc() const { return own_rpc_; }

  // The next attempt. Stored tensors are named by their ids, unless they are carried.
  absl::StatusOr<wire::WireRequest> ToWire() const;

  // From now on, sends the bytes of the stored tensors with these ids. False if that changes
  // nothing.
  bool Carry(const std::vector<std::string>& ids);

  // All the shared memory that it uses.
  std::vector<SharedMemory> SharedParts() const;

  bool WritesSharedMemory() const { return !request_.shared_outputs.empty(); }

  // Whether an output lies over an input, so that running it twice gives another result.
  bool OverwritesInput() const;

  // Gathers the outputs. Those marked `chunked` get their memory, for `chunks` to fill.
  absl::StatusOr<Response> Decode(const v1::RunResponse& message, const wire::Payloads& payloads,
                                  BlockPool& blocks, wire::ChunkAssembler* chunks = nullptr) const;

 private:
  absl::StatusOr<wire::WireTensor> ToWire(const std::string& name, const Input& input) const;
  absl::Status AddDestinations(wire::WireRequest& request) const;
  absl::StatusOr<Bytes> Place(const wire::WireTensor& output, BlockPool& blocks,
                              wire::ChunkAssembler* chunks) const;

  Request request_;
  const OperatorInfo* own_rpc_ = nullptr;
  std::set<std::string> carried_;
};

}  // namespace opserve::client_internal

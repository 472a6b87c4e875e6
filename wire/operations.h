// Operators and their attributes to and from their request messages, by core/attribute_table.h.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "opserve/operation.h"

namespace google::protobuf {
class Message;
}
namespace opserve::v1 {
class Step;
class Tensor;
}  // namespace opserve::v1

namespace opserve::wire {

// The typed RPC of an operator, like "/opserve.v1.OperatorService/Pad".
//
// Its response has the fields of RunResponse under the same numbers, so a RunResponse with one
// output is the response of every operator.
const std::string& MethodOf(const OperatorInfo& info);

// An empty request of that RPC, like a v1::PadRequest.
std::unique_ptr<google::protobuf::Message> NewRequest(const OperatorInfo& info);

// The operator whose request this is, or null.
const OperatorInfo* OperatorOf(const google::protobuf::Message& request);

// Reads the attributes of an operator's request. Unknown fields and enum numbers are errors.
absl::StatusOr<Operation> DecodeOperation(const google::protobuf::Message& request);

// Writes the attributes into `request`, an empty request of the same operator. Refuses an empty
// list in place of a default like 1,1, since the wire cannot tell it from an absent one.
absl::Status EncodeOperation(const Operation& operation, google::protobuf::Message& request);

// The request's tensors, in the order of Step::inputs. Each operand has at least one entry, which
// is null if it is absent.
std::vector<const v1::Tensor*> OperandsOf(const OperatorInfo& info,
                                          const google::protobuf::Message& request);

// Refuses inputs that no request can hold: too many, or a gap in a repeated operand.
absl::Status CheckOperandsFit(const Step& step);

// The tensor field for an index into the inputs of a step that has passed CheckOperandsFit.
v1::Tensor& MutableOperand(const OperatorInfo& info, google::protobuf::Message& request,
                           size_t index);

// The operator's request within a step. Null if it has none.
const google::protobuf::Message* RequestOf(const v1::Step& step);
google::protobuf::Message& MutableRequest(const OperatorInfo& info, v1::Step& step);

}  // namespace opserve::wire

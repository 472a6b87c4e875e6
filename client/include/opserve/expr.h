// Pipelines, written as chains of operators:
//
//   Request request = Expr::Placeholder("x")
//                         .Convert({.y_dtype = DType::kF32})
//                         .DepthwiseConv(weights, {}, {.stride = {2, 2}})
//                         .ReduceMean({.axes = {{2, 3}}})
//                         .ToRequest();
//   absl::StatusOr<Response> response = client.Run(request.With("x", picture));
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "opserve/request.h"

namespace opserve {

// A tensor that is given, or that the server will compute. Immutable, and cheap to copy.
// One that is used twice is computed once.
class Expr {
 public:
  Expr() = default;  // An absent operand.
  // NOLINTBEGIN(google-explicit-constructor): tensors are operands as they stand.
  Expr(Tensor tensor);
  Expr(StoredTensor tensor);
  Expr(SharedTensor tensor);
  // NOLINTEND(google-explicit-constructor)

  // An input that is given later, by Request::With.
  static Expr Placeholder(std::string name);

  static Expr Apply(Operation operation, std::vector<Expr> operands);

  Expr Pad(PadOptions options) const;
  Expr ReduceMean(ReduceOptions options = {}) const;
  Expr ReduceSum(ReduceOptions options = {}) const;
  Expr ReduceSumSquare(ReduceOptions options = {}) const;
  Expr DepthwiseConv(Expr weights, Expr bias = {}, DepthwiseConvOptions options = {}) const;
  Expr Convert(ConvertOptions options) const;
  Expr PointwiseConv(Expr weights, Expr bias = {}, PointwiseConvOptions options = {}) const;
  Expr SeparableConv(Expr weights, Expr bias, Expr pointwise_weights, Expr pointwise_bias = {},
                     SeparableConvOptions options = {}) const;
  Expr Transpose(TransposeOptions options = {}) const;
  Expr Reshape(ReshapeOptions options) const;
  Expr Resize(ResizeOptions options) const;

  // The same under a name, for errors, Response::Get and Request::shared_outputs. Use the result
  // in place of this. Otherwise a lone output is "y", and other steps are named like "pad_1".
  Expr Named(std::string name) const;

  // The request that computes this, or each of `outputs`.
  Request ToRequest() const { return ToRequest({*this}); }
  static Request ToRequest(const std::vector<Expr>& outputs);

 private:
  struct Node;
  class Linearizer;
  explicit Expr(Node node);

  std::shared_ptr<const Node> node_;
};

}  // namespace opserve

// One inference request, from its message to its answer, whatever brings it.
#pragma once

#include "inference/inference.pb.h"
#include "server/inference/catalog.h"
#include "server/inference/classes.h"
#include "server/rpc/messages.h"

namespace opserve::oip {

// What is kept of a request until its answer.
class Inference {
 public:
  explicit Inference(const inference::ModelInferRequest& message)
      : model_(message.model_name()), id_(message.id()) {}

  absl::Status FindModel(const Catalog& catalog, const inference::ModelInferRequest& message);
  // Once it has been found.
  const Entry& model() const { return entry_; }

  // For a request whose model is known before its message has been read.
  void set_id(std::string id) { id_ = std::move(id); }

  // The job lacks only its `done`.
  absl::StatusOr<PreparedJob> Prepare(Service& service, Origin origin, Ticket& ticket,
                                      const inference::ModelInferRequest& message,
                                      const wire::Payloads& payloads);

  // Gives `error`, once the metrics have it under this request's operator.
  absl::Status Refuse(Service& service, Caller caller, absl::Status error) const;

  // Counts the outcome, and writes all of the response that there is for it.
  void Conclude(const absl::StatusOr<JobResult>& result, inference::ModelInferResponse& response,
                wire::Payloads& payloads) const;

 private:
  std::string model_;
  std::string id_;
  Clock::time_point arrived_ = Clock::now();
  Entry entry_ = {};  // It has no model until that has been found.
  std::vector<std::optional<wire::Shared>> destinations_;
  std::vector<Classes> classes_;
};

}  // namespace opserve::oip

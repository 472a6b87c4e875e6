// A request that takes several jobs: one with encoded images, or with steps that call models.
#pragma once

#include <map>

#include "core/task.h"
#include "server/engine/stages.h"
#include "server/images/decoders.h"
#include "server/models/repository.h"
#include "server/plan/parts.h"
#include "server/service/admission.h"
#include "wire/requests.h"

namespace opserve {

class Flow {
 public:
  // All must outlive the flow.
  struct Means {
    Engines& engines;
    Planner& planner;
    const Repository& models;
    Decoders& decoders;
    Ticket& ticket;
  };

  // `job` has no plan, but the request's tensors, its `done`, and all that its jobs share. `model`
  // is the one that the request names, if any. `last` is called with each stage of the last job.
  static Detached Run(Means means, wire::WireRequest request, ModelPtr model,
                      std::unique_ptr<Job> job, StageHook last);

 private:
  // Either a tensor, or the files that become one.
  struct Value {
    RequestInput described;
    JobInput tensor = {};
    std::vector<wire::Payload> images = {};
  };
  using Values = std::vector<Value>;
  using Result = absl::StatusOr<JobResult>;

  Flow(Means means, const Job& job, StageHook last)
      : means_(means), like_(job), last_(std::move(last)) {}

  // With `last`, the result is that of the request.
  Task<Result> Steps(Pipeline pipeline, Values given, bool last);
  Task<Result> Operators(Pipeline pipeline, Values inputs, bool last);
  // `places` gets, for each of the steps, the place of its tensor among the results.
  Task<Result> CallFromStep(const PipelinePart& part, Values inputs, std::vector<size_t>& places);
  Task<Result> Call(ModelPtr model, Values inputs, std::vector<std::string> outputs, bool last);
  // Makes `value` a tensor, and adds the times to `so_far`.
  Task<absl::Status> FitImages(const Model& model, Value& value, JobResult& so_far);
  Task<Result> FitImage(const ImageInput& input, wire::Payload file);
  Task<Result> Launch(std::shared_ptr<const RequestPlan> plan, Values inputs, bool last,
                      bool hurried);

  const Means means_;
  const Job& like_;
  const StageHook last_;
  int depth_ = 0;
  int64_t calls_ = 0;
};

// What a job's results take.
int64_t OutputBytes(const Graph& graph);

}  // namespace opserve

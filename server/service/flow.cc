#include "server/service/flow.h"

#include <algorithm>
#include <numeric>

#include "core/printable.h"
#include "formats/encoded_image.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

// Models that call others could otherwise multiply a few steps without bound.
constexpr int64_t kMostCalls = 1024;

// NOLINTBEGIN(readability-identifier-naming)
struct Submission : std::suspend_always {
  void await_suspend(std::coroutine_handle<> waiter) {
    job->done = [this, waiter](absl::StatusOr<JobResult> ended) {
      result = std::move(ended);
      waiter.resume();
    };
    if (job->plan->next) ChainStages(*job, engines, on_stage);
    Engine& engine = *job->engine;
    engine.Submit(std::move(job));
  }
  absl::StatusOr<JobResult> await_resume() { return std::move(result); }

  std::unique_ptr<Job> job;
  Engines& engines;
  StageHook on_stage;
  absl::StatusOr<JobResult> result = absl::UnknownError("");
};
// NOLINTEND(readability-identifier-naming)

// A job only reads its inputs.
JobInput AsInput(const Bytes& bytes) {
  return {{nullptr, const_cast<std::byte*>(bytes.data()), std::ssize(bytes), bytes.owner()}};
}

// The batch of a request with several jobs is the largest of theirs.
void Continue(JobResult& so_far, JobResult next) {
  next.Follow(so_far);
  next.batch_size = std::max(next.batch_size, so_far.batch_size);
  so_far = std::move(next);
}

// One after another along the first axis.
absl::StatusOr<Tensor> JoinSamples(std::vector<Tensor> samples) {
  if (samples.size() == 1) return samples[0];
  TensorSpec spec = samples[0].spec;
  if (spec.rank() < 4) return Invalid("it takes one image, not ", samples.size());
  std::vector<std::byte> bytes;
  bytes.reserve(samples.size() * spec.bytes());
  for (const Tensor& sample : samples) {
    if (sample.spec != spec) {
      return Invalid("its images become ", ToString(spec.shape), " and ",
                     ToString(sample.spec.shape),
                     "; send them in calls of their own, or give the model's recipe a size");
    }
    bytes.insert(bytes.end(), sample.bytes.view().begin(), sample.bytes.view().end());
  }
  spec.shape[0] = std::ssize(samples);
  return Tensor{std::move(spec), Bytes::Own(std::move(bytes))};
}

}  // namespace

int64_t OutputBytes(const Graph& graph) {
  int64_t bytes = 0;
  for (size_t i = 0; i < graph.outputs.size(); ++i) bytes += graph.output_spec(i).bytes();
  return bytes;
}

Detached Flow::Run(Means means, wire::WireRequest request, ModelPtr model, std::unique_ptr<Job> job,
                   StageHook last) {
  Values values;
  for (size_t i = 0; i < request.inputs.size(); ++i) {
    wire::WireTensor& input = request.inputs[i];
    const bool stored = job->inputs[i].resident != nullptr;
    values.push_back({{input.name, input.spec, stored}, std::move(job->inputs[i])});
    if (auto* images = std::get_if<wire::Images>(&input.source))
      values.back().images = std::move(images->files);
  }
  job->inputs.clear();
  request.inputs.clear();
  Flow flow(means, *job, std::move(last));
  Task<Result> task = model != nullptr
                          ? flow.Call(model, std::move(values), request.pipeline.outputs, true)
                          : flow.Steps(std::move(request.pipeline), std::move(values), true);
  Result result = co_await task;
  Complete(std::move(job), std::move(result));
}

Task<Flow::Result> Flow::Steps(Pipeline pipeline, Values given, bool last) {
  std::vector<std::string> names;
  std::map<std::string, Value> known;
  for (Value& value : given) known[names.emplace_back(value.described.name)] = std::move(value);
  CO_ASSIGN_OR_RETURN(const std::vector<PipelinePart> parts, SplitAtCalls(pipeline, names));
  JobResult so_far;
  for (const PipelinePart& part : parts) {
    Values inputs;
    for (const std::string& name : part.inputs) inputs.push_back(known[name]);
    std::vector<size_t> places(part.pipeline.outputs.size());
    std::iota(places.begin(), places.end(), 0);
    Task<Result> task = part.call() != nullptr ? CallFromStep(part, std::move(inputs), places)
                                               : Operators(part.pipeline, std::move(inputs),
                                                           last && &part == &parts.back());
    CO_ASSIGN_OR_RETURN(JobResult result, co_await task);
    for (size_t i = 0; i < part.pipeline.outputs.size(); ++i) {
      const std::string& name = part.pipeline.outputs[i];
      known[name] = {{name, result.plan->graph.output_spec(places[i])},
                     AsInput(result.outputs[places[i]])};
    }
    Continue(so_far, std::move(result));
  }
  co_return so_far;
}

Task<Flow::Result> Flow::Operators(Pipeline pipeline, Values inputs, bool last) {
  std::vector<RequestInput> described;
  for (const Value& input : inputs) {
    if (!input.images.empty())
      co_return Invalid(Printable(input.described.name),
                        " has images, or \"BYTES\", which only a model takes");
    described.push_back(input.described);
  }
  CO_ASSIGN_OR_RETURN(auto plan, means_.planner.PlanOf(pipeline, described));
  Task<Result> task = Launch(std::move(plan), std::move(inputs), last, /*hurried=*/true);
  co_return co_await task;
}

Task<Flow::Result> Flow::CallFromStep(const PipelinePart& part, Values inputs,
                                      std::vector<size_t>& places) {
  const ModelCall& call = *part.call();
  const std::string step = absl::StrCat("step \"", Printable(part.pipeline.steps[0].output), "\"");
  if (depth_ >= kMaxCallDepth || ++calls_ > kMostCalls) {
    co_return Invalid("models call each other more than ", kMaxCallDepth, " deep, or ", kMostCalls,
                      " times");
  }
  const absl::StatusOr<ModelPtr> model = means_.models.Find(call.model, call.version);
  CO_RETURN_IF_ERROR(WithContext(step, model.status()));
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i].described.name = call.inputs[i];
  std::vector<std::string> outputs;
  places.clear();
  for (const Step& each : part.pipeline.steps) {
    const std::string output = OutputOf(**model, each.call.value_or(call));
    places.push_back(std::ranges::find(outputs, output) - outputs.begin());
    if (places.back() == outputs.size()) outputs.push_back(output);
  }
  // Asking for nothing gets the plan that the model has warmed, and that its other callers share.
  if (std::ranges::equal(outputs, (*model)->outputs, {}, {}, &Port::name)) outputs.clear();

  const Clock::time_point start = Clock::now();
  Task<Result> task = Call(*model, std::move(inputs), std::move(outputs), /*last=*/false);
  ++depth_;
  Result result = co_await task;
  --depth_;
  (*model)->statistics->Record(start, result);
  co_return result.ok() ? std::move(result) : Result(WithContext(step, result.status()));
}

Task<Flow::Result> Flow::Call(ModelPtr model, Values inputs, std::vector<std::string> outputs,
                              bool last) {
  JobResult so_far;
  std::vector<RequestInput> described;
  for (Value& input : inputs) {
    if (!input.images.empty()) {
      Task<absl::Status> fitting = FitImages(*model, input, so_far);
      const absl::Status fitted = co_await fitting;
      CO_RETURN_IF_ERROR(WithContext(absl::StrCat("model ", model->name), fitted));
    }
    described.push_back(input.described);
  }
  CO_RETURN_IF_ERROR(FitToModel(*model, described));
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i].described = described[i];

  std::shared_ptr<const RequestPlan> plan;
  Pipeline pipeline = model->steps;
  if (model->planner != nullptr) {
    CO_ASSIGN_OR_RETURN(plan, model->planner->PlanOf(described, outputs));
  } else {
    for (const auto& [name, tensor] : model->weights) {
      if (std::ranges::count(outputs, name) > 0)
        co_return Invalid("model ", model->name, ": its weights cannot be an output");
      inputs.push_back({{name, tensor->spec(), true}, {.resident = tensor}});
    }
    if (!outputs.empty()) pipeline.outputs = std::move(outputs);
  }
  Task<Result> task = plan != nullptr ? Launch(plan, std::move(inputs), last, /*hurried=*/false)
                                      : Steps(std::move(pipeline), std::move(inputs), last);
  CO_ASSIGN_OR_RETURN(JobResult result, co_await task);
  result.Follow(so_far);
  co_return result;
}

Task<absl::Status> Flow::FitImages(const Model& model, Value& value, JobResult& so_far) {
  // Clients call a lone tensor "x".
  const bool lone = model.inputs.size() == 1 && value.described.name == "x";
  CO_ASSIGN_OR_RETURN(const Port* const port,
                      InputOf(model, lone ? model.inputs[0].name : value.described.name));
  const auto input = model.images.find(port->name);
  if (input == model.images.end()) {
    co_return Invalid("its input ", Printable(port->name), " is ", ToString(port->spec),
                      ", which cannot hold an image");
  }
  CO_RETURN_IF_ERROR(input->second.status());
  if ((*input->second)->passes_on()) {
    value.described = {port->name, port->spec};
    std::ranges::replace(value.described.spec.shape, -1, 1);
    co_return absl::OkStatus();
  }
  std::vector<Tensor> samples;
  for (const wire::Payload& file : value.images) {
    Task<Result> task = FitImage(**input->second, file);
    const Result result = co_await task;
    const std::string number =
        value.images.size() > 1 ? absl::StrCat(", image ", samples.size() + 1) : "";
    CO_RETURN_IF_ERROR(WithContext(Printable(port->name) + number, result.status()));
    so_far.Follow(*result);
    samples.push_back({result->plan->graph.output_spec(0), result->outputs[0]});
  }
  const absl::StatusOr<Tensor> joined = JoinSamples(std::move(samples));
  CO_RETURN_IF_ERROR(WithContext(Printable(port->name), joined.status()));
  value = {{port->name, joined->spec}, AsInput(joined->bytes)};
  co_return absl::OkStatus();
}

Task<Flow::Result> Flow::FitImage(const ImageInput& input, wire::Payload file) {
  const Clock::time_point start = Clock::now();
  co_await means_.decoders.TurnOf(like_.caller);
  CO_RETURN_IF_ERROR(CheckWanted(like_, Clock::now()));
  int64_t charged = 0;
  const PictureCheck check = [&](const TensorSpec& image) {
    ASSIGN_OR_RETURN(charged, input.BytesFor(image));
    return means_.ticket.Charge(charged);
  };
  const Bytes whole = file.pieces().size() == 1 ? file.pieces()[0] : file.Copy();
  CO_ASSIGN_OR_RETURN(
      Tensor image,
      DecodeImage(whole, check, std::bind_front(&ImageRecipe::ColumnsUsed, &input.recipe())));
  CO_RETURN_IF_ERROR(input.BytesFor(image.spec).status());  // It may have been turned.
  CO_ASSIGN_OR_RETURN(const auto engine, means_.engines.Choose(/*arithmetic=*/0));
  CO_ASSIGN_OR_RETURN(ImageInput::Staged staged, input.Stage(std::move(image), engine->device()));
  const std::chrono::duration<double> decoding = Clock::now() - start;

  Values sheet(1);
  sheet[0].tensor.bytes = std::move(staged.sheet);
  Task<Result> task = Launch(staged.plan, std::move(sheet), /*last=*/false, /*hurried=*/true);
  Result result = co_await task;
  means_.ticket.Refund(charged);
  if (result.ok()) result->decode_seconds = decoding.count();
  co_return result;
}

Task<Flow::Result> Flow::Launch(std::shared_ptr<const RequestPlan> plan, Values inputs, bool last,
                                bool hurried) {
  const StageHook charge = [&ticket = means_.ticket](const Job& stage) {
    return ticket.Charge(OutputBytes(stage.plan->graph));
  };
  Submission submission{{}, JobLike(like_), means_.engines, last ? last_ : charge};
  Job& job = *submission.job;
  job.plan = std::move(plan);
  job.hurried = hurried;
  for (Value& input : inputs) job.inputs.push_back(std::move(input.tensor));
  if (job.plan->cache_entries() > 1)
    CO_RETURN_IF_ERROR(means_.ticket.Charge(job.plan->size.plan_bytes));
  CO_ASSIGN_OR_RETURN(job.engine, means_.engines.Choose(job.plan->size.arithmetic));
  CO_RETURN_IF_ERROR(submission.on_stage(job));
  co_return co_await submission;
}

}  // namespace opserve

#include "server/rest/rest_api.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "server/inference/inference.h"
#include "server/rest/classify.h"
#include "server/rest/infer_request.h"
#include "server/rest/infer_response.h"
#include "server/rest/inflate.h"
#include "server/rest/json.h"
#include "server/rest/routes.h"
#include "server/rpc/address.h"
#include "wire/credentials.h"

namespace opserve::rest {
namespace {

// Calls that carry no tensor are not admitted, so that they work under any load.
constexpr int64_t kMaxControlBytes = 64 << 10;

Caller CallerOf(const HttpHead& head) {
  // A web page, or a proxy's caller, is not on this host even though its connection is.
  const bool relayed = head.headers.contains("origin") || head.headers.contains("forwarded") ||
                       head.headers.contains("x-forwarded-for");
  return {IsLocalPeer(head.peer) && !relayed, head.peer,
          Printable(head.header(wire::kRequestIdKey)),
          Printable(head.header(wire::kTraceparentKey))};
}

class Exchange : public HttpExchange {
 public:
  Exchange(oip::Context context, const Access& access, HttpHead head)
      : context_(std::move(context)),
        access_(access),
        head_(std::move(head)),
        route_(FindRoute(head_.path, target_)) {
    context_.caller = CallerOf(head_);
  }

  absl::Status Begin() override {
    if (route_ == nullptr || !route_->open) RETURN_IF_ERROR(Identify());
    if (route_ == nullptr) {
      return absl::NotFoundError(
          absl::StrCat("there is no path ", Printable(head_.path), "; /openapi.json lists them"));
    }
    wrong_method_ = (head_.method == "HEAD" ? "GET" : head_.method) != route_->method;
    if (wrong_method_)
      return Invalid(Printable(head_.path), " takes ", route_->method, ", not ",
                     Printable(head_.method));
    if (std::holds_alternative<Changer>(route_->action) && head_.headers.contains("origin") &&
        withdrawn_ == nullptr) {
      return absl::PermissionDeniedError("a web page needs a token to load or unload models");
    }
    if (!IsWork()) return absl::OkStatus();
    ASSIGN_OR_RETURN(ticket_, context_.service.admission().Admit(context_.caller.id));
    decoded_.message.set_model_name(target_.name);
    decoded_.message.set_model_version(target_.version);
    return inference_.emplace(decoded_.message).FindModel(context_.catalog, decoded_.message);
  }

  absl::Status Reserve(int64_t bytes) override {
    const int64_t limit = ticket_ ? limits().max_message_bytes : kMaxControlBytes;
    if (bytes <= limit - body_bytes_) {
      body_bytes_ += bytes;
      return ticket_ ? ticket_->Charge(bytes) : absl::OkStatus();
    }
    if (!ticket_)
      return absl::ResourceExhaustedError(
          absl::StrCat("the body of this path may have ", limit, " bytes at most"));
    return OverLimit(absl::StrCat("the body takes at least ", body_bytes_ + bytes, " bytes"),
                     limits(), &Limits::max_message_bytes);
  }

  void Run(Bytes body, std::shared_ptr<const std::atomic<bool>> cancelled,
           std::function<void()> done) override {
    absl::StatusOr<Bytes> plain = Unpacked(std::move(body));
    if (plain.ok() && !inference_) {
      return Control(*plain, std::move(done));
    }
    absl::StatusOr<PreparedJob> prepared =
        plain.ok() ? Prepare(*plain, std::move(cancelled)) : plain.status();
    if (!prepared.ok()) {
      answer_ = prepared.status();
      return done();
    }
    prepared->job->done = [this, done = std::move(done)](absl::StatusOr<JobResult> result) {
      result_ = std::move(result);
      done();
    };
    context_.service.Submit(*std::move(prepared));
  }

  HttpResponse Respond() override {
    if (!result_) return answer_.ok() ? Finished(*std::move(answer_)) : Refuse(answer_.status());
    inference::ModelInferResponse message;
    wire::Payloads payloads;
    inference_->Conclude(*result_, message, payloads);
    absl::StatusOr<HttpResponse> response =
        !result_->ok() ? result_->status()
        : top_ > 0     ? EncodeClassifyResponse(*inference_->model().model, **result_, top_)
                   : EncodeInferResponse(decoded_.message, message, payloads, limits(), *ticket_);
    return Finished(response.ok() ? *std::move(response) : ErrorResponse(response.status()));
  }

  HttpResponse Refuse(absl::Status error) override {
    if (inference_) {
      result_ = inference_->Refuse(context_.service, context_.caller, std::move(error));
      return Respond();
    }
    if (absl::IsUnauthenticated(error) || IsWork()) {
      context_.service.monitor().Record(Monitor::Label::kNone, context_.caller, error);
    }
    HttpResponse response = ErrorResponse(error);
    if (wrong_method_) {
      response.status = 405;
      response.headers.emplace_back("Allow", route_->method);
    }
    return Finished(std::move(response));
  }

 private:
  const Limits& limits() const { return context_.service.limits(); }

  bool IsWork() const { return route_ != nullptr && std::holds_alternative<Work>(route_->action); }

  void Control(const Bytes& body, std::function<void()> done) {
    if (const Answerer* const answer = std::get_if<Answerer>(&route_->action)) {
      answer_ = (*answer)(context_, target_, body);
      return done();
    }
    const auto end = [this, done = std::move(done)](const absl::Status& status) {
      answer_ = status.ok() ? absl::StatusOr<HttpResponse>(JsonResponse(Json::object())) : status;
      done();
    };
    const absl::Status begun = std::get<Changer>(route_->action)(context_, target_, body, end);
    if (!begun.ok()) end(begun);
  }

  absl::Status Identify() {
    ASSIGN_OR_RETURN(Tokens::Grant grant,
                     access_.Check(head_.header(wire::kAuthorizationKey), head_.certificate));
    if (!grant.caller.empty()) context_.caller.id = std::move(grant.caller);
    context_.caller.may_control = grant.may_control;
    withdrawn_ = std::move(grant.withdrawn);
    return absl::OkStatus();
  }

  absl::StatusOr<Bytes> Unpacked(Bytes body) {
    if (withdrawn_ && *withdrawn_)
      return absl::UnauthenticatedError("the request's token has been withdrawn");
    const std::string encoding = absl::AsciiStrToLower(head_.header("content-encoding"));
    if (encoding.empty() || encoding == "identity") return body;
    if (encoding != "gzip" && encoding != "deflate") {
      return Invalid("the Content-Encoding is \"", Printable(encoding),
                     "\"; there are gzip and deflate");
    }
    body_bytes_ = 0;
    return Inflate(body, std::bind_front(&Exchange::Reserve, this));
  }

  absl::StatusOr<PreparedJob> Prepare(const Bytes& body,
                                      std::shared_ptr<const std::atomic<bool>> cancelled) {
    if (absl::StartsWithIgnoreCase(head_.header("content-type"), "multipart/")) {
      return Invalid("the body is a form; send the file itself, as with curl --data-binary @FILE");
    }
    if (std::get<Work>(route_->action) == Work::kClassify) {
      ASSIGN_OR_RETURN(top_, DecodeClassifyBody(body, head_.query, inference_->model(), decoded_));
    } else {
      const std::string json_length = head_.header(absl::AsciiStrToLower(kJsonLengthHeader));
      const absl::Status read =
          DecodeInferBody(body, json_length, inference_->model(), limits(), *ticket_, decoded_);
      inference_->set_id(decoded_.message.id());
      RETURN_IF_ERROR(read);
    }
    const Origin origin{context_.caller, Clock::time_point::max(), std::move(cancelled)};
    return inference_->Prepare(context_.service, origin, *ticket_, decoded_.message,
                               std::exchange(decoded_.payloads, {}));
  }

  // While the server drains, callers are to connect anew, and so reach another.
  HttpResponse Finished(HttpResponse response) const {
    response.closes = !context_.health.serving();
    return response;
  }

  oip::Context context_;
  const Access& access_;
  const HttpHead head_;
  Target target_;
  const Route* const route_;
  bool wrong_method_ = false;
  std::shared_ptr<const std::atomic<bool>> withdrawn_;
  int64_t body_bytes_ = 0;
  absl::StatusOr<HttpResponse> answer_;  // Unless a job has run.

  // Only for inference.
  std::shared_ptr<Ticket> ticket_;
  InferBody decoded_;
  int64_t top_ = 0;  // The classes to answer with. 0: the outputs themselves.
  std::optional<oip::Inference> inference_;
  std::optional<absl::StatusOr<JobResult>> result_;
};

}  // namespace
}  // namespace opserve::rest

namespace opserve {

HttpFrontEnd RestApi(Service& service, Health& health, const oip::Catalog& catalog,
                     const Access& access) {
  return [&](HttpHead head) {
    return std::make_unique<rest::Exchange>(oip::Context{service, health, catalog, {}}, access,
                                            std::move(head));
  };
}

}  // namespace opserve

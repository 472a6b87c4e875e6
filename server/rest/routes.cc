#include "server/rest/routes.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "core/status_macros.h"
#include "server/rest/json.h"
#include "server/rest/openapi.h"

namespace opserve::rest {
namespace {

namespace pb = inference;
using Answer = absl::StatusOr<HttpResponse>;
using oip::Context;

// The JSON of what the same call gives over gRPC.
template <class Request, class Response>
absl::StatusOr<Json> Ask(absl::Status (*handle)(const Context&, const Request&, Response&),
                         const Context& context, const Target& target, const Request& given = {}) {
  Request request;
  request.CopyFrom(given);
  if constexpr (requires { request.name(); }) request.set_name(target.name);
  if constexpr (requires { request.version(); }) request.set_version(target.version);
  Response response;
  RETURN_IF_ERROR(handle(context, request, response));
  return JsonOf(response);
}

template <auto kHandle>
Answer Plainly(const Context& context, const Target& target, const Bytes&) {
  ASSIGN_OR_RETURN(const Json json, Ask(kHandle, context, target));
  return JsonResponse(json);
}

template <auto kHandle>
Answer Readiness(const Context& context, const Target& target, const Bytes&) {
  ASSIGN_OR_RETURN(Json json, Ask(kHandle, context, target));
  if (!target.name.empty()) {
    const auto is_it = [&](const ModelState& state) {
      return state.name == target.name &&
             (target.version.empty() || state.version == target.version);
    };
    if (json["ready"] != true && std::ranges::none_of(context.service.lifecycle().Index(), is_it)) {
      RETURN_IF_ERROR(context.catalog.Find(target.name, target.version).status());
    }
    json["name"] = target.name;
  }
  return JsonResponse(json, json["ready"] == true ? 200 : 503);
}

Answer Config(const Context& context, const Target& target, const Bytes&) {
  ASSIGN_OR_RETURN(const Json json, Ask(oip::ModelConfig, context, target));
  return JsonResponse(json["config"]);
}

Answer Index(const Context& context, const Target& target, const Bytes& body) {
  ASSIGN_OR_RETURN(Json given, ParseObject(body));
  pb::RepositoryIndexRequest request;
  request.set_ready(given["ready"] == true);
  ASSIGN_OR_RETURN(const Json json, Ask(oip::RepositoryIndex, context, target, request));
  return JsonResponse(json["models"]);
}

absl::Status Load(const Context& context, const Target& target, const Bytes& body,
                  Lifecycle::Done done) {
  ASSIGN_OR_RETURN(Json given, ParseObject(body));
  pb::RepositoryModelLoadRequest request;
  request.set_model_name(target.name);
  for (const auto& parameter : given["parameters"].items())
    (*request.mutable_parameters())[parameter.key()];
  return oip::LoadModel(context, request, std::move(done));
}

absl::Status Unload(const Context& context, const Target& target, const Bytes&,
                    Lifecycle::Done done) {
  pb::RepositoryModelUnloadRequest request;
  request.set_model_name(target.name);
  return oip::UnloadModel(context, request, std::move(done));
}

Answer Regions(const Context& context, const Target& target, const Bytes&) {
  ASSIGN_OR_RETURN(const Json json, Ask(oip::RegionStatus, context, target));
  Json regions = Json::array();
  for (const Json& entry : json["regions"]) regions.push_back(entry["value"]);
  return JsonResponse(regions);
}

Answer Register(const Context& context, const Target& target, const Bytes& body) {
  ASSIGN_OR_RETURN(Json given, ParseObject(body));
  if (given["offset"].is_null()) given["offset"] = 0U;
  if (!given["key"].is_string() || !given["offset"].is_number_unsigned() ||
      !given["byte_size"].is_number_unsigned()) {
    return Invalid("a region needs a string `key`, and whole numbers `byte_size` and `offset`");
  }
  pb::SystemSharedMemoryRegisterRequest request;
  request.set_key(given["key"].get<std::string>());
  request.set_offset(given["offset"].get<uint64_t>());
  request.set_byte_size(given["byte_size"].get<uint64_t>());
  ASSIGN_OR_RETURN(const Json json, Ask(oip::RegisterRegion, context, target, request));
  return JsonResponse(json);
}

Answer Description(const Context&, const Target&, const Bytes&) {
  return JsonResponse(Json::parse(kOpenApi));
}

// The first that matches counts. openapi.json describes them all.
constexpr auto kRoutes = std::to_array<Route>({
    {"POST", "/v2/models/{model}/infer", Work::kInfer},
    {"POST", "/v2/models/{model}/versions/{version}/infer", Work::kInfer},
    {"POST", "/v2/models/{model}/classify", Work::kClassify},
    {"POST", "/v2/models/{model}/versions/{version}/classify", Work::kClassify},
    {"GET", "/v2/health/live", Plainly<oip::ServerLive>, /*open=*/true},
    {"GET", "/v2/health/ready", Readiness<oip::ServerReady>, /*open=*/true},
    {"GET", "/v2", Plainly<oip::ServerMetadata>},
    {"GET", "/openapi.json", Description},
    {"GET", "/v2/models/stats", Plainly<oip::ModelStatistics>},
    {"GET", "/v2/models/{model}", Plainly<oip::ModelMetadata>},
    {"GET", "/v2/models/{model}/ready", Readiness<oip::ModelReady>},
    {"GET", "/v2/models/{model}/config", Config},
    {"GET", "/v2/models/{model}/stats", Plainly<oip::ModelStatistics>},
    {"GET", "/v2/models/{model}/versions/{version}", Plainly<oip::ModelMetadata>},
    {"GET", "/v2/models/{model}/versions/{version}/ready", Readiness<oip::ModelReady>},
    {"GET", "/v2/models/{model}/versions/{version}/config", Config},
    {"GET", "/v2/models/{model}/versions/{version}/stats", Plainly<oip::ModelStatistics>},
    {"POST", "/v2/repository/index", Index},
    {"POST", "/v2/repository/models/{model}/load", Load},
    {"POST", "/v2/repository/models/{model}/unload", Unload},
    {"GET", "/v2/systemsharedmemory/status", Regions},
    {"POST", "/v2/systemsharedmemory/unregister", Plainly<oip::UnregisterRegion>},
    {"GET", "/v2/systemsharedmemory/region/{region}/status", Regions},
    {"POST", "/v2/systemsharedmemory/region/{region}/register", Register},
    {"POST", "/v2/systemsharedmemory/region/{region}/unregister", Plainly<oip::UnregisterRegion>},
    {"POST", "/v2/cudasharedmemory/unregister", Plainly<oip::UnregisterCudaRegion>},
});

std::string WithoutEscapes(absl::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool escape = text[i] == '%' && i + 2 < text.size() &&
                        absl::ascii_isxdigit(text[i + 1]) && absl::ascii_isxdigit(text[i + 2]);
    plain += escape ? absl::HexStringToBytes(text.substr(i + 1, 2))[0] : text[i];
    if (escape) i += 2;
  }
  return plain;
}

std::vector<absl::string_view> PartsOf(absl::string_view path) {
  return absl::StrSplit(path, '/', absl::SkipEmpty());
}

}  // namespace

const Route* FindRoute(const std::string& path, Target& target) {
  const std::vector<absl::string_view> given = PartsOf(path);
  for (const Route& route : kRoutes) {
    target = {};
    const auto matches = [&](absl::string_view wanted, absl::string_view part) {
      if (wanted[0] != '{') return wanted == part;
      (wanted == "{version}" ? target.version : target.name) = WithoutEscapes(part);
      return true;
    };
    if (std::ranges::equal(PartsOf(route.path), given, matches)) return &route;
  }
  return nullptr;
}

}  // namespace opserve::rest

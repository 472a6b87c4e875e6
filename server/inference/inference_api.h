// The Open Inference Protocol (KServe v2), with the extensions that Triton's clients use.
#pragma once

#include "server/inference/catalog.h"
#include "server/rpc/health.h"
#include "server/rpc/method.h"
#include "server/service/service.h"

namespace opserve {

inline constexpr char kInferenceService[] = "inference.GRPCInferenceService";

// All must outlive the server that has the methods.
MethodTable InferenceApi(Service& service, Health& health, const oip::Catalog& catalog);

}  // namespace opserve

// The RPCs of the Open Inference Protocol that run jobs.
#pragma once

#include "server/inference/catalog.h"
#include "server/rpc/method.h"
#include "server/service/service.h"

namespace opserve::oip {

Handler InferHandler(Service& service, const Catalog& catalog);
Handler StreamInferHandler(Service& service, const Catalog& catalog);

}  // namespace opserve::oip

// The Open Inference Protocol over HTTP, with Triton's binary extension.
#pragma once

#include "server/access/access.h"
#include "server/http/exchange.h"
#include "server/inference/catalog.h"
#include "server/rpc/health.h"
#include "server/service/service.h"

namespace opserve {

// All must outlive the server that has the front end.
HttpFrontEnd RestApi(Service& service, Health& health, const oip::Catalog& catalog,
                     const Access& access);

}  // namespace opserve

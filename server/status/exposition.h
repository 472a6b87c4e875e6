// The server's metrics in Prometheus's text format. docs/monitoring.md lists them.
#pragma once

#include <string>

namespace opserve {

class Access;
class Service;

// `service` is null while the server starts.
std::string MetricsText(const Service* service, const Access& access, bool ready);

}  // namespace opserve

// A request as OpenTelemetry's spans.
#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace opserve {

// What a W3C traceparent says. The ids are raw bytes.
struct TraceParent {
  std::string trace;
  std::string span;
  bool sampled = false;
};

// Nothing if it is malformed.
std::optional<TraceParent> ParseTraceparent(absl::string_view text);

struct TracedRequest {
  static constexpr std::array kPhases{"decode", "queue", "transfer", "compute"};

  TraceParent parent;  // Without ids, it starts a trace.
  std::string name;
  std::chrono::system_clock::time_point end;
  double seconds = 0;
  absl::Status status = {};
  std::vector<std::pair<const char*, std::string>> attributes = {};
  // Unless it has failed.
  int64_t batch_size = 0;
  std::array<double, kPhases.size()> phase_seconds = {};
};

// An ExportTraceServiceRequest. Each request is a span, with one below it for each phase.
std::string EncodeSpans(const std::vector<TracedRequest>& requests);

}  // namespace opserve

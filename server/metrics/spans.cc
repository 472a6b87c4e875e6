#include "server/metrics/spans.h"

#include <openssl/rand.h>

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "core/text.h"

namespace opserve {
namespace {

using Writer = protozero::pbf_writer;
using Time = std::chrono::system_clock::time_point;

constexpr size_t kTraceIdBytes = 16;
constexpr size_t kSpanIdBytes = 8;

// The numbers of OTLP's fields and values.
namespace otlp {
constexpr int kResourceSpans = 1, kResource = 1, kResourceAttributes = 1, kScopeSpans = 2;
constexpr int kScope = 1, kScopeName = 1, kSpans = 2;
constexpr int kTraceId = 1, kSpanId = 2, kParentSpanId = 4, kName = 5, kKind = 6, kStart = 7;
constexpr int kEnd = 8, kAttributes = 9, kStatus = 15, kStatusMessage = 2, kStatusCode = 3;
constexpr int kKey = 1, kValue = 2, kStringValue = 1, kIntValue = 3;
constexpr int kInternal = 1, kServer = 2, kError = 2;
}  // namespace otlp

std::string RandomId(size_t bytes) {
  std::string id(bytes, '\0');
  RAND_bytes(reinterpret_cast<unsigned char*>(id.data()), static_cast<int>(bytes));
  return id;
}

template <class Value>
void AddAttribute(Writer& parent, int field, const char* key, const Value& value) {
  Writer pair(parent, field);
  pair.add_string(otlp::kKey, key);
  Writer any(pair, otlp::kValue);
  if constexpr (std::is_integral_v<Value>) {
    any.add_int64(otlp::kIntValue, value);
  } else {
    any.add_string(otlp::kStringValue, AsUtf8(value));
  }
}

Time After(Time start, double seconds) {
  return start + std::chrono::duration_cast<Time::duration>(std::chrono::duration<double>(seconds));
}

// Gives the span's id.
std::string WriteSpan(Writer& span, const TraceParent& parent, const std::string& name, int kind,
                      Time start, Time end) {
  std::string id = RandomId(kSpanIdBytes);
  span.add_bytes(otlp::kTraceId, parent.trace);
  span.add_bytes(otlp::kSpanId, id);
  span.add_bytes(otlp::kParentSpanId, parent.span);
  span.add_string(otlp::kName, AsUtf8(name));
  span.add_enum(otlp::kKind, kind);
  span.add_fixed64(otlp::kStart, std::chrono::nanoseconds(start.time_since_epoch()).count());
  span.add_fixed64(otlp::kEnd, std::chrono::nanoseconds(end.time_since_epoch()).count());
  return id;
}

void AddRequestSpans(Writer& scope, const TracedRequest& request) {
  TraceParent parent = request.parent;
  if (parent.trace.empty()) parent.trace = RandomId(kTraceIdBytes);
  Time start = After(request.end, -request.seconds);
  {
    Writer span(scope, otlp::kSpans);
    parent.span = WriteSpan(span, parent, request.name, otlp::kServer, start, request.end);
    for (const auto& [key, value] : request.attributes) {
      if (!value.empty()) AddAttribute(span, otlp::kAttributes, key, value);
    }
    if (!request.status.ok()) {
      Writer status(span, otlp::kStatus);
      status.add_string(otlp::kStatusMessage, AsUtf8(request.status.message()));
      return status.add_enum(otlp::kStatusCode, otlp::kError);
    }
    AddAttribute(span, otlp::kAttributes, "opserve.batch_size", request.batch_size);
  }
  for (size_t i = 0; i < TracedRequest::kPhases.size(); ++i) {
    const Time end = std::min(After(start, request.phase_seconds[i]), request.end);
    Writer span(scope, otlp::kSpans);
    WriteSpan(span, parent, TracedRequest::kPhases[i], otlp::kInternal, start, end);
    start = end;
  }
}

}  // namespace

std::optional<TraceParent> ParseTraceparent(absl::string_view text) {
  const std::vector<absl::string_view> parts = absl::StrSplit(text, '-');
  const auto is_hex = [&](size_t index, size_t bytes) {
    return parts[index].size() == 2 * bytes &&
           std::ranges::all_of(parts[index], absl::ascii_isxdigit);
  };
  const auto is_id = [&](size_t index, size_t bytes) {
    return is_hex(index, bytes) && parts[index].find_first_not_of('0') != absl::string_view::npos;
  };
  // Later versions may add parts.
  if (parts.size() < 4 || (parts[0] == "00" && parts.size() > 4) || parts[0] == "ff" ||
      !is_hex(0, 1) || !is_id(1, kTraceIdBytes) || !is_id(2, kSpanIdBytes) || !is_hex(3, 1)) {
    return std::nullopt;
  }
  return TraceParent{absl::HexStringToBytes(parts[1]), absl::HexStringToBytes(parts[2]),
                     (absl::HexStringToBytes(parts[3])[0] & 1) != 0};
}

std::string EncodeSpans(const std::vector<TracedRequest>& requests) {
  std::string bytes;
  {
    Writer message(bytes);
    Writer all(message, otlp::kResourceSpans);
    {
      Writer resource(all, otlp::kResource);
      AddAttribute(resource, otlp::kResourceAttributes, "service.name", "opserve");
    }
    Writer scope(all, otlp::kScopeSpans);
    Writer(scope, otlp::kScope).add_string(otlp::kScopeName, "opserve");
    for (const TracedRequest& request : requests) AddRequestSpans(scope, request);
  }
  return bytes;
}

}  // namespace opserve

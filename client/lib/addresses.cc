#include "client/lib/addresses.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/printable.h"
#include "core/status_macros.h"

namespace opserve::client_internal {
namespace {

bool IsNumeric(const std::string& host) {
  in_addr number{};
  return host.starts_with('[') || inet_pton(AF_INET, host.c_str(), &number) == 1;
}

bool IsLoopback(const std::string& host) {
  return host == "localhost" || host == "[::1]" || (host.starts_with("127.") && IsNumeric(host));
}

// gRPC makes this check itself, but would see only the addresses that the name stands for.
bool BypassesProxy(absl::string_view host) {
  const char* list = std::getenv("no_grpc_proxy");      // NOLINT(concurrency-mt-unsafe)
  if (list == nullptr) list = std::getenv("no_proxy");  // NOLINT(concurrency-mt-unsafe)
  const std::vector<absl::string_view> endings =
      absl::StrSplit(absl::NullSafeStringView(list), absl::ByAnyChar(", "), absl::SkipEmpty());
  return std::ranges::any_of(endings, [&](absl::string_view ending) {
    return ending == "*" || absl::EndsWithIgnoreCase(host, ending);
  });
}

}  // namespace

absl::StatusOr<Address> Address::Parse(absl::string_view text) {
  Address address;
  absl::string_view rest = text;
  const bool is_unix =
      absl::ConsumePrefix(&rest, "unix:") || absl::ConsumePrefix(&rest, "unix-abstract:");
  if (is_unix && !rest.empty()) {
    address.endpoints_ = {{std::string(text), "localhost", /*local=*/true}};
    return address;
  }
  if (std::ranges::count(rest, ':') > 1 && absl::ConsumePrefix(&rest, "dns:")) {
    absl::ConsumePrefix(&rest, "///");
  }
  const size_t colon = rest.rfind(':');
  const std::string host(rest.substr(0, colon));
  int port = 0;
  if (colon == absl::string_view::npos || host.empty() ||
      host.find_first_of(host.starts_with('[') ? "/ " : "/ :") != std::string::npos ||
      !absl::SimpleAtoi(rest.substr(colon + 1), &port) || port < 1 || port > 65535) {
    return Invalid("the server's address is \"", Printable(text),
                   "\", but must be HOST:PORT or unix:PATH, or several with commas");
  }
  // The addresses of localhost are one server.
  if (!IsNumeric(host) && host != "localhost") address.name_ = host;
  address.port_ = absl::StrCat(port);
  address.endpoints_ = {
      {absl::StrCat(host, ":", port), "", IsLoopback(host), !BypassesProxy(host)}};
  return address;
}

absl::StatusOr<std::vector<Address>> Address::ParseAll(const std::string& text) {
  std::vector<Address> addresses;
  for (const absl::string_view one : absl::StrSplit(text, ',')) {
    ASSIGN_OR_RETURN(Address address, Parse(absl::StripAsciiWhitespace(one)));
    addresses.push_back(std::move(address));
  }
  return addresses;
}

void Address::Resolve() {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (!is_name() || getaddrinfo(name_.c_str(), nullptr, &hints, &found) != 0) return;
  std::vector<Endpoint> endpoints;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    char number[NI_MAXHOST];
    if (getnameinfo(entry->ai_addr, entry->ai_addrlen, number, sizeof(number), nullptr, 0,
                    NI_NUMERICHOST) != 0) {
      continue;
    }
    const std::string host = entry->ai_family == AF_INET6 ? absl::StrCat("[", number, "]") : number;
    endpoints.push_back(
        {absl::StrCat(host, ":", port_), name_, IsLoopback(host), !BypassesProxy(name_)});
  }
  freeaddrinfo(found);
  if (!endpoints.empty()) endpoints_ = std::move(endpoints);
}

}  // namespace opserve::client_internal

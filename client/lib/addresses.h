// From what a caller names to the places where servers listen.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace opserve::client_internal {

// Where one server listens.
struct Endpoint {
  std::string target;     // For gRPC.
  std::string host = {};  // What its certificate must name, if that is not in `target`.
  bool local = false;     // Over loopback or a Unix socket.
  bool use_proxy = false;

  bool operator==(const Endpoint&) const = default;
};

// HOST:PORT or unix:PATH. A DNS name stands for all of its addresses.
class Address {
 public:
  // Takes a list with commas.
  static absl::StatusOr<std::vector<Address>> ParseAll(const std::string& text);

  bool is_name() const { return !name_.empty(); }
  const std::vector<Endpoint>& endpoints() const { return endpoints_; }

  // Looks the name up, which can block. A failure leaves the endpoints as they were; until the
  // first success gRPC gets the name itself, for its proxy or for its error message.
  void Resolve();

 private:
  static absl::StatusOr<Address> Parse(absl::string_view text);

  std::string name_;
  std::string port_;
  std::vector<Endpoint> endpoints_;
};

}  // namespace opserve::client_internal

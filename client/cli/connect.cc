#include "client/cli/connect.h"

#include <cstdlib>

namespace opserve::cli {

std::vector<Parameter> ServerFlags() {
  return {{"server", "HOST:PORT or unix:PATH; several with commas", "ADDRESS", kDefaultAddress},
          {"timeout", "Of each call, retries included", "SECONDS",
           absl::StrCat(std::chrono::duration<double>(ClientOptions().timeout).count())},
          Switch("tls", "Use TLS with the system's roots; any --tls- flag implies TLS"),
          {"tls_ca", "Trust these authorities instead", "FILE"},
          {"tls_cert", "The client's certificate, for mutual TLS", "FILE"},
          {"tls_key", "Its private key, if that is not in the same file", "FILE"},
          {"tls_server_name", "The name in the server's certificate, if not its address", "NAME"},
          {"token_file", "Send the first token in this file; by default $OPSERVE_TOKEN", "FILE"},
          {"request_id", "Names the calls in the server's log", "TEXT"}};
}

absl::StatusOr<Client> Connect(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const double timeout, arguments.Number("timeout", 1e-6, kMaxSeconds));
  // An unset variable in a script must not turn TLS off.
  for (const char* name : {"tls_ca", "tls_cert", "tls_key", "tls_server_name", "token_file"}) {
    if (arguments.Has(name) && arguments.Text(name).empty()) {
      return Invalid("--", Dashed(name), " is empty");
    }
  }
  ClientOptions options{.timeout = FromSeconds(timeout),
                        .tls = arguments.Enabled("tls"),
                        .tls_ca = arguments.Text("tls_ca"),
                        .tls_cert = arguments.Text("tls_cert"),
                        .tls_key = arguments.Text("tls_key"),
                        .tls_server_name = arguments.Text("tls_server_name"),
                        .token_file = arguments.Text("token_file")};
  // Not a flag, since other users can see a command line.
  const char* const token = std::getenv("OPSERVE_TOKEN");  // NOLINT(concurrency-mt-unsafe)
  if (token != nullptr && options.token_file.empty()) options.token = token;
  if (arguments.Has("request_id")) options.metadata["x-request-id"] = arguments.Text("request_id");
  return Client::Connect(arguments.Text("server"), std::move(options));
}

}  // namespace opserve::cli

// Who may call: TLS, client certificates and tokens, from files that may change at any time.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "server/access/tokens.h"
#include "server/access/watched_files.h"
#include "server/rpc/authenticator.h"

namespace opserve {

class TlsCredentials;

struct Certificates {
  wire::TlsIdentity identity;
  std::string client_authorities;  // If there are any, every client needs a certificate.
};

// Paths, each set by the flag of its name. Empty: none.
struct AccessOptions {
  std::string tls_cert;
  std::string tls_key;  // Empty: it is in tls_cert.
  std::string tls_client_ca;
  std::string token_file;
  std::string control_token_file;
};

// Thread-safe. It must outlive the server.
class Access final : public Authenticator {
 public:
  static absl::StatusOr<std::unique_ptr<Access>> Start(const AccessOptions& options);

  std::shared_ptr<grpc::ServerCredentials> credentials() const override;

  // Checks the token of a call that has just arrived, and tells the call who makes it.
  absl::Status Identify(Call& call) const override;

  // The same for any protocol. `certificate` is the name in the client's. The grant names no caller
  // if there are neither tokens nor client certificates.
  absl::StatusOr<Tokens::Grant> Check(absl::string_view authorization,
                                      const std::string& certificate) const;

  // Null without TLS. It is another object after each change.
  std::shared_ptr<const Certificates> certificates() const;

  // Logs what strangers could do to a server on `address`, unless that is loopback.
  void WarnIfExposed(const std::string& address) const;

  // Of the certificate in use, if there is one.
  std::optional<std::chrono::system_clock::time_point> certificate_expiry() const;

 private:
  Access() = default;
  absl::Status WatchCertificates(const AccessOptions& options);
  absl::Status WatchTokens(const WatchedFiles::File& file, Tokens& known);
  void PollFiles(const std::stop_token& stop);

  std::shared_ptr<TlsCredentials> tls_;  // Null without TLS.
  mutable std::mutex mutex_;             // Guards certificates_.
  std::shared_ptr<const Certificates> certificates_;
  bool mutual_ = false;
  std::optional<Tokens> tokens_;
  std::optional<Tokens> control_tokens_;
  std::vector<WatchedFiles> watched_;
  std::jthread poller_;  // Last, since it uses the others.
};

}  // namespace opserve

#include "server/access/access.h"

#include <condition_variable>

#include "core/printable.h"
#include "core/status_macros.h"
#include "server/access/tls.h"
#include "server/log.h"
#include "server/rpc/address.h"
#include "server/rpc/call.h"

namespace opserve {
namespace {

constexpr std::chrono::milliseconds kPollInterval(500);

// Its first alternative name, or else its common name, or else its whole subject.
std::string CertificateName(const Call& call) {
  const std::shared_ptr<const grpc::AuthContext> context = call.auth_context();
  std::vector<grpc::string_ref> names = context->GetPeerIdentity();
  if (names.empty()) names = context->FindPropertyValues(GRPC_X509_SUBJECT_PROPERTY_NAME);
  return names.empty() ? "" : Printable({names.front().data(), names.front().size()});
}

}  // namespace

absl::StatusOr<std::unique_ptr<Access>> Access::Start(const AccessOptions& options) {
  std::unique_ptr<Access> self(new Access);
  if (!options.tls_cert.empty()) {
    RETURN_IF_ERROR(self->WatchCertificates(options));
  } else if (!options.tls_key.empty() || !options.tls_client_ca.empty()) {
    return Invalid("--tls_key and --tls_client_ca need --tls_cert");
  }
  if (!options.token_file.empty()) {
    RETURN_IF_ERROR(
        self->WatchTokens({"--token_file", options.token_file}, self->tokens_.emplace()));
  }
  if (!options.control_token_file.empty()) {
    RETURN_IF_ERROR(self->WatchTokens({"--control_token_file", options.control_token_file},
                                      self->control_tokens_.emplace()));
  }
  if (!self->watched_.empty()) {
    self->poller_ = std::jthread(
        [access = self.get()](const std::stop_token& stop) { access->PollFiles(stop); });
  }
  return self;
}

absl::Status Access::WatchCertificates(const AccessOptions& options) {
  tls_ = std::make_shared<TlsCredentials>();
  mutual_ = !options.tls_client_ca.empty();
  const size_t key = options.tls_key.empty() ? 0 : 1;
  std::vector<WatchedFiles::File> paths{{"--tls_cert", options.tls_cert}};
  if (key != 0) paths.push_back({"--tls_key", options.tls_key});
  if (mutual_) paths.push_back({"--tls_client_ca", options.tls_client_ca});

  const auto apply = [this, key](const std::vector<wire::SecretFile>& files) -> absl::Status {
    ASSIGN_OR_RETURN(wire::TlsIdentity identity, wire::ParseIdentity(files.front(), files[key]));
    std::string authorities;
    if (mutual_) {
      ASSIGN_OR_RETURN(authorities, wire::ParseAuthorities(files.back()));
    }
    if (identity.expiry < std::chrono::system_clock::now()) {
      Log(LogLevel::kWarning, files.front().name, " has expired, so clients will refuse it");
    }
    tls_->Replace(identity, authorities);
    const std::lock_guard lock(mutex_);
    certificates_ = std::make_shared<const Certificates>(
        Certificates{std::move(identity), std::move(authorities)});
    return absl::OkStatus();
  };
  return watched_.emplace_back(std::move(paths), apply).Load();
}

absl::Status Access::WatchTokens(const WatchedFiles::File& file, Tokens& known) {
  auto apply = [&known, starting = true](const std::vector<wire::SecretFile>& files) mutable {
    ASSIGN_OR_RETURN(const std::vector<wire::Token> tokens, wire::ParseTokens(files.front()));
    // Later, it is how the last token is withdrawn.
    if (std::exchange(starting, false) && tokens.empty()) {
      return Invalid(files.front().name, " holds no token");
    }
    if (tokens.empty()) Log(LogLevel::kWarning, files.front().name, " now lets nobody in");
    known.Replace(tokens);
    return absl::OkStatus();
  };
  return watched_.emplace_back(std::vector<WatchedFiles::File>{file}, apply).Load();
}

void Access::PollFiles(const std::stop_token& stop) {
  std::mutex mutex;  // Only for the wait.
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  while (!stopped.wait_for(lock, stop, kPollInterval, [&] { return stop.stop_requested(); })) {
    for (WatchedFiles& files : watched_) files.Poll();
  }
}

std::shared_ptr<grpc::ServerCredentials> Access::credentials() const {
  return tls_ ? tls_ : grpc::InsecureServerCredentials();
}

absl::Status Access::Identify(Call& call) const {
  const std::string certificate = mutual_ && !tokens_ ? CertificateName(call) : "";
  ASSIGN_OR_RETURN(Tokens::Grant grant, Check(call.metadata(wire::kAuthorizationKey), certificate));
  if (grant.may_control) call.AllowControl();
  if (!grant.caller.empty()) call.SetIdentity(std::move(grant.caller), std::move(grant.withdrawn));
  return absl::OkStatus();
}

absl::StatusOr<Tokens::Grant> Access::Check(absl::string_view authorization,
                                            const std::string& certificate) const {
  if (control_tokens_) {
    if (const auto grant = control_tokens_->Check(authorization); grant.ok()) {
      return Tokens::Grant{"control " + grant->caller, grant->withdrawn, /*may_control=*/true};
    }
  }
  Tokens::Grant grant{mutual_ ? "certificate " + certificate : "", nullptr};
  if (tokens_) {
    ASSIGN_OR_RETURN(grant, tokens_->Check(authorization));
  }
  grant.may_control = !control_tokens_;
  return grant;
}

std::shared_ptr<const Certificates> Access::certificates() const {
  const std::lock_guard lock(mutex_);
  return certificates_;
}

void Access::WarnIfExposed(const std::string& address) const {
  if (IsLocalAddress(address) || mutual_ || (tls_ && tokens_)) return;
  Log(LogLevel::kWarning, "listening beyond loopback, on ", address, ", ",
      tokens_ ? "without TLS, so tokens cross the network in the clear; set --tls_cert"
      : tls_  ? "where anyone may call; set --token_file or --tls_client_ca"
              : "with neither TLS nor tokens, so anyone may call; set --tls_cert and --token_file");
}

std::optional<std::chrono::system_clock::time_point> Access::certificate_expiry() const {
  return tls_ ? std::optional(tls_->expiry()) : std::nullopt;
}

}  // namespace opserve

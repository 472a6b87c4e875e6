#include "client/lib/credentials.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "wire/credentials.h"

namespace opserve::client_internal {
namespace {

constexpr std::chrono::milliseconds kTokenLifetime(500);

// A pipe cannot be read twice.
bool CanReadAgain(const std::string& path) {
  std::error_code error;
  return path.empty() || std::filesystem::is_regular_file(path, error);
}

}  // namespace

absl::Status CheckMetadata(const std::map<std::string, std::string>& metadata) {
  const auto in_key = [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
  };
  const auto in_value = [](char c) { return absl::ascii_isprint(c); };
  for (const auto& [key, value] : metadata) {
    if (key.empty() || !std::ranges::all_of(key, in_key) || !std::ranges::all_of(value, in_value)) {
      return Invalid("the metadata \"", Printable(key), "\" is not plain ASCII");
    }
  }
  return absl::OkStatus();
}

bool Credentials::tls() const {
  return options_.tls || !options_.tls_ca.empty() || !options_.tls_cert.empty() ||
         !options_.tls_server_name.empty();
}

absl::Status Credentials::Load() {
  if (options_.tls_cert.empty() && !options_.tls_key.empty()) {
    return Invalid("tls_key needs tls_cert");
  }
  if (!options_.token.empty() && !options_.token_file.empty()) {
    return Invalid("give token or token_file, not both");
  }
  RETURN_IF_ERROR(CheckMetadata(options_.metadata));
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(LoadTls());
  return LoadToken();
}

absl::Status Credentials::LoadTls() {
  grpc::SslCredentialsOptions pem;
  if (!options_.tls_ca.empty()) {
    ASSIGN_OR_RETURN(const auto file, wire::ReadSecretFile("tls_ca", options_.tls_ca));
    ASSIGN_OR_RETURN(pem.pem_root_certs, wire::ParseAuthorities(file));
  }
  if (!options_.tls_cert.empty()) {
    ASSIGN_OR_RETURN(const auto chain, wire::ReadSecretFile("tls_cert", options_.tls_cert));
    ASSIGN_OR_RETURN(const auto key, options_.tls_key.empty()
                                         ? chain
                                         : wire::ReadSecretFile("tls_key", options_.tls_key));
    ASSIGN_OR_RETURN(wire::TlsIdentity identity, wire::ParseIdentity(chain, key));
    pem.pem_cert_chain = std::move(identity.chain);
    pem.pem_private_key = std::move(identity.key);
  }
  channel_ = tls() ? grpc::SslCredentials(pem) : grpc::InsecureChannelCredentials();
  return absl::OkStatus();
}

absl::Status Credentials::LoadToken() {
  token_read_ = std::chrono::steady_clock::now();
  std::string token(absl::StripAsciiWhitespace(options_.token));
  if (!options_.token_file.empty()) {
    ASSIGN_OR_RETURN(const auto file, wire::ReadSecretFile("token_file", options_.token_file));
    ASSIGN_OR_RETURN(const std::vector<wire::Token> tokens, wire::ParseTokens(file));
    if (tokens.empty()) return Invalid(file.name, " holds no token");
    token = tokens.front().text;
  } else if (options_.token.empty()) {
    return absl::OkStatus();
  }
  if (!wire::IsToken(token)) return Invalid("a token is one word of visible ASCII");
  authorization_ = "Bearer " + token;
  return absl::OkStatus();
}

std::shared_ptr<grpc::ChannelCredentials> Credentials::ForNewConnection() {
  const std::lock_guard lock(mutex_);
  if (CanReadAgain(options_.tls_ca) && CanReadAgain(options_.tls_cert) &&
      CanReadAgain(options_.tls_key)) {
    LoadTls().IgnoreError();
  }
  return channel_;
}

void Credentials::Sign(grpc::ClientContext& context) {
  if (options_.token.empty() && options_.token_file.empty()) return;
  const std::lock_guard lock(mutex_);
  if (std::chrono::steady_clock::now() - token_read_ > kTokenLifetime &&
      CanReadAgain(options_.token_file)) {
    LoadToken().IgnoreError();
  }
  context.AddMetadata(wire::kAuthorizationKey, authorization_);
}

}  // namespace opserve::client_internal

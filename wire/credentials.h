// Certificates, keys and tokens, from files as people save them. No error quotes their contents.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace opserve::wire {

inline constexpr char kAuthorizationKey[] = "authorization";
inline constexpr char kRequestIdKey[] = "x-request-id";
inline constexpr char kTraceparentKey[] = "traceparent";

struct SecretFile {
  std::string name;      // For messages: the option and its path.
  std::string contents;  // As they are on disk.

  bool operator==(const SecretFile&) const = default;
};

absl::StatusOr<SecretFile> ReadSecretFile(absl::string_view option, const std::string& path);

struct TlsIdentity {
  std::string chain;  // PEM, with the key's certificate first.
  std::string key;    // PEM.
  std::chrono::system_clock::time_point expiry;
};

// Each file is PEM or DER, and they may be the same one. Fails unless TLS can use the pair.
absl::StatusOr<TlsIdentity> ParseIdentity(const SecretFile& certificates, const SecretFile& key);

// One certificate or more, as PEM.
absl::StatusOr<std::string> ParseAuthorities(const SecretFile& file);

struct Token {
  std::string text;
  int line;
};

// Whether `text` is one word of visible ASCII.
bool IsToken(absl::string_view text);

// One on each line. Blank lines and comments, from a # that starts a word, are skipped.
absl::StatusOr<std::vector<Token>> ParseTokens(const SecretFile& file);

}  // namespace opserve::wire

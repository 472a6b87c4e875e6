#include "server/access/tokens.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace opserve {
namespace {

std::array<unsigned char, SHA256_DIGEST_LENGTH> DigestOf(absl::string_view token) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

}  // namespace

std::shared_ptr<const std::vector<Tokens::Entry>> Tokens::entries() const {
  const std::lock_guard lock(mutex_);
  return entries_;
}

void Tokens::Replace(const std::vector<wire::Token>& tokens) {
  const auto old = entries();
  const auto fresh = std::make_shared<std::vector<Entry>>();
  for (const wire::Token& token : tokens) {
    const auto digest = DigestOf(token.text);
    if (std::ranges::count(*fresh, digest, &Entry::digest) > 0) continue;
    const auto kept = std::ranges::find(*old, digest, &Entry::digest);
    fresh->push_back(
        {digest,
         {absl::StrCat("token ", token.line),
          kept != old->end() ? kept->grant.withdrawn : std::make_shared<std::atomic<bool>>()}});
  }
  {
    const std::lock_guard lock(mutex_);
    entries_ = fresh;
  }
  for (const Entry& entry : *old) {
    *entry.grant.withdrawn = std::ranges::count(*fresh, entry.digest, &Entry::digest) == 0;
  }
}

absl::StatusOr<Tokens::Grant> Tokens::Check(absl::string_view authorization) const {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(authorization, kScheme)) {
    return absl::UnauthenticatedError(
        "the server needs a token, in the metadata `authorization: Bearer TOKEN`");
  }
  const auto digest = DigestOf(absl::StripAsciiWhitespace(authorization.substr(kScheme.size())));
  const auto known = entries();
  size_t place = 0;  // Counted from 1. No two digests are equal.
  for (size_t i = 0; i < known->size(); ++i) {
    const bool same = CRYPTO_memcmp((*known)[i].digest.data(), digest.data(), digest.size()) == 0;
    place += static_cast<size_t>(same) * (i + 1);
  }
  if (place == 0) return absl::UnauthenticatedError("the server does not accept this token");
  return (*known)[place - 1].grant;
}

}  // namespace opserve

#include "wire/credentials.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "core/text.h"

namespace opserve::wire {
namespace {

constexpr size_t kMaxFileBytes = 4 << 20;

struct Free {
  void operator()(BIO* bio) const { BIO_free(bio); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
  void operator()(FILE* file) const { std::fclose(file); }
};
template <class T>
using Owned = std::unique_ptr<T, Free>;

// OpenSSL queues errors on the thread, where a later TLS call would take them for its own.
struct ErrorScope {
  ~ErrorScope() { ERR_clear_error(); }
};

// The text of a file that holds PEM. DER is not text, and OpenSSL skips whatever surrounds PEM, so
// any other file is left to OpenSSL as it is.
std::string PemOrBytes(const SecretFile& file) {
  return DecodeText(file.name, file.contents).value_or(file.contents);
}

bool IsPem(absl::string_view contents) { return absl::StrContains(contents, "-----BEGIN"); }

// PEM is often indented, from a copy out of YAML, or joined without a line break.
Owned<BIO> Open(absl::string_view contents) {
  Owned<BIO> bio(BIO_new(BIO_s_mem()));
  BIO_set_mem_eof_return(bio.get(), 0);
  const auto write = [&](absl::string_view text) {
    BIO_write(bio.get(), text.data(), static_cast<int>(text.size()));
  };
  if (!IsPem(contents)) {
    write(contents);
    return bio;
  }
  for (absl::string_view line : absl::StrSplit(contents, absl::ByAnyChar("\r\n"))) {
    line = absl::StripAsciiWhitespace(line);
    if (const size_t start = line.find("-----BEGIN", 1); start != absl::string_view::npos) {
      write(absl::StrCat(line.substr(0, start), "\n"));
      line.remove_prefix(start);
    }
    if (!line.empty()) write(absl::StrCat(line, "\n"));
  }
  return bio;
}

std::string TextOf(const Owned<BIO>& bio) {
  char* data = nullptr;
  const auto size = BIO_get_mem_data(bio.get(), &data);
  return {data, static_cast<size_t>(size)};
}

// Without this, OpenSSL would ask the terminal.
int NoPassword(char*, int, int, void*) { return -1; }

absl::StatusOr<std::vector<Owned<X509>>> ReadCertificates(const SecretFile& file) {
  const std::string contents = PemOrBytes(file);
  const Owned<BIO> bio = Open(contents);
  const bool pem = IsPem(contents);
  std::vector<Owned<X509>> certificates;
  while (X509* const next = pem ? PEM_read_bio_X509_AUX(bio.get(), nullptr, NoPassword, nullptr)
                                : d2i_X509_bio(bio.get(), nullptr)) {
    certificates.emplace_back(next);
  }
  if (pem && ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return Invalid(file.name, " has a damaged certificate");
  }
  if (certificates.empty()) return Invalid(file.name, " holds no certificate in PEM or DER form");
  return certificates;
}

absl::StatusOr<Owned<EVP_PKEY>> ReadKey(const SecretFile& file) {
  const std::string contents = PemOrBytes(file);
  const Owned<BIO> bio = Open(contents);
  Owned<EVP_PKEY> key(IsPem(contents)
                          ? PEM_read_bio_PrivateKey(bio.get(), nullptr, NoPassword, nullptr)
                          : d2i_PrivateKey_bio(bio.get(), nullptr));
  if (key) return key;
  if (absl::StrContains(contents, "ENCRYPTED")) {
    return Invalid(file.name, " is encrypted; `openssl pkey` writes a copy with no password");
  }
  return Invalid(file.name, " holds no private key in PEM or DER form");
}

std::string ToPem(const std::vector<Owned<X509>>& certificates) {
  const Owned<BIO> bio(BIO_new(BIO_s_mem()));
  for (const Owned<X509>& one : certificates) PEM_write_bio_X509(bio.get(), one.get());
  return TextOf(bio);
}

}  // namespace

absl::StatusOr<SecretFile> ReadSecretFile(absl::string_view option, const std::string& path) {
  if (absl::StrContains(path, "-----BEGIN")) return Invalid(option, " takes a path, not PEM text");
  const std::string name = absl::StrCat(option, " ", Printable(path));
  const Owned<FILE> file(std::fopen(path.c_str(), "rbe"));
  std::string contents;
  while (file && !std::feof(file.get()) && !std::ferror(file.get())) {
    if (contents.size() > kMaxFileBytes) return Invalid(name, " is over 4 MiB");
    char block[4096];
    contents.append(block, std::fread(block, 1, sizeof(block), file.get()));
  }
  if (!file || std::ferror(file.get())) {
    return Invalid("cannot read ", name, ": ", std::generic_category().message(errno));
  }
  return SecretFile{name, std::move(contents)};
}

absl::StatusOr<TlsIdentity> ParseIdentity(const SecretFile& certificates, const SecretFile& key) {
  const ErrorScope errors;
  ASSIGN_OR_RETURN(std::vector<Owned<X509>> chain, ReadCertificates(certificates));
  ASSIGN_OR_RETURN(const Owned<EVP_PKEY> secret, ReadKey(key));
  const auto own = std::ranges::find_if(chain, [&](const Owned<X509>& certificate) {
    return X509_check_private_key(certificate.get(), secret.get()) == 1;
  });
  if (own == chain.end()) return Invalid(key.name, " is not the key of ", certificates.name);
  std::rotate(chain.begin(), own, own + 1);

  const Owned<SSL_CTX> trial(SSL_CTX_new(TLS_method()));
  if (!trial || SSL_CTX_use_certificate(trial.get(), chain.front().get()) != 1) {
    return Invalid("OpenSSL refuses ", certificates.name, ": ",
                   absl::NullSafeStringView(ERR_reason_error_string(ERR_peek_last_error())));
  }
  std::tm end{};
  ASN1_TIME_to_tm(X509_get0_notAfter(chain.front().get()), &end);
  // A certificate that never expires ends in 9999, which the clock cannot hold.
  end.tm_year = std::min(end.tm_year, 2200 - 1900);
  const Owned<BIO> pem(BIO_new(BIO_s_mem()));
  PEM_write_bio_PrivateKey(pem.get(), secret.get(), nullptr, nullptr, 0, nullptr, nullptr);
  return TlsIdentity{ToPem(chain), TextOf(pem),
                     std::chrono::system_clock::from_time_t(timegm(&end))};
}

absl::StatusOr<std::string> ParseAuthorities(const SecretFile& file) {
  const ErrorScope errors;
  ASSIGN_OR_RETURN(const std::vector<Owned<X509>> certificates, ReadCertificates(file));
  return ToPem(certificates);
}

bool IsToken(absl::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return absl::ascii_isgraph(c); });
}

absl::StatusOr<std::vector<Token>> ParseTokens(const SecretFile& file) {
  ASSIGN_OR_RETURN(const std::string text, DecodeText(file.name, file.contents));
  if (IsPem(text)) return Invalid(file.name, " holds a certificate or a key, not tokens");
  std::vector<Token> tokens;
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    const auto is_comment = [](absl::string_view word) { return word.front() == '#'; };
    words.erase(std::ranges::find_if(words, is_comment), words.end());
    if (words.empty()) continue;
    if (words.size() > 1 || !IsToken(words.front())) {
      return Invalid(file.name, ", line ", number, ": a token is one word of visible ASCII");
    }
    tokens.push_back({std::string(words.front()), number});
  }
  return tokens;
}

}  // namespace opserve::wire

#include "wire/tensor_id.h"

#include <openssl/evp.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <memory>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace opserve::wire {
namespace {

// Scales are written by their bits, since languages differ in how they print a float.
std::string Describe(const TensorSpec& spec) {
  const Quantization& q = spec.quantization;
  const auto bits = [](std::string* out, float scale) {
    absl::StrAppend(out, absl::Hex(std::bit_cast<uint32_t>(scale), absl::kZeroPad8));
  };
  return absl::StrCat("opserve.tensor.v1;", Name(spec.dtype), ";", absl::StrJoin(spec.shape, ","),
                      ";", absl::StrJoin(q.scale, ",", bits), ";", absl::StrJoin(q.zero_point, ","),
                      ";", q.axis ? absl::StrCat(*q.axis) : "", "\n");
}

}  // namespace

std::string TensorId(const TensorSpec& spec, const Payload& bytes) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const std::string line = Describe(spec);
  bool ok = hash != nullptr && EVP_DigestInit_ex(hash.get(), EVP_sha256(), nullptr) == 1 &&
            EVP_DigestUpdate(hash.get(), line.data(), line.size()) == 1;
  for (const Bytes& piece : bytes.pieces()) {
    ok = ok && EVP_DigestUpdate(hash.get(), piece.data(), piece.size()) == 1;
  }
  std::array<unsigned char, 32> digest{};
  // It fails only when a small allocation does, and a wrong id would give a caller wrong weights.
  if (!ok || EVP_DigestFinal_ex(hash.get(), digest.data(), nullptr) != 1) std::abort();
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace opserve::wire

// Attributes, scales and numbers as text. What is accepted prints as text that means the same.

#include "absl/strings/str_split.h"
#include "opserve/attributes.h"
#include "tests/fuzz/check.h"

namespace opserve::fuzz {
namespace {

void CheckAttribute(const OperatorInfo& info, absl::string_view name, absl::string_view text) {
  Operation operation = info.defaults;
  if (!SetAttribute(operation, name, text).ok()) return;
  Operation again = info.defaults;
  for (const AttributeInfo& attribute : AttributesOf(operation)) {
    Require(!attribute.value || SetAttribute(again, attribute.name, *attribute.value).ok(),
            "an attribute's own text is accepted");
  }
  Require(ToString(again) == ToString(operation), "attributes survive a round trip");
}

void CheckScalar(absl::string_view text) {
  const absl::StatusOr<Scalar> value = ParseScalar(text);
  if (!value.ok()) return;
  Require(ParseScalar(ToString(*value)).ok(), "a number's own text is accepted");
  for (size_t i = 0; i < NamesOf(DType{}).size(); ++i) {
    const auto type = static_cast<DType>(i);
    const absl::StatusOr<uint64_t> bits = EncodeScalar(*value, type);
    Require(!bits.ok() || EncodeScalar(DecodeScalar(*bits, type), type) == bits,
            "a stored number is stored the same again");
  }
}

}  // namespace

// The input is NAME=TEXT.
void TestOne(std::span<const uint8_t> input) {
  const std::pair<absl::string_view, absl::string_view> setting =
      absl::StrSplit(TextOf(input), absl::MaxSplits('=', 1));
  const auto& [name, text] = setting;
  for (const OperatorInfo& info : Operators()) CheckAttribute(info, name, text);
  CheckScalar(text);
  ParseDType(text).IgnoreError();
  TensorSpec spec{DType::kS8, {2, 3}, {{1}}};
  if (SetQuantization(spec.quantization, name, text).ok()) CheckSpec("x", spec).IgnoreError();
}

}  // namespace opserve::fuzz

#include "client/cli/operand.h"

#include <algorithm>
#include <cstring>
#include <random>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/status_macros.h"
#include "opserve/attributes.h"
#include "opserve/errors.h"

namespace opserve::cli {
namespace {

absl::StatusOr<TensorSpec> ParseRandomSpec(const std::string& source) {
  const std::vector<absl::string_view> parts = absl::StrSplit(source, ':');
  const absl::Status malformed = Invalid("write it like random:f32:1,32,112,112");
  if (parts.size() != 3) return malformed;
  TensorSpec spec;
  ASSIGN_OR_RETURN(spec.dtype, ParseDType(parts[1]));
  for (const absl::string_view length : absl::StrSplit(parts[2], ',', absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(length, &spec.shape.emplace_back())) return malformed;
  }
  return CheckSpec("the tensor", std::move(spec));
}

// A name may itself hold a slash or a sign, so the longest known one is tried first.
Binding Split(const std::string& word, const std::vector<std::string>& names) {
  size_t longest = 0;
  for (const std::string& name : names) {
    if (absl::StartsWith(word, name + "=")) longest = std::max(longest, name.size());
  }
  if (longest > 0) return {word.substr(0, longest), word.substr(longest + 1)};
  const size_t equals = word.find('=');
  if (equals == std::string::npos || word.find('/') < equals) return {"", word};
  return {word.substr(0, equals), word.substr(equals + 1)};
}

}  // namespace

absl::StatusOr<TensorFile> RandomTensor(const TensorSpec& spec) {
  ASSIGN_OR_RETURN(WritableBytes bytes, WritableBytes::Allocate(spec.bytes()));
  std::mt19937_64 engine;
  std::uniform_real_distribution<double> real(-1, 1);
  const int size = SizeOf(spec.dtype);
  for (int64_t offset = 0, end = spec.bytes(); offset < end; offset += size) {
    uint64_t bits = IsFloat(spec.dtype) ? *EncodeScalar(real(engine), spec.dtype) : engine();
    if (spec.dtype == DType::kBool) bits &= 1;
    std::memcpy(bytes.data() + offset, &bits, size);
  }
  return TensorFile{{spec, std::move(bytes).Finish()}};
}

absl::StatusOr<TensorFile> ReadOperand(const std::string& source) {
  if (source == "-") return ReadTensorFile("/dev/stdin");
  if (!absl::StartsWith(source, "random:")) return ReadTensorFile(source);
  const absl::StatusOr<TensorSpec> spec = ParseRandomSpec(source);
  RETURN_IF_ERROR(WithContext(source, spec.status()));
  return RandomTensor(*spec);
}

std::vector<Parameter> QuantizationFlags(const std::string& name) {
  return {{name + "_scale", "Scale of quantized " + name, "float,..."},
          {name + "_zero_point", "Zero point of quantized " + name, "int,..."},
          {name + "_axis", "Axis along which there are several scales", "int"}};
}

absl::StatusOr<TensorFile> ReadQuantizedOperand(const std::string& source,
                                                const Arguments& arguments,
                                                const std::string& name) {
  ASSIGN_OR_RETURN(TensorFile operand, ReadOperand(source));
  TensorSpec& spec = operand.tensor.spec;
  for (const Parameter& flag : QuantizationFlags(name)) {
    if (!arguments.Has(flag.name)) continue;
    RETURN_IF_ERROR(SetQuantization(spec.quantization, flag.name, arguments.Text(flag.name)));
  }
  ASSIGN_OR_RETURN(spec, CheckSpec(name, spec));
  return operand;
}

absl::StatusOr<std::vector<Binding>> Bind(const std::vector<std::string>& words,
                                          const std::vector<std::string>& names,
                                          absl::string_view what) {
  std::vector<Binding> bindings;
  std::set<std::string> claimed;
  for (const std::string& word : words) {
    const std::string& name = bindings.emplace_back(Split(word, names)).name;
    if (!name.empty() && !claimed.insert(name).second) {
      return Invalid("the ", what, " \"", name, "\" is given twice");
    }
  }
  for (Binding& binding : bindings) {
    if (!binding.name.empty()) continue;
    const auto free = std::ranges::find_if(
        names, [&](const std::string& name) { return !claimed.contains(name); });
    if (free == names.end()) {
      return Invalid("there is no ", what, " left for ", binding.path, "; the ", what, "s are ",
                     absl::StrJoin(names, ", "));
    }
    claimed.insert(binding.name = *free);
  }
  return bindings;
}

}  // namespace opserve::cli

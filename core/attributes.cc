#include "opserve/attributes.h"

#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/attribute_table.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

// Text<T> says how an attribute of type T is written and read.
template <class T>
struct Text;

template <>
struct Text<bool> {
  static std::string Syntax() { return "bool"; }
  static std::string Format(bool value) { return value ? "true" : "false"; }
  static bool Parse(absl::string_view text, bool& value) { return absl::SimpleAtob(text, &value); }
};

template <>
struct Text<int64_t> {
  static std::string Syntax() { return "int"; }
  static std::string Format(int64_t value) { return absl::StrCat(value); }
  static bool Parse(absl::string_view text, int64_t& value) {
    return absl::SimpleAtoi(text, &value);
  }
};

template <>
struct Text<float> {
  static std::string Syntax() { return "float"; }
  static std::string Format(float value) {
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
  }
  static bool Parse(absl::string_view text, float& value) { return absl::SimpleAtof(text, &value); }
};

template <>
struct Text<Scalar> {
  static std::string Syntax() { return "number"; }
  static std::string Format(const Scalar& value) { return ToString(value); }
  static bool Parse(absl::string_view text, Scalar& value) {
    const absl::StatusOr<Scalar> parsed = ParseScalar(text);
    if (parsed.ok()) value = *parsed;
    return parsed.ok();
  }
};

template <NamedEnum E>
struct Text<E> {
  static std::string Syntax() { return absl::StrJoin(NamesOf(E{}), "|"); }
  static std::string Format(E value) { return std::string(Name(value)); }
  static bool Parse(absl::string_view text, E& value) {
    for (size_t i = 0; i < NamesOf(E{}).size(); ++i) {
      value = static_cast<E>(i);
      if (absl::EqualsIgnoreCase(text, Name(value))) return true;
    }
    return false;
  }
};

template <class T>
struct Text<std::vector<T>> {
  static std::string Syntax() { return Text<T>::Syntax() + ",..."; }
  static std::string Format(const std::vector<T>& values) {
    return absl::StrJoin(values, ",",
                         [](std::string* out, T value) { *out += Text<T>::Format(value); });
  }
  static bool Parse(absl::string_view text, std::vector<T>& values) {
    if (text.empty()) return true;
    for (const absl::string_view item : absl::StrSplit(text, ',')) {
      if (!Text<T>::Parse(item, values.emplace_back())) return false;
    }
    return true;
  }
};

template <class T>
struct Text<std::optional<T>> {
  static std::string Syntax() { return Text<T>::Syntax(); }
  static std::optional<std::string> Format(const std::optional<T>& value) {
    return value ? std::optional(Text<T>::Format(*value)) : std::nullopt;
  }
  static bool Parse(absl::string_view text, std::optional<T>& value) {
    return Text<T>::Parse(text, value.emplace());
  }
};

template <class T>
absl::Status Assign(absl::string_view name, absl::string_view text, T& field) {
  T parsed{};
  if (!Text<T>::Parse(absl::StripAsciiWhitespace(text), parsed)) {
    return Invalid(name, " is \"", Printable(text), "\", but must be ", Text<T>::Syntax());
  }
  field = std::move(parsed);
  return absl::OkStatus();
}

std::vector<std::optional<std::string>> ValuesOf(const Operation& operation) {
  std::vector<std::optional<std::string>> values;
  ForEachAttribute(operation, [&]<class T>(const char*, const T& field, const char*) {
    values.emplace_back(Text<T>::Format(field));
  });
  return values;
}

}  // namespace

std::vector<AttributeInfo> AttributesOf(const Operation& operation) {
  std::vector<AttributeInfo> attributes;
  ForEachAttribute(operation, [&]<class T>(const char* name, const T& field, const char* help) {
    attributes.push_back({name, help, Text<T>::Syntax(), Text<T>::Format(field)});
  });
  return attributes;
}

absl::Status SetAttribute(Operation& operation, absl::string_view name, absl::string_view text) {
  std::optional<absl::Status> result;
  std::vector<absl::string_view> known;
  ForEachAttribute(operation, [&](const char* candidate, auto& field, const char*) {
    known.emplace_back(candidate);
    if (name == candidate) result = Assign(name, text, field);
  });
  if (!result) {
    result = Invalid("there is no attribute \"", Printable(name), "\"; there are ",
                     absl::StrJoin(known, ", "));
  }
  return WithContext(InfoOf(operation).name, *result);
}

absl::Status SetQuantization(Quantization& quantization, absl::string_view name,
                             absl::string_view text) {
  if (absl::EndsWith(name, "_scale")) return Assign(name, text, quantization.scale);
  if (absl::EndsWith(name, "_zero_point")) return Assign(name, text, quantization.zero_point);
  if (absl::EndsWith(name, "_axis")) return Assign(name, text, quantization.axis);
  return Invalid("\"", Printable(name), "\" must end in _scale, _zero_point or _axis");
}

absl::StatusOr<DType> ParseDType(absl::string_view text) {
  DType type{};
  RETURN_IF_ERROR(Assign("the type", text, type));
  return type;
}

std::string ToString(const Operation& operation) {
  const OperatorInfo& info = InfoOf(operation);
  const std::vector<std::optional<std::string>> defaults = ValuesOf(info.defaults);
  std::string text = absl::StrCat(info.name, "(");
  size_t index = 0;
  ForEachAttribute(operation, [&]<class T>(const char* name, const T& field, const char*) {
    const std::optional<std::string> value = Text<T>::Format(field);
    if (value == defaults[index++] || !value) return;
    absl::StrAppend(&text, text.back() == '(' ? "" : " ", name, "=", *value);
  });
  return text + ")";
}

}  // namespace opserve

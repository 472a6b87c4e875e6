#include "formats/npy_header.h"

#include <array>
#include <cstring>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "formats/file_kind.h"

namespace opserve {
namespace {

// NumPy's code for each DType. It has none for bf16, which ml_dtypes saves as two opaque bytes.
constexpr std::array<absl::string_view, NamesOf(DType{}).size()> kTypeCodes{
    "b1", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "V2", "f4", "f8"};

absl::Status Unsupported(absl::string_view what) {
  return Invalid("the array holds ", what, "; a tensor holds bools, integers or floats of up to ",
                 "64 bits");
}

absl::StatusOr<DType> ParseTypeCode(absl::string_view code) {
  for (size_t i = 0; i < kTypeCodes.size(); ++i) {
    if (code == kTypeCodes[i]) return static_cast<DType>(i);
  }
  switch (code.empty() ? '?' : code.front()) {
    case 'O':
      return Unsupported("Python objects");
    case 'c':
      return Unsupported("complex numbers");
    case 'S':
    case 'U':
      return Unsupported("strings");
    case 'M':
    case 'm':
      return Unsupported("dates or durations");
    default:
      return Unsupported(absl::StrCat("elements of type ", Printable(code)));
  }
}

// Reads {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }, with the keys in any order.
class DictionaryParser {
 public:
  explicit DictionaryParser(absl::string_view text) : rest_(text) {}

  absl::StatusOr<NpyHeader> Parse() {
    if (!Take("{")) return Damaged();
    while (!Take("}")) {
      RETURN_IF_ERROR(ParseEntry());
      Take(",");
    }
    if (!has_type_ || !has_order_ || !has_shape_) {
      return Invalid("the .npy header lacks descr, fortran_order or shape");
    }
    return header_;
  }

 private:
  absl::Status ParseEntry() {
    const std::optional<absl::string_view> key = TakeString();
    if (!key || !Take(":")) return Damaged();
    if (*key == "descr") return ParseType();
    if (*key == "fortran_order") return ParseOrder();
    if (*key == "shape") return ParseShape();
    return Invalid("the .npy header has the unknown key \"", Printable(*key), "\"");
  }

  absl::Status ParseType() {
    if (Take("[")) return Unsupported("structured records");
    std::optional<absl::string_view> code = TakeString();
    if (!code) return Damaged();
    header_.big_endian = code->find('>') == 0;
    if (code->find_first_of("<>|=") == 0) code->remove_prefix(1);
    ASSIGN_OR_RETURN(header_.spec.dtype, ParseTypeCode(*code));
    has_type_ = true;
    return absl::OkStatus();
  }

  absl::Status ParseOrder() {
    header_.fortran_order = Take("True");
    has_order_ = header_.fortran_order || Take("False");
    return has_order_ ? absl::OkStatus() : Damaged();
  }

  absl::Status ParseShape() {
    const std::optional<absl::string_view> lengths = TakeBetween("(", ')');
    if (!lengths) return Damaged();
    header_.spec.shape.clear();
    for (absl::string_view length : absl::StrSplit(*lengths, ',', absl::SkipWhitespace())) {
      absl::ConsumeSuffix(&length, "L");  // Python 2 marked long integers.
      if (!absl::SimpleAtoi(length, &header_.spec.shape.emplace_back())) {
        return Invalid("the .npy header has the damaged shape (", Printable(*lengths), ")");
      }
    }
    has_shape_ = true;
    return absl::OkStatus();
  }

  bool Take(absl::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  std::optional<absl::string_view> TakeBetween(absl::string_view open, char close) {
    if (!Take(open)) return std::nullopt;
    const size_t end = rest_.find(close);
    if (end == absl::string_view::npos) return std::nullopt;
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  std::optional<absl::string_view> TakeString() {
    const std::optional<absl::string_view> text = TakeBetween("'", '\'');
    return text ? text : TakeBetween("\"", '"');
  }

  absl::Status Damaged() const {
    return Invalid("the .npy header is damaged at \"", Printable(rest_.substr(0, 20)), "\"");
  }

  absl::string_view rest_;
  NpyHeader header_;
  bool has_type_ = false;
  bool has_order_ = false;
  bool has_shape_ = false;
};

}  // namespace

absl::StatusOr<NpyHeader> ParseNpyHeader(absl::string_view file) {
  constexpr size_t kLengthOffset = kNpyMagic.size() + 2;  // After the major and minor version.
  constexpr absl::string_view kTruncated = "the .npy file is truncated: it ends inside its header";
  if (file.size() < kLengthOffset + sizeof(uint32_t)) return Invalid(kTruncated);
  const int version = static_cast<uint8_t>(file[kNpyMagic.size()]);
  if (version < 1 || version > 3) {
    return Invalid("the .npy file has version ", version, "; versions 1 to 3 can be read");
  }

  const size_t length_size = version == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
  size_t length = 0;
  std::memcpy(&length, &file[kLengthOffset], length_size);
  const size_t text_offset = kLengthOffset + length_size;
  if (file.size() - text_offset < length) return Invalid(kTruncated);

  ASSIGN_OR_RETURN(NpyHeader header, DictionaryParser(file.substr(text_offset, length)).Parse());
  RETURN_IF_ERROR(CheckSpec("the array", header.spec).status());
  header.data_offset = text_offset + length;
  return header;
}

std::string FormatNpyHeader(const TensorSpec& spec) {
  std::string text = absl::StrCat(
      "{'descr': '", SizeOf(spec.dtype) == 1 ? "|" : "<",
      kTypeCodes[static_cast<size_t>(spec.dtype)], "', 'fortran_order': False, 'shape': (",
      absl::StrJoin(spec.shape, ", "), spec.rank() == 1 ? ",), }" : "), }");

  // The format asks that the elements start at a multiple of 64 bytes.
  constexpr size_t kAlignment = 64;
  constexpr size_t kTextOffset = kNpyMagic.size() + 4;
  text.append(kAlignment - 1 - (kTextOffset + text.size()) % kAlignment, ' ');
  text += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size() & 0xFF),
                                       static_cast<char>(text.size() >> 8)};
  return absl::StrCat(kNpyMagic, version_and_length, text);
}

}  // namespace opserve

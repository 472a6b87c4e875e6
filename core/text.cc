// RapidJSON's Unicode streams tell the encoding and convert it. They are only headers, so programs
// that link the client gain no library, where ICU would add 33 MB.
#include "core/text.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "core/status_macros.h"

namespace opserve {
namespace {

// An output stream for RapidJSON, whose own begins by adding to a null pointer.
struct StringSink {
  using Ch = char;
  void Put(char c) { text.push_back(c); }

  std::string text;
};

}  // namespace

absl::StatusOr<std::string> DecodeText(absl::string_view name, absl::string_view bytes,
                                       Comments comments) {
  using Transcoder = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
  // The stream ends at a zero, which takes up to four bytes.
  const std::string terminated = absl::StrCat(bytes, std::string(4, '\0'));
  rapidjson::MemoryStream memory(terminated.data(), terminated.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> input(memory);
  StringSink output;
  bool valid = true;
  const bool spare_comments =
      comments == Comments::kAfterHash && input.GetType() == rapidjson::kUTF8;
  for (bool spared = false; valid && input.Peek() != 0;) {
    if (input.Peek() == '#') spared = spare_comments;
    if (input.Peek() == '\n' || input.Peek() == '\r') spared = false;
    if (spared) {
      output.Put(static_cast<char>(input.Take()));
    } else {
      valid = Transcoder::Validate(input, output);
    }
  }

  std::string text = absl::StrReplaceAll(output.text, {{"\r\n", "\n"}, {"\r", "\n"}});
  // Otherwise it stopped at a zero in the file, or the last character was cut short.
  const size_t unit = input.GetType() == rapidjson::kUTF8      ? 1
                      : input.GetType() <= rapidjson::kUTF16BE ? 2
                                                               : 4;
  if (valid && input.Tell() == bytes.size() + unit) return text;
  return Invalid(name, " is not UTF-8 or UTF-16 text, at line ", std::ranges::count(text, '\n') + 1,
                 "; save it as UTF-8");
}

bool IsUtf8(absl::string_view bytes) {
  rapidjson::MemoryStream input(bytes.data(), bytes.size());
  StringSink output;
  while (input.Tell() < bytes.size()) {
    if (!rapidjson::UTF8<>::Validate(input, output)) return false;
  }
  return true;
}

std::string AsUtf8(absl::string_view bytes) {
  return IsUtf8(bytes) ? std::string(bytes) : absl::CHexEscape(bytes);
}

}  // namespace opserve

#include "core/text.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

namespace opserve {
namespace {

using namespace std::string_literals;

template <class Unit>
std::string BytesOf(const std::basic_string<Unit>& units, bool big_endian) {
  std::string bytes;
  for (const Unit unit : units) {
    for (size_t i = 0; i < sizeof(Unit); ++i) {
      bytes += static_cast<char>(unit >> (8 * (big_endian ? sizeof(Unit) - 1 - i : i)));
    }
  }
  return bytes;
}

TEST(DecodeText, GivesTheSameTextForEveryEncodingAndLineEnding) {
  const std::string saved = "rosé\r\n猫\r🐈\n\r\n";
  const std::u16string wide = u"rosé\r\n猫\r🐈\n\r\n";
  for (const std::string& bytes :
       {saved, "\xEF\xBB\xBF" + saved, BytesOf(u'\uFEFF' + wide, false),
        BytesOf(u'\uFEFF' + wide, true), BytesOf(wide, false), BytesOf(wide, true),
        BytesOf(U"\uFEFFrosé\r\n猫\r🐈\n\r\n"s, false)}) {
    EXPECT_EQ(DecodeText("x", bytes).value(), "rosé\n猫\n🐈\n\n");
  }
}

TEST(DecodeText, TakesTheShortestFiles) {
  for (const std::string& empty : {""s, "\xEF\xBB\xBF"s, "\xFF\xFE"s, "\xFE\xFF"s}) {
    EXPECT_EQ(DecodeText("x", empty).value(), "");
  }
  for (const std::string& text : {"a"s, "ab"s, "abc"s, "é"s}) {
    EXPECT_EQ(DecodeText("x", text).value(), text);
  }
  EXPECT_EQ(DecodeText("x", BytesOf(u"\uFEFFa"s, false)).value(), "a");
}

TEST(DecodeText, LeavesCommentsInAnotherEncoding) {
  // In UTF-8, these bytes would take the line's end as part of their character.
  EXPECT_EQ(DecodeText("x", "\xEF\xBB\xBF# caf\xE9\r\né # \xF0\rb#\x92").value(),
            "# caf\xE9\né # \xF0\nb#\x92");
  for (const char* bytes : {"# a\n\xE9", "# a\r\xE9", "a\n\xE9 # b"}) {
    EXPECT_THAT(std::string(DecodeText("x", bytes).status().message()),
                ::testing::HasSubstr("at line 2;"));
  }
  EXPECT_FALSE(DecodeText("x", "#1 ros\xE9", Comments::kNone).ok());
  EXPECT_EQ(DecodeText("x", BytesOf(u"\uFEFF# 猫"s, false)).value(), "# 猫");
}

TEST(DecodeText, NamesTheFileAndTheLineThatIsNotText) {
  const std::string wide = BytesOf(u"\uFEFFa\nb"s, false);
  for (const std::string& bytes : {"a\nros\xE9\nb\n"s, "a\r\nros\xC3"s, "ab\nc\0d"s, "ab\nc\0"s,
                                   wide + "\x3D\xD8", wide + "\x01\xDC", wide + "c"}) {
    EXPECT_THAT(std::string(DecodeText("labels.txt", bytes).status().message()),
                ::testing::StartsWith("labels.txt is not UTF-8 or UTF-16 text, at line 2;"))
        << ::testing::PrintToString(bytes);
  }
}

}  // namespace
}  // namespace opserve

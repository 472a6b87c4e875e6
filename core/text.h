// The one way from the bytes of a file that people edit to its text.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace opserve {

// Whether a file has comments, from a # to the end of the line.
enum class Comments { kAfterHash, kNone };

// UTF-8 with no byte order mark, whose lines end in \n. `bytes` are UTF-8, UTF-16 or UTF-32, with
// any kind of line ending. An error gives `name` and the line, and quotes nothing of the text.
//
// A comment may be in another encoding of single bytes, like Windows-1252, and stays as it is. So a
// caller checks the text that it keeps from after a #.
absl::StatusOr<std::string> DecodeText(absl::string_view name, absl::string_view bytes,
                                       Comments comments = Comments::kAfterHash);

bool IsUtf8(absl::string_view bytes);

// For a string field, over which protobuf would refuse the whole message: escaped unless it is
// UTF-8.
std::string AsUtf8(absl::string_view bytes);

}  // namespace opserve

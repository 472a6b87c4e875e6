// Tells a file's format from its first bytes, since names often lie.
#pragma once

#include "absl/strings/string_view.h"
#include "opserve/tensor.h"

namespace opserve {

inline constexpr absl::string_view kNpyMagic = "\x93NUMPY";

enum class FileFormat { kNpy, kPng, kJpeg, kBmp, kGif, kTiff, kWebp, kOther };

struct FileKind {
  FileFormat format;
  absl::string_view description;  // Completes "the file is ...".
};

FileKind Identify(const Bytes& contents);

}  // namespace opserve

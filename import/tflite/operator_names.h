// The names of TFLite's built-in operators.
#pragma once

#include <cstdint>
#include <string>

namespace opserve::tflite {

// Like "CONV_2D", or "operator 200" for a later one.
std::string BuiltinName(int64_t code);

}  // namespace opserve::tflite

// TFLite files, from their bytes to the plans of their stages.

#include "import/tflite/model.h"
#include "tests/fuzz/programs.h"

namespace opserve::fuzz {

void TestOne(std::span<const uint8_t> input) {
  CheckModelFile(input, [](const std::filesystem::path& path, std::mt19937_64&) {
    return tflite::ReadFile(path).program;
  });
}

}  // namespace opserve::fuzz

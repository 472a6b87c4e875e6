// What a model's product or filter does to its f32 sums as it stores them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/activation/params.h"
#include "kernels/key.h"
#include "kernels/ops/map/functions.h"

namespace opserve {

// scale * function(x) + shift
struct FusedActivation {
  Fn function = Fn::kIdentity;
  float least = -INFINITY;  // Of kClip.
  float most = INFINITY;
  float scale = 1;
  float shift = 0;

  bool operator==(const FusedActivation&) const = default;

  // Whether kernels have the function.
  bool supported() const {
    constexpr std::array kFunctions{Fn::kIdentity, Fn::kClip,      Fn::kSigmoid, Fn::kTanh,
                                    Fn::kSilu,     Fn::kHardSwish, Fn::kGelu,    Fn::kGeluTanh};
    return std::ranges::count(kFunctions, function) > 0;
  }
  bool rescales() const { return scale != 1 || shift != 0; }

  ActivationParams Params() const {
    const Fn code = function == Fn::kIdentity ? Fn::kClip : function;
    return {static_cast<uint32_t>(code), rescales(), least, most, scale, shift};
  }
  std::string Key() const { return KeyWriter().Add(function, least, most, scale, shift).Take(); }
};

}  // namespace opserve

// The operators on bytes that are computed in fixed point, to the very bytes of TFLite's reference.
//
// Floats would be within 1 too. But each such step changes many results of the next layer, until
// the top label of a MobileNet differs for one image in twenty.
#pragma once

#include "import/tflite/step.h"

namespace opserve::tflite {

// Each defines the output, or does nothing and gives false if the tensors do not suit it.
// `activation` is the field of the options that names it.

// Of the inputs x, weights and bias. `order` makes the weights those of a Conv with these
// attributes.
bool ConvolveBytes(Step& s, const Shape& order, const Attributes& attributes, int activation);
bool AddBytes(Step& s, int activation);
// A MEAN over the height and the width.
bool AverageBytes(Step& s);

}  // namespace opserve::tflite

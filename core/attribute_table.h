// Each operator's attributes by name. The wire format, the command line and cache keys all derive
// from this one table.
#pragma once

#include <type_traits>
#include <variant>

#include "opserve/operation.h"

namespace opserve {

// ListAttributes(options, visit) calls visit(name, field, help) for each attribute.

template <class Options, class Visit>
void ListOutputQuantization(Options& o, Visit& visit) {
  visit("y_scale", o.y_scale, "Scale of a quantized output");
  visit("y_zero_point", o.y_zero_point, "Zero point of a quantized output");
  if constexpr (requires { o.y_axis; }) {
    visit("y_axis", o.y_axis, "Axis along which the output has several scales");
  }
}

template <class Options, class Visit>
void ListWindow(Options& o, Visit& visit) {
  visit("layout", o.layout, "Axis order of x and y");
  visit("weights_layout", o.weights_layout, "By default oihw with nchw, 1hwo with nhwc");
  visit("stride", o.stride, "Step of the window: height,width");
  visit("dilation", o.dilation, "Distance between taps: height,width");
  visit("pad", o.pad, "Border: top,bottom,left,right");
  visit("auto_pad", o.auto_pad, "Choose the border so that the size is input / stride");
  visit("pad_mode", o.pad_mode, "What the border holds: constant (zero), edge or reflect");
  visit("ceil_mode", o.ceil_mode, "Round the output size up");
  visit("activation", o.activation, "Applied to each filtered value");
}

template <class Visit>
void ListAttributes(PadOptions& o, Visit& visit) {
  visit("before", o.before, "Count to add before each axis; a negative count crops");
  visit("after", o.after, "Count to add after each axis; a negative count crops");
  visit("mode", o.mode, "What the added elements hold, as in numpy.pad");
  visit("value", o.value, "The constant, in stored units; by default 0, or the zero point");
  ListOutputQuantization(o, visit);
}

template <class Visit>
void ListAttributes(ReduceOptions& o, Visit& visit) {
  visit("axes", o.axes, "Axes to reduce; by default all, and none if empty");
  visit("keep_dims", o.keep_dims, "Keep reduced axes with length 1");
  visit("rounding", o.rounding, "Of an integer or quantized mean");
  ListOutputQuantization(o, visit);
}

template <class Visit>
void ListAttributes(DepthwiseConvOptions& o, Visit& visit) {
  ListWindow(o, visit);
  ListOutputQuantization(o, visit);
}

template <class Visit>
void ListAttributes(ConvertOptions& o, Visit& visit) {
  visit("y_dtype", o.y_dtype, "Type of the output (required)");
  visit("overflow", o.overflow, "Between plain integers");
  visit("rounding", o.rounding, "From a float to a plain integer");
  visit("shift", o.shift, "Between plain integers: bits left if widening, else right");
  ListOutputQuantization(o, visit);
}

template <class Visit>
void ListAttributes(PointwiseConvOptions& o, Visit& visit) {
  visit("layout", o.layout, "Axis order of x and y");
  visit("activation", o.activation, "Applied to each result");
  ListOutputQuantization(o, visit);
}

template <class Visit>
void ListAttributes(SeparableConvOptions& o, Visit& visit) {
  ListWindow(o, visit);
  visit("pointwise_activation", o.pointwise_activation, "Applied after the pointwise stage");
  visit("mid_scale", o.mid_scale, "Scale of the quantized intermediate");
  visit("mid_zero_point", o.mid_zero_point, "Zero point of the quantized intermediate");
  ListOutputQuantization(o, visit);
}

template <class Visit>
void ListAttributes(TransposeOptions& o, Visit& visit) {
  visit("perm", o.perm, "For each axis of y, the axis of x; by default reversed");
}

template <class Visit>
void ListAttributes(ReshapeOptions& o, Visit& visit) {
  visit("shape", o.shape, "The new shape; one entry may be -1");
}

template <class Visit>
void ListAttributes(ResizeOptions& o, Visit& visit) {
  visit("size", o.size, "The new size: height,width");
  visit("layout", o.layout, "Axis order of x and y");
  visit("antialias", o.antialias, "Average over the whole footprint when shrinking");
}

// Calls visit(name, field, help) for each attribute of `operation`. A field is a bool, an int64_t,
// a Scalar, a NamedEnum, a vector of int64_t or float, or a std::optional of one of those.
template <class Visit>
void ForEachAttribute(Operation& operation, Visit visit) {
  std::visit([&](auto& options) { ListAttributes(options, visit); }, operation);
}

template <class Visit>
void ForEachAttribute(const Operation& operation, Visit visit) {
  // The fields reach `visit` as constants, so nothing is written.
  ForEachAttribute(
      const_cast<Operation&>(operation),
      [&](const char* name, const auto& field, const char* help) { visit(name, field, help); });
}

}  // namespace opserve

// A subcommand for each operator, made from its operands and attributes.
#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "client/cli/job.h"
#include "client/cli/operand.h"
#include "core/status_macros.h"
#include "opserve/attributes.h"

namespace opserve::cli {
namespace {

// Each starts with the name of its operator.
constexpr auto kExamples = std::to_array<absl::string_view>({
    "pad x.npy --before=0,2 --after=0,2 --value=-1 -o y.npy",
    "pad photo.jpg --before=0,16,16,0 --after=0,16,16,0 --mode=reflect -o framed.png",
    "reduce-mean x.npy --axes=2,3 --keep-dims -o y.npy",
    "reduce-mean photo.jpg --axes=1,2",
    "reduce-sum x.npy --axes=-1 -o y.npy",
    "reduce-sum-square x.npy --axes=0,2 -o y.npy",
    "depthwise-conv x.npy --weights=w.npy --bias=b.npy --stride=2,2 --auto-pad=same_upper -o y.npy",
    "depthwise-conv q.npy --x-scale=0.5 --weights=w.npy --weights-scale=0.01 --y-scale=2 -o y.npy",
    "convert photo.jpg --y-dtype=f32 -o x.npy",
    "convert x.npy --y-dtype=u8 --y-scale=0.5 --y-zero-point=128 -o q.npy",
    "convert q.npy --x-scale=0.5 --x-zero-point=128 --y-dtype=f32 -o x.npy",
    "pointwise-conv x.npy --weights=w.npy --bias=b.npy --activation=relu -o y.npy",
    "separable-conv x.npy --weights=w.npy --pointwise-weights=p.npy --pad=1,1,1,1 -o y.npy",
    "transpose photo.jpg --perm=0,3,1,2 -o nchw.npy",
    "reshape x.npy --shape=-1,1024 -o y.npy",
    "resize photo.jpg --size=224,224 --antialias -o small.png",
});

// A bias has no quantization of its own: it is in units of the other two operands' scales.
bool IsQuantizable(const OperandInfo& operand) { return !absl::EndsWith(operand.name, "bias"); }

std::vector<Parameter> ParametersOf(const OperatorInfo& info) {
  std::vector<Parameter> parameters{Positional("x", "A .npy, PNG or JPEG file")};
  for (const OperandInfo& operand : info.operands.subspan(1)) {
    parameters.push_back({.name = std::string(operand.name),
                          .help = "A .npy file",
                          .syntax = "FILE",
                          .required = operand.required});
  }
  for (const AttributeInfo& attribute : AttributesOf(info.defaults)) {
    Parameter& flag = parameters.emplace_back(
        attribute.syntax == "bool" ? Switch(attribute.name, attribute.help)
                                   : Parameter{attribute.name, attribute.help, attribute.syntax,
                                               attribute.value.value_or("")});
    if (flag.name == "layout") flag.help += "; for a picture, nhwc by default";
  }
  for (const OperandInfo& operand : info.operands) {
    if (!IsQuantizable(operand)) continue;
    std::ranges::copy(QuantizationFlags(std::string(operand.name)), std::back_inserter(parameters));
  }
  return parameters;
}

absl::StatusOr<Job> Prepare(const OperatorInfo& info, const Arguments& arguments) {
  Operation operation = info.defaults;
  std::vector<Input> operands;
  bool picture = false;
  for (const OperandInfo& operand : info.operands) {
    const std::string name(operand.name);
    Input& input = operands.emplace_back();
    if (!arguments.Has(name)) continue;
    ASSIGN_OR_RETURN(TensorFile file, ReadQuantizedOperand(arguments, name));
    input = std::move(file.tensor);
    if (name == "x") picture = file.is_picture;
  }
  for (const AttributeInfo& attribute : AttributesOf(info.defaults)) {
    if (arguments.Has(attribute.name)) {
      RETURN_IF_ERROR(SetAttribute(operation, attribute.name, arguments.Text(attribute.name)));
    } else if (attribute.name == "layout" && picture) {
      RETURN_IF_ERROR(SetAttribute(operation, "layout", Name(Layout::kNhwc)));
    }
  }
  Job job{Request::Of(std::move(operation), std::move(operands))};
  job.request.pipeline.outputs = {"y"};
  return job;
}

}  // namespace

JobKind OperatorJob(const OperatorInfo& info) {
  Command command{.name = std::string(info.name),
                  .summary = std::string(info.summary),
                  .parameters = ParametersOf(info)};
  for (const absl::string_view example : kExamples) {
    if (absl::StartsWith(example, Dashed(info.name) + " ")) command.examples.emplace_back(example);
  }
  return {std::move(command),
          {{.name = "output",
            .help = "Write the result as .npy or .png, instead of printing a summary",
            .syntax = "FILE",
            .letter = 'o'}},
          [&info](const Arguments& arguments, const Client&) { return Prepare(info, arguments); }};
}

}  // namespace opserve::cli

#include "wire/operations.h"

#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <vector>

#include "core/attribute_table.h"
#include "core/status_macros.h"
#include "opserve/v1/pipeline.pb.h"
#include "wire/fields.h"
#include "wire/methods.h"

namespace opserve::wire {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Field = const FieldDescriptor*;

// Where one operator's parts lie in the messages. A test checks that each field exists.
struct Binding {
  std::string method;
  Field step = nullptr;
  const Message* prototype = nullptr;
  std::vector<Field> operands;
  std::vector<Field> attributes;  // In the order of ForEachAttribute.
};

Binding Bind(const OperatorInfo& info) {
  Binding binding;
  binding.step = v1::Step::descriptor()->FindFieldByName(std::string(info.name));
  const google::protobuf::Descriptor& request = *binding.step->message_type();
  binding.prototype = google::protobuf::MessageFactory::generated_factory()->GetPrototype(&request);
  binding.method =
      absl::StrCat("/", kService, "/", request.name().substr(0, request.name().rfind("Request")));
  for (const OperandInfo& operand : info.operands) {
    binding.operands.push_back(request.FindFieldByName(std::string(operand.name)));
  }
  ForEachAttribute(info.defaults, [&](const char* name, const auto&, const char*) {
    binding.attributes.push_back(request.FindFieldByName(name));
  });
  return binding;
}

const Binding& BindingOf(const OperatorInfo& info) {
  // Never destroyed, since threads may still use it while the process exits.
  static const auto& bindings = *[] {
    auto* all = new std::vector<Binding>;
    for (const OperatorInfo& each : Operators()) all->push_back(Bind(each));
    return all;
  }();
  return bindings[info.defaults.index()];
}

// Reads one field into its attribute. An absent field leaves the default.
struct Reader {
  const Message& message;
  Field field;
  const google::protobuf::Reflection& access = *message.GetReflection();

  template <class T>
  const T* Nested() const {
    if (!access.HasField(message, field)) return nullptr;
    return &static_cast<const T&>(access.GetMessage(message, field));
  }

  absl::Status Into(bool& value) const {
    if (access.HasField(message, field)) value = access.GetBool(message, field);
    return absl::OkStatus();
  }
  absl::Status Into(int64_t& value) const {
    if (access.HasField(message, field)) value = access.GetInt64(message, field);
    return absl::OkStatus();
  }
  absl::Status Into(std::optional<int64_t>& value) const {
    return access.HasField(message, field) ? Into(value.emplace()) : absl::OkStatus();
  }
  template <NamedEnum E>
  absl::Status Into(std::optional<E>& value) const {
    ASSIGN_OR_RETURN(value, DecodeEnum<E>(field->name(), access.GetEnumValue(message, field)));
    return absl::OkStatus();
  }
  template <NamedEnum E>
  absl::Status Into(E& value) const {
    std::optional<E> given;
    RETURN_IF_ERROR(Into(given));
    value = given.value_or(value);
    return absl::OkStatus();
  }
  template <class T>
  absl::Status Into(std::vector<T>& values) const {
    const int size = access.FieldSize(message, field);
    if (size > 0) values.resize(size);
    for (int i = 0; i < size; ++i) {
      if constexpr (std::is_same_v<T, float>) {
        values[i] = access.GetRepeatedFloat(message, field, i);
      } else {
        values[i] = access.GetRepeatedInt64(message, field, i);
      }
    }
    return absl::OkStatus();
  }
  absl::Status Into(std::optional<std::vector<int64_t>>& values) const {
    const auto* axes = Nested<v1::Axes>();
    if (axes == nullptr) return absl::OkStatus();
    values.emplace(axes->values().begin(), axes->values().end());
    return CheckKnownFields(*axes);
  }
  absl::Status Into(std::optional<Scalar>& value) const {
    const auto* scalar = Nested<v1::Scalar>();
    if (scalar == nullptr) return absl::OkStatus();
    RETURN_IF_ERROR(CheckKnownFields(*scalar));
    if (scalar->has_real()) value = scalar->real();
    if (scalar->has_integer()) value = scalar->integer();
    if (scalar->has_unsigned_integer()) value = scalar->unsigned_integer();
    if (!value) return Invalid(field->name(), " needs one of real, integer and unsigned_integer");
    return absl::OkStatus();
  }
};

struct Writer {
  Message* message;
  Field field;
  const google::protobuf::Reflection& access = *message->GetReflection();

  void From(bool value) const { access.SetBool(message, field, value); }
  void From(int64_t value) const { access.SetInt64(message, field, value); }
  template <NamedEnum E>
  void From(E value) const {
    access.SetEnumValue(message, field, EnumNumber(value));
  }
  void From(const std::vector<int64_t>& values) const {
    for (const int64_t value : values) access.AddInt64(message, field, value);
  }
  void From(const std::vector<float>& values) const {
    for (const float value : values) access.AddFloat(message, field, value);
  }
  void From(const Scalar& value) const {
    auto& scalar = static_cast<v1::Scalar&>(*access.MutableMessage(message, field));
    if (const auto* real = std::get_if<double>(&value)) scalar.set_real(*real);
    if (const auto* whole = std::get_if<int64_t>(&value)) scalar.set_integer(*whole);
    if (const auto* whole = std::get_if<uint64_t>(&value)) scalar.set_unsigned_integer(*whole);
  }
  void From(const std::optional<std::vector<int64_t>>& values) const {
    if (!values) return;
    auto& axes = static_cast<v1::Axes&>(*access.MutableMessage(message, field));
    axes.mutable_values()->Assign(values->begin(), values->end());
  }
  template <class T>
  void From(const std::optional<T>& value) const {
    if (value) From(*value);
  }
};

// An empty list is absent on the wire, so the server would take a default like 1,1 in silence.
absl::Status CheckNotEmptied(const OperatorInfo& info, const Message& request) {
  absl::Status status;
  const Field* field = BindingOf(info).attributes.data();
  ForEachAttribute(info.defaults, [&]<class T>(const char* name, const T& usual, const char*) {
    if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
      if (!usual.empty() && request.GetReflection()->FieldSize(request, *field) == 0) {
        status.Update(
            Invalid(info.name, ": ", name, " is empty, but needs ", usual.size(), " values"));
      }
    }
    ++field;
  });
  return status;
}

}  // namespace

const std::string& MethodOf(const OperatorInfo& info) { return BindingOf(info).method; }

std::unique_ptr<Message> NewRequest(const OperatorInfo& info) {
  return std::unique_ptr<Message>(BindingOf(info).prototype->New());
}

const OperatorInfo* OperatorOf(const Message& request) {
  const google::protobuf::Descriptor* type = request.GetDescriptor();
  for (const OperatorInfo& info : Operators()) {
    if (BindingOf(info).step->message_type() == type) return &info;
  }
  return nullptr;
}

absl::StatusOr<Operation> DecodeOperation(const Message& request) {
  const OperatorInfo* info = OperatorOf(request);
  if (info == nullptr) return Invalid(request.GetTypeName(), " is no operator's request");
  absl::Status status = CheckKnownFields(request);
  Operation operation = info->defaults;
  const Field* field = BindingOf(*info).attributes.data();
  ForEachAttribute(operation, [&](const char*, auto& value, const char*) {
    status.Update(Reader{request, *field++}.Into(value));
  });
  if (!status.ok()) return status;
  return operation;
}

absl::Status EncodeOperation(const Operation& operation, Message& request) {
  const OperatorInfo& info = InfoOf(operation);
  const Field* field = BindingOf(info).attributes.data();
  ForEachAttribute(operation, [&](const char*, const auto& value, const char*) {
    Writer{&request, *field++}.From(value);
  });
  return CheckNotEmptied(info, request);
}

std::vector<const v1::Tensor*> OperandsOf(const OperatorInfo& info, const Message& request) {
  const google::protobuf::Reflection& access = *request.GetReflection();
  std::vector<const v1::Tensor*> tensors;
  tensors.reserve(info.operands.size());
  for (const Field field : BindingOf(info).operands) {
    if (!field->is_repeated()) {
      tensors.push_back(Reader{request, field}.Nested<v1::Tensor>());
      continue;
    }
    for (int i = 0; i < access.FieldSize(request, field); ++i) {
      tensors.push_back(
          &static_cast<const v1::Tensor&>(access.GetRepeatedMessage(request, field, i)));
    }
  }
  if (tensors.size() < info.operands.size()) tensors.push_back(nullptr);  // An empty list.
  return tensors;
}

v1::Tensor& MutableOperand(const OperatorInfo& info, Message& request, size_t index) {
  const google::protobuf::Reflection& access = *request.GetReflection();
  const size_t operand = std::min(index, info.operands.size() - 1);
  const Field field = BindingOf(info).operands[operand];
  if (!field->is_repeated())
    return static_cast<v1::Tensor&>(*access.MutableMessage(&request, field));
  const auto position = static_cast<int>(index - operand);
  while (access.FieldSize(request, field) <= position) access.AddMessage(&request, field);
  return static_cast<v1::Tensor&>(*access.MutableRepeatedMessage(&request, field, position));
}

absl::Status CheckOperandsFit(const Step& step) {
  const OperatorInfo& info = InfoOf(step.operation);
  if (step.inputs.size() <= info.operands.size()) return absl::OkStatus();
  if (!info.operands.back().repeated) {
    return Invalid(info.name, ": ", step.inputs.size(), " tensors are given, but it takes at most ",
                   info.operands.size());
  }
  for (size_t i = info.operands.size() - 1; i < step.inputs.size(); ++i) {
    if (!step.inputs[i].empty()) continue;
    return Invalid(info.name, ": ", OperandName(info.operands, i), " is required");
  }
  return absl::OkStatus();
}

const Message* RequestOf(const v1::Step& step) {
  const Field field = v1::Step::descriptor()->FindFieldByNumber(step.operation_case());
  return field == nullptr ? nullptr : &v1::Step::GetReflection()->GetMessage(step, field);
}

Message& MutableRequest(const OperatorInfo& info, v1::Step& step) {
  return *v1::Step::GetReflection()->MutableMessage(&step, BindingOf(info).step);
}

}  // namespace opserve::wire

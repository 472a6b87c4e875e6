// The attribute table, the enumerations and the protos must agree.
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/attribute_table.h"
#include "opserve/attributes.h"
#include "opserve/errors.h"
#include "opserve/v1/service.pb.h"
#include "tests/support/status_matchers.h"
#include "wire/methods.h"
#include "wire/operations.h"

namespace opserve::wire {
namespace {

using google::protobuf::Descriptor;

template <NamedEnum E>
void ExpectSameValues(const google::protobuf::EnumDescriptor* proto) {
  ASSERT_NE(proto, nullptr);
  ASSERT_EQ(proto->value_count(), NamesOf(E{}).size() + 1) << proto->name();
  const std::string& zero = proto->FindValueByNumber(0)->name();
  const std::string prefix = zero.substr(0, zero.rfind("UNSPECIFIED"));
  for (int i = 0; i + 1 < proto->value_count(); ++i) {
    EXPECT_EQ(proto->FindValueByNumber(i + 1)->name(),
              prefix + absl::AsciiStrToUpper(Name(static_cast<E>(i))));
  }
}

const google::protobuf::MethodDescriptor* FindMethod(const std::string& path) {
  const auto* service = v1::StoreRequest::descriptor()->file()->service(0);
  const std::string prefix = "/" + service->full_name() + "/";
  return absl::StartsWith(path, prefix) ? service->FindMethodByName(path.substr(prefix.size()))
                                        : nullptr;
}

TEST(Schema, EachRequestHasJustItsOperandsAndAttributes) {
  EXPECT_EQ(v1::Step::descriptor()->oneof_decl(0)->field_count(), Operators().size());
  for (const OperatorInfo& info : Operators()) {
    const Descriptor& request = *NewRequest(info)->GetDescriptor();
    std::set<std::string> fields;
    for (int i = 0; i < request.field_count(); ++i) fields.insert(request.field(i)->name());
    std::set<std::string> names;
    for (const OperandInfo& operand : info.operands) {
      const std::string& name = *names.emplace(operand.name).first;
      ASSERT_NE(request.FindFieldByName(name), nullptr) << name;
      EXPECT_EQ(request.FindFieldByName(name)->is_repeated(), operand.repeated) << name;
    }
    for (const AttributeInfo& attribute : AttributesOf(info.defaults)) names.insert(attribute.name);
    ASSERT_EQ(fields, names) << info.name;

    ForEachAttribute(info.defaults, [&]<class T>(const char* name, const T&, const char*) {
      if constexpr (NamedEnum<T>) {
        ExpectSameValues<T>(request.FindFieldByName(name)->enum_type());
      } else if constexpr (requires(T value) { NamesOf(*value); }) {
        ExpectSameValues<typename T::value_type>(request.FindFieldByName(name)->enum_type());
      }
    });
  }
  ExpectSameValues<Reason>(v1::Reason_descriptor());
}

TEST(Schema, EachOperatorHasAnRpcThatARunResponseCanAnswer) {
  for (const OperatorInfo& info : Operators()) {
    const auto* method = FindMethod(MethodOf(info));
    ASSERT_NE(method, nullptr) << info.name;
    EXPECT_EQ(method->input_type(), NewRequest(info)->GetDescriptor());
    const Descriptor& run = *v1::RunResponse::descriptor();
    ASSERT_EQ(method->output_type()->field_count(), run.field_count());
    for (int i = 0; i < run.field_count(); ++i) {
      EXPECT_EQ(method->output_type()->field(i)->number(), run.field(i)->number());
      EXPECT_EQ(method->output_type()->field(i)->message_type(), run.field(i)->message_type());
    }
  }
  for (const char* path : {kRun, kRunStream, kRunChunked, kStore, kRegisterSharedMemory,
                           kUnregisterSharedMemory, kGetInfo, kGetModel}) {
    EXPECT_NE(FindMethod(path), nullptr) << path;
  }
}

std::vector<std::string> Examples(const std::string& syntax) {
  if (syntax == "bool") return {"true", "false"};
  if (syntax == "int") return {"0", "-3"};
  if (syntax == "number") return {"0", "-0", "nan", "-9223372036854775807", "18446744073709551615"};
  if (syntax == "int,...") return {"0", "-9000000000,5"};
  if (syntax == "float,...") return {"0.1,-2"};
  return absl::StrSplit(syntax, '|');
}

TEST(Schema, EveryValueOfEveryAttributeSurvivesTheWire) {
  for (const OperatorInfo& info : Operators()) {
    EXPECT_EQ(ToString(DecodeOperation(*NewRequest(info)).value()), ToString(info.defaults));
    for (const AttributeInfo& attribute : AttributesOf(info.defaults)) {
      std::vector<std::string> texts = Examples(attribute.syntax);
      if (attribute.syntax == "int,..." && !attribute.value) texts.emplace_back("");
      for (const std::string& text : texts) {
        Operation sent = info.defaults;
        ASSERT_OK(SetAttribute(sent, attribute.name, text));
        const auto message = NewRequest(info);
        ASSERT_OK(EncodeOperation(sent, *message));
        ASSERT_TRUE(message->ParseFromString(message->SerializeAsString()));
        ASSERT_OK_AND_ASSIGN(const Operation received, DecodeOperation(*message));
        EXPECT_EQ(ToString(received), ToString(sent));
      }
    }
  }
}

}  // namespace
}  // namespace opserve::wire

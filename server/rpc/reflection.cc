#include "server/rpc/reflection.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include <algorithm>

#include "core/printable.h"
#include "grpc/reflection/v1/reflection.pb.h"
#include "server/rpc/call.h"
#include "wire/framing.h"

namespace opserve {
namespace {

namespace pb = google::protobuf;
using Request = grpc::reflection::v1::ServerReflectionRequest;
using Response = grpc::reflection::v1::ServerReflectionResponse;

void NotFound(const std::string& name, Response& response) {
  response.mutable_error_response()->set_error_code(static_cast<int>(absl::StatusCode::kNotFound));
  response.mutable_error_response()->set_error_message("there is no \"" + Printable(name) + "\"");
}

void Describe(const std::string& name, const pb::FileDescriptor* file, Response& response) {
  if (file == nullptr) return NotFound(name, response);
  std::vector<const pb::FileDescriptor*> files{file};
  for (size_t i = 0; i < files.size(); ++i) {
    for (int j = 0; j < files[i]->dependency_count(); ++j) {
      const pb::FileDescriptor* const imported = files[i]->dependency(j);
      if (std::ranges::count(files, imported) == 0) files.push_back(imported);
    }
    pb::FileDescriptorProto described;
    files[i]->CopyTo(&described);
    files[i]->CopyJsonNameTo(&described);
    response.mutable_file_descriptor_response()->add_file_descriptor_proto(
        described.SerializeAsString());
  }
}

// The pool finds a method or a field only once its file has been loaded by an outer name.
const pb::FileDescriptor* FileOf(const pb::DescriptorPool& pool, const std::string& symbol) {
  pool.FindFileContainingSymbol(symbol.substr(0, symbol.rfind('.')));
  return pool.FindFileContainingSymbol(symbol);
}

Response Answer(const Request& request, const std::vector<std::string>& services) {
  const pb::DescriptorPool& pool = *pb::DescriptorPool::generated_pool();
  Response response;
  response.set_valid_host(request.host());
  *response.mutable_original_request() = request;
  if (request.has_list_services()) {
    for (const std::string& name : services) {
      response.mutable_list_services_response()->add_service()->set_name(name);
    }
  } else if (request.has_file_by_filename()) {
    const std::string& name = request.file_by_filename();
    Describe(name, pool.FindFileByName(name), response);
  } else if (request.has_file_containing_symbol()) {
    const std::string& name = request.file_containing_symbol();
    Describe(name, FileOf(pool, name), response);
  } else if (const std::string& type = request.all_extension_numbers_of_type();
             pool.FindMessageTypeByName(type) != nullptr) {
    response.mutable_all_extension_numbers_response()->set_base_type_name(type);  // None has any.
  } else {
    NotFound(request.has_file_containing_extension() ? "such extension" : type, response);
  }
  return response;
}

void Serve(const std::shared_ptr<Call>& call, const std::vector<std::string>& services) {
  constexpr size_t kMaxRequestBytes = 64 << 10;
  call->Read([call, &services](Incoming* message) {
    if (message == nullptr) return call->Finish(absl::OkStatus());
    if (const absl::Status error = message->InflateSmall(); !error.ok()) return call->Finish(error);
    if (message->bytes().Length() > kMaxRequestBytes) {
      return call->Finish(absl::ResourceExhaustedError("a reflection request is over 64 KiB"));
    }
    Request request;
    const absl::Status parsed = wire::Parse(message->bytes(), request).status();
    if (!parsed.ok()) return call->Finish(parsed);
    const grpc::Slice bytes(Answer(request, services).SerializeAsString());
    call->Write({&bytes, 1}, /*more=*/false, [call, &services](bool) { Serve(call, services); });
  });
}

}  // namespace

MethodTable Reflection(const std::vector<MethodTable>& services) {
  std::vector<std::string> names{"grpc.reflection.v1.ServerReflection"};
  for (const MethodTable& table : services) {
    const std::string& path = table.front().path;
    names.push_back(path.substr(1, path.rfind('/') - 1));
  }
  const Handler handler = [names](const std::shared_ptr<Call>& call) { Serve(call, names); };
  return {{"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", handler},
          {"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", handler}};
}

}  // namespace opserve

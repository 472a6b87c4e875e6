// The full names of the RPCs. Those of the operators come from MethodOf in wire/operations.h.
#pragma once

namespace opserve::wire {

inline constexpr char kService[] = "opserve.v1.OperatorService";
inline constexpr char kRun[] = "/opserve.v1.OperatorService/Run";
inline constexpr char kRunStream[] = "/opserve.v1.OperatorService/RunStream";
inline constexpr char kRunChunked[] = "/opserve.v1.OperatorService/RunChunked";
inline constexpr char kStore[] = "/opserve.v1.OperatorService/Store";
inline constexpr char kRegisterSharedMemory[] = "/opserve.v1.OperatorService/RegisterSharedMemory";
inline constexpr char kUnregisterSharedMemory[] =
    "/opserve.v1.OperatorService/UnregisterSharedMemory";
inline constexpr char kGetInfo[] = "/opserve.v1.OperatorService/GetInfo";
inline constexpr char kGetModel[] = "/opserve.v1.OperatorService/GetModel";
inline constexpr char kListModels[] = "/opserve.v1.OperatorService/ListModels";
inline constexpr char kLoadModel[] = "/opserve.v1.OperatorService/LoadModel";
inline constexpr char kUnloadModel[] = "/opserve.v1.OperatorService/UnloadModel";
inline constexpr char kHealthCheck[] = "/grpc.health.v1.Health/Check";

}  // namespace opserve::wire

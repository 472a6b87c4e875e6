// What an operator asks of a device, as plain data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace opserve {

// An OpenCL program: an embedded source file, and the macros that specialise it.
struct ProgramSpec {
  std::string source;  // Like "ops/pad/pad_gpu.cl".
  std::string options;

  bool operator==(const ProgramSpec&) const = default;
};

// A buffer argument of a kernel.
struct BufferRef {
  // kFaults is an int for each job, which starts at 0. A kernel sets it if that job's data is
  // wrong, and must still keep within its buffers. The job then fails alone, as Op::fault says.
  enum class Kind { kNone, kOperand, kOutput, kScratch, kTable, kFaults };
  Kind kind = Kind::kNone;
  int index = 0;
};

// One kernel over a line of work-groups. Its arguments are `buffers`, then `params` as a struct,
// then the number of its first group, by which a long launch can be queued in parts.
//
// All kernels of a program take one type of `params` and one group size. With `params` all zero, a
// kernel must touch no buffer: a new program is tried out that way.
struct Launch {
  ProgramSpec program;
  std::string kernel;
  std::vector<BufferRef> buffers;
  std::vector<std::byte> params;
  int64_t groups = 0;
  int group_size = 1;
  // Its `params` begin with the address of a relay, or 0: see runtime/relay.h.
  bool relays = false;
  std::string task = {};  // What profiles call it, if its kernel has several.
};

// Launches to run in order. They write every byte of the outputs, and read no byte of an output
// or of the scratch that they have not written, so neither needs clearing.
struct LaunchPlan {
  std::vector<Launch> launches;
  std::vector<int64_t> scratch_bytes;          // The size of each temporary buffer.
  std::vector<std::vector<std::byte>> tables;  // Constants, such as the scale of each channel.
};

}  // namespace opserve

// Plans the tiled matrix product of product_cpu.cl and product_gpu.cl.
#pragma once

#include "kernels/convolution/convolution.h"
#include "kernels/convolution/product_params.h"

namespace opserve {

struct ProductEpilogue {
  Epilogue step = {};
  BufferRef other = {};
};

// Each pixel of `y` times the weights, which are read as a matrix with a row for each filter.
struct TiledProduct {
  absl::string_view name;  // Of the kernel, and of its sources ops/NAME/NAME_{cpu,gpu}.cl.
  const Convolution& tensors;
  const TensorSpec& y;  // Not empty.
  Layout layout;        // nhwc for a matrix.
  Activation activation;
  int64_t jobs;
  ProductEpilogue epilogue = {};
  int64_t filter_groups = 1;
  int64_t reach = 0;  // The largest number that the kernel indexes with, besides offsets.
};

// All that its launch needs. The caller may first wrap `params` in its own.
struct ProductLaunch {
  ProgramBuilder program;
  std::string kernel;
  std::vector<BufferRef> buffers;
  ProductParams params;
  int64_t items;
};

// Adds the table that the launch reads to `plan`.
absl::StatusOr<ProductLaunch> PlanProduct(const TiledProduct& product, const DeviceTraits& device,
                                          LaunchPlan& plan);

}  // namespace opserve

// How a product is shared out on a device. No choice here changes a byte of y.
#pragma once

#include <string>

#include "kernels/common/planning.h"
#include "kernels/ops/product/params.h"

namespace opserve {

// Both fill in the tiles of `p`, which has all else.

void TileProductForCpu(int64_t matrices, const DeviceTraits& device, MatrixProductParams& p);

// Gives the kernel, and defines what the program needs.
std::string TileProductForGpu(int64_t matrices, DType type, bool in_groups,
                              const DeviceTraits& device, ProgramBuilder& program,
                              MatrixProductParams& p);

// Whether product_groups.cl takes the place of product_gpu.cl. It gives the same bytes.
bool SuitsGroupMatrices(const MatrixProductParams& p, DType type, const DeviceTraits& device);

}  // namespace opserve

// Which depthwise kernel takes a shape, and in which tiles. All give the same bytes.

#include "core/status_macros.h"
#include "kernels/depthwise/depthwise.h"

namespace opserve {
namespace {

// A square window that has a program of its own. All others share one, so callers cannot force
// endless builds.
struct Window {
  int taps = 0;
  int stride = 0;
  int dilation = 0;

  bool fixed() const { return taps > 0; }
};

Window FixedWindow(const WindowAxis& rows, const WindowAxis& columns) {
  constexpr std::array<Window, 9> kWindows{{{1, 1, 1},
                                            {3, 1, 1},
                                            {3, 2, 1},
                                            {3, 3, 1},
                                            {3, 1, 2},
                                            {5, 1, 1},
                                            {5, 2, 1},
                                            {7, 1, 1},
                                            {7, 2, 1}}};
  for (const Window& window : kWindows) {
    const auto fits = [&](const WindowAxis& axis) {
      return axis.taps == window.taps && axis.stride == window.stride &&
             axis.dilation == window.dilation;
    };
    if (fits(rows) && fits(columns)) return window;
  }
  return {};
}

// A kernel, and the outputs of each of its items.
struct Tiling {
  std::string kernel;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t filters = 1;
};

// The tiles that are compiled into a GPU's program: their tuning, else their defaults.
class GpuTiles {
 public:
  GpuTiles(Window window, DType type, const DeviceTraits& device, ProgramBuilder& program)
      : prefix_(absl::StrCat("depthwise.", window.taps, "s", window.stride, "d", window.dilation,
                             ".", SizeOf(type), "b.")),
        device_(device),
        program_(program) {}

  int Define(absl::string_view macro, int fallback) {
    const int value = fallback == 0 ? 0 : Tuned(device_, absl::StrCat(prefix_, macro), fallback);
    program_.Define(macro, value);
    return value;
  }

 private:
  std::string prefix_;
  const DeviceTraits& device_;
  ProgramBuilder& program_;
};

Tiling TileNchwGpu(const DepthwiseParams& p, Window window, int size, GpuTiles tiles) {
  const bool vectors = window.stride == 1 && size <= 4;
  const int single = window.stride == 3 ? 2 : window.stride == 2 ? 4 : 7;
  const int wide = !vectors ? 0 : window.taps == 7 ? 4 : 7;
  Tiling tiling{"depthwise_by_1", tiles.Define("ROWS_1", single)};
  for (const auto& [width, fallback] :
       {std::pair(2, vectors ? 7 : 0), std::pair(4, window.taps == 5 ? 2 * wide : wide),
        std::pair(8, size <= 2 || window.taps >= 5 ? wide : 0)}) {
    const int rows = tiles.Define(absl::StrCat("ROWS_", width), fallback);
    if (rows > 0 && p.columns.x_length % width == 0 && p.columns.y_length == p.columns.x_length &&
        p.columns.before == (window.taps - 1) * window.dilation / 2) {
      tiling = {absl::StrCat("depthwise_by_", width), rows, width};
    }
  }
  return tiling;
}

Tiling TileNhwcGpu(const DepthwiseParams& p, Window window, int size, GpuTiles tiles) {
  // The sums, the weights and the loads in flight must fit about 128 registers.
  std::array<int, 3> tile = size == 4 ? std::array{2, 7, 4} : std::array{4, 7, 2};
  if (window.taps >= 5) {
    tile = window.stride > 1  ? std::array{2, 4, 2}
           : window.taps == 5 ? std::array{2, 14, 2}
                              : std::array{2, size == 4 ? 2 : 4, 7};
  } else if (window.stride > 1) {
    tile = {4, 4, 2};
  } else if (window.dilation > 1) {
    tile = {4, 14, 1};
  }
  const int lanes = tiles.Define("LANES", size == 8 ? 1 : tile[0]);
  const int rows = tiles.Define("ROWS", tile[1]);
  const int columns = tiles.Define("COLUMNS", tile[2]);
  if (lanes > 1 && p.multiplier.value == 1 && p.channels % lanes == 0) {
    return {"depthwise_vectors", rows, columns, lanes};
  }
  if (lanes > 1 && p.multiplier.value % lanes == 0)
    return {"depthwise_fanned", rows, columns, lanes};
  return {"depthwise_singles", rows, columns};
}

Tiling TileCpu(const DepthwiseParams& p, Layout layout, const DeviceTraits& device) {
  const int64_t multiplier = p.multiplier.value;
  if (layout == Layout::kNhwc && (multiplier == 1 ? p.channels : multiplier) >= 8) {
    return {multiplier == 1 ? "depthwise_pixels" : "depthwise_fanned", 1,
            7 * CeilDiv(Tuned(device, "depthwise.run", 4096), p.c.filters), p.c.filters};
  }
  // The widest and then the tallest tile whose inputs fit the stage.
  const auto span = [](const WindowAxis& axis, int64_t outputs) {
    return static_cast<double>(outputs - 1) * static_cast<double>(axis.stride) +
           static_cast<double>((axis.taps - 1) * axis.dilation + 1);
  };
  const int stage = Tuned(device, "depthwise.stage", STAGE_SIZE);
  for (int64_t widest = 256; widest >= 8; widest /= 2) {
    const int64_t columns =
        RoundUp(CeilDiv(p.columns.y_length, CeilDiv(p.columns.y_length, widest)), 8);
    int64_t rows = 0;
    while (rows < p.rows.y_length && span(p.rows, rows + 4) * span(p.columns, columns) <= stage) {
      rows += 4;
    }
    if (rows >= std::min<int64_t>(p.rows.y_length, widest > 32 ? 8 : 4)) {
      return {"depthwise_planes", rows, columns};
    }
  }
  return {"depthwise_looped", LOOPED_ROWS};
}

DepthwiseParams ParamsOf(const Convolution& tensors, const Depthwise& conv,
                         const DepthwiseConvOptions& options, int64_t jobs) {
  const bool oihw = conv.weights_layout == WeightsLayout::kOihw;
  DepthwiseParams params{};
  params.c = ConvolutionParamsOf(tensors, conv.y, conv.filters, options.activation);
  params.rows = conv.rows;
  params.columns = conv.columns;
  for (WindowAxis* axis : {&params.rows, &params.columns}) {  // Unused, and so free to be huge.
    if (axis->y_length == 1) axis->stride = 1;
    if (axis->taps == 1) axis->dilation = 1;
  }
  params.x_count = conv.input.elements() * jobs;
  params.channels = conv.input.channels;
  params.multiplier = DivisorOf(conv.filters / conv.input.channels);
  params.filter_stride = oihw ? conv.rows.taps * conv.columns.taps : 1;
  params.tap_stride = oihw ? 1 : conv.filters;
  params.pad_mode = static_cast<int64_t>(options.pad_mode);
  return params;
}

// advance() in lanes.cl counts the pixels of up to 16 rows in bytes.
constexpr int64_t kReachFactor = 16 * sizeof(double);

// The farthest that a window gets from the start of the picture, or of its border.
int64_t Reach(const WindowAxis& axis) {
  return (axis.y_length - 1) * axis.stride + (axis.taps - 1) * axis.dilation + axis.before;
}

}  // namespace

absl::StatusOr<LaunchPlan> PlanDepthwise(const Convolution& tensors,
                                         const DepthwiseConvOptions& options, int64_t jobs,
                                         const DeviceTraits& device) {
  RETURN_IF_ERROR(CheckArithmetic(tensors.x.dtype, device));
  ASSIGN_OR_RETURN(const Depthwise conv, CheckDepthwise(tensors, options));
  DepthwiseParams params = ParamsOf(tensors, conv, options, jobs);
  const Window window = FixedWindow(conv.rows, conv.columns);
  if (window.fixed()) params.rows.stride = params.columns.stride = window.stride;
  const bool nhwc = options.layout == Layout::kNhwc;

  ProgramBuilder program(
      "depthwise/depthwise.cl", device, GroupSize(device, Tuned(device, "depthwise.group", 128)),
      std::max({params.x_count, conv.y.elements() * jobs, tensors.weights.elements(),
                kReachFactor *
                    std::min(std::max(Reach(conv.rows), Reach(conv.columns)), int64_t{1} << 40)}));
  program.DefineType("X", tensors.x.dtype).DefineType("W", tensors.weights.dtype);
  program.Define("NHWC", nhwc).Define("ZERO_BORDER", options.pad_mode == PadMode::kConstant);
  program.Define("FIXED", window.fixed()).Define("TAPS", window.taps);
  program.Define("STRIDE", window.stride).Define("DILATION", window.dilation);
  program.Define("INTEGER_SUMS", tensors.x.quantized() && !window.fixed());

  Tiling tiling{"depthwise_looped", LOOPED_ROWS};
  if (IsCpu(device)) {
    tiling = TileCpu(params, options.layout, device);
  } else if (window.fixed()) {
    const GpuTiles tiles(window, tensors.x.dtype, device, program);
    tiling = (nhwc ? TileNhwcGpu : TileNchwGpu)(params, window, SizeOf(tensors.x.dtype), tiles);
  }
  params.rows.tile = tiling.rows;
  params.columns.tile = tiling.columns;
  params.rows.tiles = DivisorOf(CeilDiv(conv.rows.y_length, tiling.rows));
  params.columns.tiles = DivisorOf(CeilDiv(conv.columns.y_length, tiling.columns));
  params.blocks = DivisorOf(conv.filters / tiling.filters);
  params.items = jobs * conv.input.batch * params.blocks.value * params.rows.tiles.value *
                 params.columns.tiles.value;

  LaunchPlan plan;
  std::vector<BufferRef> buffers = ConvolutionBuffers(tensors, conv.y, conv.filters, plan);
  const int64_t taps = conv.rows.taps * conv.columns.taps;
  if (nhwc ? tiling.filters > 1 && params.filter_stride > 1
           : !IsCpu(device) && window.fixed() && taps > 1 && params.tap_stride > 1) {
    const BufferRef reordered = AddScratch(plan, tensors.weights.bytes());
    plan.launches.push_back(
        program.Call("reorder_weights", {buffers[1], reordered}, params, conv.filters));
    buffers[1] = reordered;
    params.filter_stride = nhwc ? 1 : taps;
    params.tap_stride = nhwc ? conv.filters : 1;
  }
  plan.launches.push_back(program.Call(tiling.kernel, buffers, params, params.items));
  return plan;
}

}  // namespace opserve

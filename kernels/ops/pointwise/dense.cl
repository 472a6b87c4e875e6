// What the tiled products need to know about pointwise_conv, where every filter reads every
// channel. A grouped convolution defines the same names in its own way.

#include "kernels/convolution/product_params.h"

// The name of the kernel, or the stem of those for each tile.
#define KERNEL_NAME pointwise

// The kernels' parameters, and the ProductParams among them.
typedef ProductParams params_t;
#define PRODUCT_OF(params) (params)

// The filters of one group read the same channels, and no tile spans two groups.
#define GROUP_FILTERS(params) ((index_t)(params)->c.filters)
// Takes the number of that group off the number of a tile, as peel() does.
#define PEEL_FILTER_GROUP(tile, params) 0

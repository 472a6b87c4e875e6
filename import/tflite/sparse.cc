// A sparse tensor is a tree. Each level is an axis of blocks, or an axis inside a block, and has
// either all of its indices or a list of them for each node above.
#include "import/tflite/sparse.h"

#include <algorithm>

#include "import/onnx/refusal.h"
#include "kernels/view.h"

namespace opserve::tflite {
namespace {

void ExpectSound(bool sound) {
  if (!sound) onnx::Refuse("its sparse indices are damaged");
}

struct Level {
  int64_t length = 0, stride = 0;
  bool listed = false;
  std::vector<int64_t> segments = {}, indices = {};
};

// A union, whose type is in the field before.
std::vector<int64_t> IndexList(const Table& level, int field) {
  const int type = level.Code(field - 1);
  const Table list = level.Child(field);
  if (type == 1) return list.Ints(0);
  return type == 2 ? list.List<uint16_t, int64_t>(0) : list.List<uint8_t, int64_t>(0);
}

std::vector<Level> LevelsOf(const Shape& shape, const Table& sparsity) {
  enum { kOrder, kBlockMap, kLevels, kFormat = 0, kDenseSize, kSegments = 3, kIndices = 5 };
  const std::vector<int64_t> order = sparsity.Ints(kOrder), blocked = sparsity.Ints(kBlockMap);
  const std::vector<Table> tables = sparsity.Children(kLevels);
  const size_t rank = shape.size();
  ExpectSound(order.size() == rank + blocked.size() && tables.size() == order.size() &&
              blocked.size() <= rank);
  // The tensor's own axes, and then those of a block.
  std::vector<Level> axes;
  const View dense = View::Dense(shape);
  for (size_t axis = 0; axis < rank; ++axis) axes.push_back({shape[axis], dense.strides[axis]});
  for (const int64_t axis : blocked) {
    const size_t level = std::ranges::find(order, std::ssize(axes)) - order.begin();
    ExpectSound(axis >= 0 && axis < std::ssize(shape) && level < order.size());
    const Level inner{tables[level].Int(kDenseSize), axes[axis].stride};
    ExpectSound(inner.length > 0 && axes[axis].length % inner.length == 0);
    axes[axis] = {axes[axis].length / inner.length, inner.stride * inner.length};
    axes.push_back(inner);
  }
  std::vector<Level> levels;
  for (size_t i = 0; i < order.size(); ++i) {
    ExpectSound(order[i] >= 0 && order[i] < std::ssize(axes) &&
                std::ranges::count(order, order[i]) == 1);
    levels.push_back({axes[order[i]].length, axes[order[i]].stride, tables[i].Flag(kFormat),
                      IndexList(tables[i], kSegments), IndexList(tables[i], kIndices)});
  }
  return levels;
}

// Where the nodes of a level start, given those of the level above.
std::vector<int64_t> PlacesBelow(const std::vector<int64_t>& above, const Level& level,
                                 size_t most) {
  ExpectSound(!level.listed || level.segments.size() > above.size());
  std::vector<int64_t> places;
  for (size_t node = 0; node < above.size(); ++node) {
    const int64_t first = level.listed ? level.segments[node] : 0;
    const int64_t end = level.listed ? level.segments[node + 1] : level.length;
    ExpectSound(!level.listed || (first == std::ssize(places) && end <= std::ssize(level.indices)));
    for (int64_t i = first; i < end; ++i) {
      const int64_t index = level.listed ? level.indices[i] : i;
      ExpectSound(index >= 0 && index < level.length && places.size() < most);
      places.push_back(above[node] + index * level.stride);
    }
  }
  return places;
}

}  // namespace

Bytes Densified(const TensorSpec& spec, const Table& sparsity, std::string_view values) {
  if (spec.elements() == 0) return {};
  std::vector<int64_t> places{0};
  for (const Level& level : LevelsOf(spec.shape, sparsity)) {
    places = PlacesBelow(places, level, spec.elements());
  }
  const size_t size = SizeOf(spec.dtype);
  ExpectSound(places.size() * size <= values.size());
  std::string dense(spec.bytes(), '\0');
  for (size_t i = 0; i < places.size(); ++i) values.copy(&dense[places[i] * size], size, i * size);
  return Bytes::Own(std::move(dense));
}

}  // namespace opserve::tflite

// Rewrites of a valid graph, in the order that BuildGraph applies them. None changes a result.
#pragma once

#include "server/plan/graph.h"

namespace opserve {

// Drops the nodes that no output depends on.
void RemoveDeadNodes(Graph& graph);

// Merges a node into the one reader of its result, wherever Fuse allows.
void FuseNeighbours(Graph& graph);

// Points the readers of each view at the value that it views.
void RemoveViews(Graph& graph);

// Sets `used` and `shared` of every value.
void MarkValues(Graph& graph);

}  // namespace opserve

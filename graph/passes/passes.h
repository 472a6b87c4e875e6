// The compiler's passes, in the order in which it applies them. None changes a byte of a result.
#pragma once

#include "graph/graph.h"

namespace opserve {

// Makes common whatever the weights of a node are computed from, since a batch has one set of
// weights. Every result then gets the kind that follows from its inputs.
void AssignKinds(Graph& graph);

// Merges two transposes into one or none, if the nodes between them can work in the other layout.
void ChooseLayouts(Graph& graph);

// Joins neighbours into one node: a pad becomes a convolution's border, and a sum or a product
// becomes the epilogue of the node before it.
void FuseNeighbours(Graph& graph);

// Reorders constant weights with nodes of their own, which are then folded like any constant.
void PackWeights(Graph& graph);

}  // namespace opserve

/* Top-down's slots for one target, PMU and mode. They only mean something together, so they are
 * worked out over the same intervals, and a level is shown whole or not at all.
 *
 * A set is a tree. Its categories get their slots from their own formulas. Each node's slots are
 * then divided among its children, in proportion to the children's formulas. */
#pragma once

#include "formula_state.h"
#include "series/frame.h"

struct topdown_node {
    struct sample *sample;
    struct formula_state *formula;

    size_t level;    /* the number of its labels */
    bool starts_set; /* it is the first category of its PMU and mode */
    bool broken;     /* its formula lacks counts that the others have */
    double result;   /* of its formula, in this interval */
    double carry;    /* a category's: a fraction of a slot, or a debt */
    double weight;   /* a child's: its result when its siblings last had any */
};

typedef ARRAY(struct topdown_node *) topdown_nodes;

/* Puts a target's nodes in order: set by set, and each node before its children. */
void topdown_arrange(topdown_nodes *nodes);

/* Adds the pending slots to each sample's total, and says whether it is present. */
void topdown_advance(const topdown_nodes *nodes);

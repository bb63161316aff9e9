/* The third stage: which of the open kernel groups stay open. */
#pragma once

#include "pack.h"

/* A packing that continues as many of the previous plan's groups as it can while no request gets
 * less coverage than in `fresh`. `previous` may be NULL. */
struct packing carry_over(struct arena *arena, struct fit *fit, const struct requests *requests,
                          const struct packing *fresh, const struct plan *previous);

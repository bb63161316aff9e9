/* The first stage: what the configuration asks for on this machine, and what of that can count. */
#pragma once

#include "fit.h"
#include "requests.h"

/* Sections, events and formulas live in `kept`, for the plan to own; the rest is in `scratch`.
 * After an error in `notes`, nothing has been tried and no PMU is listed. */
struct requests select_requests(struct arena *kept, struct arena *scratch,
                                const struct plan_request *request, struct fit *fit,
                                struct notes *notes);

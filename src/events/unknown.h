/* What to say of a name that no source knows. */
#pragma once

#include "source.h"

/* Gives a failed query the best explanation there is: a bad modifier, or a name that is near. */
void unknown_explain(struct event_query *query);

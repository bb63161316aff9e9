/* What the planner's tests ask about the rig's plan. */
#pragma once

#include "support/rig.h"

#include "base/text.h"

/* The plan's groups on one PMU, as "a,b | c". */
static inline const char *groups_on(const char *pmu)
{
    string_list groups = {0};
    ARRAY_FOR_EACH (group, &rig.pipeline.plan->groups) {
        string_list labels = {0};
        ARRAY_FOR_EACH (event, &(*group)->members)
            ARRAY_APPEND(&test_arena, &labels, event->label);
        if (text_matches(pmu, (*group)->pmu))
            ARRAY_APPEND(&test_arena, &groups, text_join(&test_arena, &labels, ","));
    }
    return text_join(&test_arena, &groups, " | ");
}

/* The first group that feeds the series of this label. */
static inline const struct plan_group *group_that_exports(const char *label)
{
    ARRAY_FOR_EACH (group, &rig.pipeline.plan->groups)
        ARRAY_FOR_EACH (export, &(*group)->exports)
            if (text_equal(export->event.label, label))
                return *group;
    fail_msg("no group exports %s, of %s", label, groups_on("*"));
    __builtin_unreachable();
}

#include "plan/group_tester.h"

enum { INTEL_SLOTS = 0x400 };

struct event slots_leader_for(const struct event *event)
{
    struct event slots = *event;
    slots.label = "slots";
    slots.config = INTEL_SLOTS;
    slots.leads_topdown = true;
    slots.needs_slots = false;
    return slots;
}

#include "plan/oracle.h"

enum { INTEL_SLOTS = 0x400 };

struct event oracle_slots_leader(const struct event *event)
{
    struct event slots = *event;
    slots.label = "slots";
    slots.config = INTEL_SLOTS;
    slots.leads_topdown = true;
    slots.needs_slots = false;
    return slots;
}

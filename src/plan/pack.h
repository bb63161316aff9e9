/* The second stage: the requests on one PMU, packed into kernel groups. */
#pragma once

#include "rotation.h"

#define COVERAGE_NOISE 1e-6 /* from rounding */
#define LOW_COVERAGE 0.1    /* under this, a group misses short bursts */

/* How the flexible groups of CPUs and cgroups make room for those of processes. */
enum sharing {
    SHARING_NONE,     /* they are as large as will run */
    SHARING_COUNTERS, /* each takes just over half of the general counters, so no two run at once */
    SHARING_TICKS,    /* each takes all of them, and is followed by a tick that takes only one */
};

struct packing {
    const char *pmu; /* a scheduling_pmu */
    enum sharing sharing;
    bool pools; /* each flexible group that has room counts its section's continuous events too, */
    string_list unpooled; /* unless it counts one of these selections */
    packed_list groups;
    struct process_outlook outlook; /* of all processes together */
    /* packing_estimate fills these. */
    double *missed;   /* for each request, the share of the time that its group does not run */
    double shortfall; /* the same, with pools, added up over the continuous events */
};

typedef ARRAY(struct packing) packing_list;

/* Packs as if nothing were open, with the least sharing that lets every process count. It pools
 * where that gives the continuous events more time, keeps no other from running, and crowds no
 * process. */
struct packing pack(struct arena *arena, struct fit *fit, const struct requests *requests,
                    const char *pmu);

/* Packs in the way of `like`, starting from the groups in `seeds` where they still run. It takes
 * those over: they lose the members that nothing needs, and gain others only if `may_grow`. */
struct packing pack_around(struct arena *arena, struct fit *fit, const struct requests *requests,
                           const struct packing *like, const packed_list *seeds, bool may_grow);

/* Fills the coverage of its groups, once they are in their final order. */
void packing_estimate(struct arena *arena, struct fit *fit, const struct requests *requests,
                      struct packing *packing);

/* A group that takes over these members, for the section and the targets of `request`. */
struct packed_group *packed_group_new(struct arena *arena, const struct event_request *request,
                                      event_list members);

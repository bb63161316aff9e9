/* The open groups of one cgroup or process, or of the CPUs themselves, as in the kernel's contexts.
 */
#pragma once

#include "../collector.h"
#include "late_start.h"
#include "open_group.h"
#include "turns.h"

/* One of the plan's groups at one attachment. */
struct context_group {
    struct attachment at; /* its workload and its target's name only last until the next scan */
    struct open_group *open;
    struct rotating_group *rotating; /* goes with `open`; or NULL */
    struct links *links;
    struct pool *pool; /* that it counts for; or NULL */
    bool broken;       /* it must be opened anew */
    bool carried;      /* during a switch: the old and the new context both have it */
};

/* One of the plan's pools at one attachment. */
struct context_pool {
    struct attachment at;
    struct pool *pool;
    struct links *links;
};

struct context {
    const char *identity;                 /* the workloads', or "" for the CPUs */
    workload_list workloads;              /* one for each section that matches it */
    ARRAY(struct context_group) groups;   /* in the plan's order; all three are on the heap */
    ARRAY(struct context_group *) by_cpu; /* in the order of reading */
    ARRAY(struct context_pool) pools;
    size_t descriptors;     /* that its groups hold, once they are arranged */
    bool is_new_cgroup;     /* during a switch: it appeared while the plan stayed the same */
    struct late_start late; /* while that has missed some time, the groups have no links */
    bool broken;
    bool kept; /* during a switch: the old and the new state have its groups just as they are */
};

/* What opening one request's contexts has come to. */
struct opening {
    size_t held;    /* descriptors, of the old contexts and the new together */
    bool postponed; /* some groups wait for descriptors that the old contexts hold */
    ARRAY(struct counter_group *) shed; /* on the heap; see open_group_hold_shed */
};

/* Why the request wants a group closed here; or NULL. */
const struct error *context_obstacle(const struct collector_request *request,
                                     const struct attachment *at);

/* Gives a new context its groups: those of `old` where they still serve, and else new ones. */
void context_open(struct context *context, const struct context *old,
                  const struct collector_options *options, const struct collector_request *request,
                  struct opening *opening);

/* Gives each group its pool, its members and its timer, as the new plan has them. */
void context_arrange(struct context *context);

/* Declares its parts, which count from `now`; and takes them back. */
void context_link(struct context *context, struct store *store, const struct plan *plan,
                  uint64_t now);
void context_unlink(const struct context *context, struct store *store);

/* What one reading's contexts share. */
struct context_reader {
    uint64_t now;
    struct group_counts *counts; /* with room for the largest group */
    struct turns *turns;
    struct frame_stats *stats;
    size_t failures;      /* of reads */
    struct cpuset frozen; /* the CPUs that have been offline since their groups were opened */
};

/* Reads its groups and reports on its parts. The CPUs' context is read first, and only reports on
 * its rotating groups and its pools in context_finish_cpus, once all others have been read. */
void context_read(const struct context *context, struct context_reader *reader);
void context_finish_cpus(const struct context *context, struct context_reader *reader);

/* The CPU time of a cgroup whose groups have not been read yet. */
uint64_t context_peek_time(const struct context *context, uint64_t *values);

/* Closes the groups that no later context has carried over. */
void context_close(struct context *context);

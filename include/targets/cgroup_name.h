#pragma once

#include "base/memory.h"

/* Valid UTF-8, and distinct for distinct paths: a control character, a byte that is not UTF-8 and
 * each byte of U+FFFD itself become U+FFFD and two hex digits. */
const char *cgroup_label(struct arena *arena, const char *path);

/* What a path tells of its owner. Each is "" where it does not. */
struct cgroup_owner {
    const char *unit, *pod_uid, *container_id;
};

struct cgroup_owner cgroup_owner_of(struct arena *arena, const char *path);

#include "cgroup_tree.h"

#include "base/text.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>

/* A pattern is matched one part at a time. Each step leads from some cgroups to the next ones. */
struct step {
    struct cgroup_tree *tree;
    struct cgroup_watch *watch;
    cgroup_nodes reached;
};

/* With no parent, the root. */
static struct cgroup_node *find_child(struct cgroup_tree *tree, struct cgroup_node *parent,
                                      const char *name)
{
    const char *path = parent ? arena_printf(tree->arena, "%s/%s", parent->path, name) : "";
    struct cgroup_node *node = map_get(&tree->by_path, path);
    if (!node) {
        node = ARENA_NEW(tree->arena, struct cgroup_node);
        *node = (struct cgroup_node){path, .name = path + strlen(path) - strlen(name)};
        map_put(tree->arena, &tree->by_path, path, node);
        if (parent)
            ARRAY_APPEND(tree->arena, &parent->children, node);
    }
    node->searched |= parent && parent->searched;
    return node;
}

struct cgroup_node *cgroup_tree_node(struct cgroup_tree *tree, const char *path)
{
    struct cgroup_node *node = find_child(tree, NULL, "");
    const string_list names = text_split(tree->arena, path, "/");
    ARRAY_FOR_EACH (name, &names)
        node = find_child(tree, node, *name);
    return node;
}

/* A list from before the watch may lack a child that the watch will not tell of. */
static void watch_children(const struct step *step, struct cgroup_node *node)
{
    if (!step->watch || !node->searched || node->watched)
        return;
    cgroup_watch_add(step->watch, step->tree->dir, node->path, step->tree->notes);
    node->watched = true;
    node->listed = node->complete = false;
}

static const cgroup_nodes *list_children(const struct step *step, struct cgroup_node *node)
{
    struct cgroup_tree *tree = step->tree;
    watch_children(step, node);
    if (node->listed || !node->searched)
        return &node->children;
    DIR *directory = opendir(arena_printf(tree->arena, "%s%s", tree->dir, node->path));
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
            !text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            find_child(tree, node, entry->d_name);
    node->listed = true;
    node->complete = directory != NULL;
    if (directory)
        closedir(directory);
    return &node->children;
}

/* Checks each node's length only the first time. */
static void reach(struct step *step, struct cgroup_node *node)
{
    struct cgroup_tree *tree = step->tree;
    if (!node->step) {
        node->too_long = strlen(tree->dir) + strlen(node->path) >= PATH_MAX;
        tree->too_long += node->too_long;
    }
    if (node->step != tree->steps && !node->too_long)
        ARRAY_APPEND(tree->arena, &step->reached, node);
    node->step = tree->steps;
}

static void reach_children(struct step *step, struct cgroup_node *node)
{
    const cgroup_nodes *children = list_children(step, node);
    ARRAY_FOR_EACH (child, children)
        reach(step, *child);
}

/* "**" spans any number of levels; at the end, at least one, so that it leaves the parent out. */
static void step_to_any_depth(struct step *step, const cgroup_nodes *from, bool last)
{
    ARRAY_FOR_EACH (node, from)
        (last ? reach_children : reach)(step, *node);
    for (size_t i = 0; i < step->reached.count; i++)
        reach_children(step, step->reached.items[i]);
}

static void step_by_name(struct step *step, const cgroup_nodes *from, const char *name)
{
    ARRAY_FOR_EACH (node, from) {
        watch_children(step, *node);
        if (!(*node)->complete)
            reach(step, find_child(step->tree, *node, name));
        else
            ARRAY_FOR_EACH (child, &(*node)->children)
                if (text_equal((*child)->name, name))
                    reach(step, *child);
    }
}

/* For short names. glibc's strstr takes several times as long, as it builds a table first. */
static bool contains(const char *name, const char *text, size_t length)
{
    const char *at = strchr(name, *text);
    while (at && strncmp(at, text, length) != 0)
        at = strchr(at + 1, *text);
    return at;
}

/* Most names lack the glob's longest plain text, which is much quicker to tell than a match. */
static void step_by_glob(struct step *step, const cgroup_nodes *from, const char *glob)
{
    struct arena *arena = step->tree->arena;
    const string_list texts =
        text_split(arena, arena_strndup(arena, glob, strcspn(glob, "[")), "*?");
    const char *longest = "";
    ARRAY_FOR_EACH (text, &texts)
        longest = strlen(*text) > strlen(longest) ? *text : longest;
    size_t length = strlen(longest);
    ARRAY_FOR_EACH (node, from) {
        const cgroup_nodes *children = list_children(step, *node);
        ARRAY_FOR_EACH (child, children) /* systemd's names hold backslashes */
            if (contains((*child)->name, longest, length) &&
                !fnmatch(glob, (*child)->name, FNM_NOESCAPE))
                reach(step, *child);
    }
}

/* Returns what the last step reached. */
static cgroup_nodes begin_step(struct step *step)
{
    const cgroup_nodes from = step->reached;
    step->reached = (cgroup_nodes){0};
    step->tree->steps++;
    return from;
}

static cgroup_nodes match_path(struct step *step, const char *pattern)
{
    struct cgroup_tree *tree = step->tree;
    const char *pasted = "/sys/fs/cgroup/"; /* people paste whole paths */
    size_t skipped = text_starts_with(pattern, pasted) ? strlen(pasted) : 0;
    if (*tree->dir && text_starts_with(pattern, arena_printf(tree->arena, "%s/", tree->dir)))
        skipped = strlen(tree->dir);
    const string_list parts = text_split(tree->arena, pattern + skipped, "/");
    ARRAY_FOR_EACH (part, &parts) {
        if (text_equal(*part, "."))
            continue;
        const cgroup_nodes from = begin_step(step);
        if (text_equal(*part, "**"))
            step_to_any_depth(step, &from, part + 1 == parts.items + parts.count);
        else if (strpbrk(*part, "*?["))
            step_by_glob(step, &from, *part);
        else if (!text_equal(*part, ".."))
            step_by_name(step, &from, *part);
    }
    return step->reached;
}

static cgroup_nodes match_kinds(struct step *step, unsigned workloads)
{
    struct arena *arena = step->tree->arena;
    cgroup_nodes matches = {0};
    for (size_t i = 0; i < step->reached.count; i++) {
        struct cgroup_node *node = step->reached.items[i];
        if (!node->owner) {
            const struct cgroup_owner owner = cgroup_owner_of(arena, node->path);
            node->owner = arena_copy(arena, &owner, sizeof owner);
        }
        if (workloads_include(workloads, node->owner))
            ARRAY_APPEND(arena, &matches, node);
        if (workloads_may_be_below(workloads, node->owner))
            reach_children(step, node);
    }
    return matches;
}

size_t cgroup_patterns_count(const struct plan_section *section)
{
    return section->cgroups.count + (section->workloads != 0);
}

cgroup_nodes cgroup_tree_match(struct cgroup_tree *tree, const struct plan_section *section,
                               size_t pattern, struct cgroup_watch *watch)
{
    struct step step = {tree, .watch = watch};
    begin_step(&step);
    reach(&step, cgroup_tree_node(tree, ""));
    if (pattern == section->cgroups.count)
        return match_kinds(&step, section->workloads);
    const char *path = section->cgroups.items[pattern];
    return strlen(path) < PATH_MAX ? match_path(&step, path) : (cgroup_nodes){0};
}

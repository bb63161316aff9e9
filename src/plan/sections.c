/* Which [group] sections apply to this machine, and whom each counts. */
#include "planner.h"

#include "base/text.h"

static bool suits_machine(const struct config_group *group, const struct machine *machine)
{
    ARRAY_FOR_EACH (pattern, &group->cpu_model) {
        if (text_matches(pattern->text, machine->cpu_model))
            return true;
        ARRAY_FOR_EACH (pmu, &machine->pmus)
            if (pmu->kind == PMU_CORE && text_matches(pattern->text, pmu->cpu_model))
                return true;
    }
    return group->cpu_model.count == 0;
}

static string_list copy_texts(struct arena *arena, const config_list *list)
{
    string_list texts = {0};
    ARRAY_FOR_EACH (item, list)
        ARRAY_APPEND(arena, &texts, arena_strdup(arena, item->text));
    return texts;
}

static const char *describe_selection(struct arena *arena, const struct plan_section *section)
{
    if (section->scope == SCOPE_CGROUP)
        return arena_printf(arena, "%u cgroups\n%s", section->max_targets,
                            text_join(arena, &section->cgroups, "\n"));
    return section->scope == SCOPE_PROCESS ? arena_printf(arena, "process %s", section->name)
                                           : "cpus";
}

bool sections_coincide(const struct plan_section *left, const struct plan_section *right)
{
    return (left->command_pid && right->command_pid) ||
           text_equal(left->selection, right->selection);
}

static struct plan_section *make_section(struct planner *planner, const struct config_group *group)
{
    struct arena *arena = &planner->plan->arena;
    const struct machine *machine = planner->request.machine;
    struct plan_section *section = ARENA_NEW(arena, struct plan_section);
    *section = (struct plan_section){
        .name = arena_strdup(arena, group->name),
        .origin = planner_origin(planner, group->line),
        .cpus = machine->online,
        .required = group->required,
        .cgroups = copy_texts(arena, &group->cgroups),
        .processes = copy_texts(arena, &group->processes),
        .pid_file = group->pid_file ? arena_strdup(arena, group->pid_file) : NULL,
        .max_targets = group->max_targets,
        .command_pid = group->command_pid,
    };
    if (group->processes.count || group->pid_file || group->command_pid) {
        section->scope = SCOPE_PROCESS; /* counted wherever it runs */
    } else {
        section->scope = group->cgroups.count ? SCOPE_CGROUP : SCOPE_CPU;
        cpuset_intersect(&section->cpus, &group->cpus);
        cpuset_intersect(&section->cpus, &planner->plan->settings.cpus);
        if (!planner->plan->settings.count_isolated)
            cpuset_subtract(&section->cpus, &machine->isolated);
    }
    section->selection = describe_selection(arena, section);
    return section;
}

static void draft_group(struct planner *planner, const struct config_group *group)
{
    if (!suits_machine(group, planner->request.machine)) {
        notes_add(planner->notes, LOG_LEVEL_INFO,
                  "%s[group %s] is skipped: its cpu_model does not match this CPU, %s",
                  planner_origin(planner, group->line), group->name,
                  planner->request.machine->cpu_model);
        return;
    }
    struct draft *draft = ARENA_NEW(&planner->scratch, struct draft);
    *draft = (struct draft){.config = group, .section = make_section(planner, group)};
    ARRAY_APPEND(&planner->scratch, &planner->drafts, draft);
    ARRAY_APPEND(&planner->plan->arena, &planner->plan->sections, draft->section);
}

void sections_draft(struct planner *planner)
{
    ARRAY_FOR_EACH (group, &planner->request.config->groups)
        if (group->pinned)
            draft_group(planner, group);
    ARRAY_FOR_EACH (group, &planner->request.config->groups)
        if (!group->pinned)
            draft_group(planner, group);
}

#include "state.h"

#include "base/text.h"

/* A source of a formula, listed under the group that it comes from. */
struct use {
    const struct plan_formula *formula;
    const struct plan_source *source;
};

/* What the feeds of one group have in common. */
struct group_links {
    const struct plan_group *group;
    struct health **health; /* for each export */
    ARRAY(struct use) uses;
    struct map feeds; /* by site */
};

struct connector {
    struct wiring *wiring;
    struct ledger *ledger;
    struct arena scratch;
    struct map health_by_key;
};

static struct health *find_health(struct connector *connector, struct health wanted, bool *is_new)
{
    const char *key =
        arena_printf(&connector->scratch, "%d %s/%s", wanted.scope, wanted.pmu, wanted.event);
    struct health *health = map_get(&connector->health_by_key, key);
    *is_new = !health;
    if (!health) {
        struct wiring *wiring = connector->wiring;
        health = arena_copy(&wiring->arena, &wanted, sizeof wanted);
        map_put(&connector->scratch, &connector->health_by_key, key, health);
        ARRAY_APPEND(&wiring->arena, &wiring->snapshot.health, health);
    }
    return health;
}

static struct group_links link_group(struct connector *connector, const struct plan_group *group)
{
    struct group_links links = {.group = group};
    links.health = arena_alloc(&connector->scratch, group->exports.count * sizeof *links.health);
    for (size_t i = 0; i < group->exports.count; i++) {
        const struct plan_export *export = &group->exports.items[i];
        const struct health health = {export->event.label, export->event.pmu, group->name,
                                      export->help,        group->scope,      .why = ""};
        bool is_new;
        links.health[i] = find_health(connector, health, &is_new);
        links.health[i]->required |= group->required;
    }
    ARRAY_FOR_EACH (formula, &connector->wiring->plan->formulas)
        ARRAY_FOR_EACH (source, &(*formula)->sources)
            if (source->group == group)
                ARRAY_APPEND(&connector->scratch, &links.uses, (struct use){*formula, source});
    return links;
}

static void add_omissions(struct connector *connector)
{
    ARRAY_FOR_EACH (omission, &connector->wiring->plan->omissions) {
        if (omission->is_metric)
            continue;
        const struct health wanted = {omission->name, omission->pmu,   omission->section->name,
                                      omission->help, omission->scope, .why = ""};
        bool is_new;
        struct health *health = find_health(connector, wanted, &is_new);
        if (is_new || !omission->made_good) {
            health->problem = omission->cause;
            health->why = omission->why;
        }
    }
}

/* NULL if another section feeds this workload's series already. */
static struct account *claim(struct site *site, const struct plan_section *section,
                             const struct series *identity)
{
    struct account *account = site_account(site, identity);
    if (!account->feeder)
        account->feeder = section;
    bool same = text_equal(account->feeder->selection, section->selection);
    return same ? account : NULL;
}

static void add_outlet(struct connector *connector, struct feed *feed, struct site *site,
                       const struct group_links *links, size_t index)
{
    const struct plan_export *export = &links->group->exports.items[index];
    const struct event *event = &export->event;
    struct series identity = {.pmu = event->pmu, .name = event->label, .scale = event->scale};
    identity.family = export->health_only ? FAMILY_COUNT
                      : event->snapshot   ? FAMILY_LEVEL
                                          : (enum family)(FAMILY_EVENTS + (int)event->unit);
    if (export->health_only) {
        identity.detail = links->group->name;
        identity.scale = 1;
    }
    struct outlet outlet = {export, claim(site, links->group->section, &identity), NULL};
    if (!outlet.account)
        return;
    outlet.account->health = links->health[index];
    if (connector->wiring->plan->settings.raw && identity.family < FAMILY_LEVEL) {
        identity.family = FAMILY_RAW;
        identity.scale = 1;
        outlet.raw = site_account(site, &identity);
    }
    ARRAY_APPEND(&connector->wiring->arena, &feed->outlets, outlet);
}

static void add_tap(struct connector *connector, struct feed *feed, struct site *site,
                    const struct use *use)
{
    const struct plan_formula *formula = use->formula;
    if (site->place.cpu != NO_LABEL && !cpuset_has(&formula->cpus, site->place.cpu))
        return;
    if (formula->machine_wide) {
        const struct place machine = place_unlabelled(formula->scope);
        site = ledger_site(connector->ledger, &machine);
    }
    const struct series identity = {
        .family = !formula->slots   ? FAMILY_METRIC
                  : formula->detail ? FAMILY_DETAIL_SLOTS
                                    : FAMILY_SLOTS,
        .pmu = formula->pmu,
        .name = formula->name,
        .mode = formula->mode,
        .detail = formula->detail,
        .scale = 1,
    };
    struct account *account = site_account(site, &identity);
    if (!account->feeder)
        account->meter = meter_bind(account->meter, formula);
    if (!claim(site, formula->section, &identity) || !meter_accepts(account->meter, formula))
        return;
    ARRAY_APPEND(&connector->wiring->arena, &feed->taps,
                 (struct tap){use->source, &formula->cpus, account->meter});
}

static const struct feed *find_feed(struct connector *connector, struct group_links *links,
                                    const struct place *place)
{
    struct site *site = ledger_site(connector->ledger, place);
    struct feed *feed = map_get(&links->feeds, site->key);
    if (feed)
        return feed;
    feed = ARENA_NEW(&connector->wiring->arena, struct feed);
    map_put(&connector->scratch, &links->feeds, site->key, feed);
    for (size_t i = 0; i < links->group->exports.count; i++)
        add_outlet(connector, feed, site, links, i);
    ARRAY_FOR_EACH (use, &links->uses)
        add_tap(connector, feed, site, use);

    struct series times = {.pmu = links->group->pmu, .name = links->group->name, .scale = 1e-9};
    times.family = FAMILY_ENABLED;
    feed->enabled = site_account(site, &times);
    times.family = FAMILY_RUNNING;
    feed->running = site_account(site, &times);
    return feed;
}

static void connect_timer(struct connector *connector, struct instance *instance)
{
    const struct target *target = instance->target;
    const struct instance *timer = NULL;
    if (target->group->timer)
        timer =
            map_get(&connector->wiring->instances_by_key,
                    target_key(&connector->scratch, target->group->timer, -1, target->workload));
    if (timer && timer != instance->timer) /* either may have been open for longer */
        instance->timeline.enabled = timer->timeline.running;
    instance->timer = timer;
}

/* Targets come in the order of the groups, and a workload's CPUs side by side. */
static void connect_group(struct connector *connector, const struct plan_group *group, size_t *next)
{
    const instance_list *instances = &connector->wiring->instances;
    struct group_links links = link_group(connector, group);
    const struct instance *last = NULL;
    for (; *next < instances->count && instances->items[*next]->target->group == group; ++*next) {
        struct instance *instance = instances->items[*next];
        const struct target *target = instance->target;
        if (group->support)
            instance->feed = NULL;
        else if (last && target->workload && target->workload == last->target->workload)
            instance->feed = last->feed;
        else
            instance->feed = find_feed(connector, &links, &target->place);
        connect_timer(connector, instance);
        last = instance;
    }
}

void wiring_connect(struct wiring *wiring, struct ledger *ledger)
{
    struct connector connector = {.wiring = wiring, .ledger = ledger};
    ledger->wiring++;
    size_t next = 0;
    ARRAY_FOR_EACH (group, &wiring->plan->groups) {
        connect_group(&connector, *group, &next);
        wiring->snapshot.scopes[(*group)->scope] = true;
    }
    add_omissions(&connector);
    arena_free(&connector.scratch);

    size_t count = wiring->snapshot.health.count;
    wiring->baseline_health = arena_alloc(&wiring->arena, count * sizeof(struct health));
    for (size_t i = 0; i < count; i++)
        wiring->baseline_health[i] = *wiring->snapshot.health.items[i];
}

void wiring_list_series(struct wiring *wiring, const struct ledger *ledger)
{
    struct snapshot *snapshot = &wiring->snapshot;
    snapshot->generation = ledger->wiring;
    ARRAY_FOR_EACH (item, &ledger->sites) {
        const struct site *site = *item;
        bool wired = site->wiring == ledger->wiring;
        if (!wired && !site_shows_last_totals(site))
            continue;
        if (site->place.scope == SCOPE_CGROUP)
            ARRAY_APPEND(&wiring->arena, &snapshot->cgroups, site->place.name);
        ARRAY_FOR_EACH (account, &site->accounts) {
            if ((*account)->wiring != site->wiring)
                continue;
            if (wired)
                ARRAY_APPEND(&wiring->arena, &wiring->accounts, *account);
            if ((*account)->series.family != FAMILY_COUNT)
                ARRAY_APPEND(&wiring->arena, &snapshot->series, &(*account)->series);
        }
    }
}

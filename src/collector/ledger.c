#include "ledger.h"

#include "base/buffer.h"

#include <math.h>
#include <stdlib.h>

/* Past this many departed cgroups, the oldest go before their grace period ends. */
enum { MOST_LINGERING = 1024 };

bool family_is_gauge(enum family family)
{
    return family == FAMILY_LEVEL || family == FAMILY_METRIC;
}

double series_value(const struct series *series)
{
    return family_is_gauge(series->family) ? series->level : (double)series->total * series->scale;
}

static void add_site(struct ledger *ledger, struct site *site)
{
    map_put(&ledger->arena, &ledger->sites_by_key, site->key, site);
    ARRAY_APPEND(&ledger->arena, &ledger->sites, site);
}

struct site *ledger_site(struct ledger *ledger, const struct place *place)
{
    struct buffer key = {0};
    buffer_printf(&key, "%d %x %x %x %x %x %s", place->scope, (unsigned)place->cpu,
                  (unsigned)place->package, (unsigned)place->core, (unsigned)place->numa_node,
                  (unsigned)place->domain, place->name ? place->name : "");
    struct site *site = map_get(&ledger->sites_by_key, buffer_text(&key));
    if (!site) {
        site = xcalloc(1, sizeof *site);
        site->key = arena_strdup(&site->arena, key.data);
        site->place = *place;
        site->place.name = place->name ? arena_strdup(&site->arena, place->name) : NULL;
        add_site(ledger, site);
    }
    buffer_free(&key);
    site->wiring = ledger->wiring;
    site->lingering = false;
    return site;
}

static struct account *new_account(struct site *site, const char *key,
                                   const struct series *identity)
{
    struct arena *arena = &site->arena;
    struct account *account = ARENA_NEW(arena, struct account);
    account->series = (struct series){
        .scale = identity->scale,
        .family = identity->family,
        .place = &site->place,
        .pmu = arena_strdup(arena, identity->pmu),
        .name = arena_strdup(arena, identity->name),
        .mode = identity->mode ? identity->mode : "", /* a constant */
        .detail = identity->detail ? arena_strdup(arena, identity->detail) : "",
    };
    map_put(arena, &site->accounts_by_key, arena_strdup(arena, key), account);
    ARRAY_APPEND(arena, &site->accounts, account);
    return account;
}

struct account *site_account(struct site *site, const struct series *identity)
{
    struct buffer key = {0};
    buffer_printf(&key, "%d %s %s %s %s", identity->family, identity->pmu,
                  identity->mode ? identity->mode : "", identity->detail ? identity->detail : "",
                  identity->name);
    struct account *account = map_get(&site->accounts_by_key, buffer_text(&key));
    if (!account)
        account = new_account(site, key.data, identity);
    buffer_free(&key);

    struct series *series = &account->series;
    if (series->scale != identity->scale) { /* a reload gave the label another event */
        series->total = (wide)fmin(ceil(series_value(series) / identity->scale), 0x1p127);
        series->scale = identity->scale;
    }
    if (account->wiring != site->wiring)
        account->feeder = NULL;
    account->wiring = site->wiring;
    return account;
}

static void site_free(struct site *site)
{
    ARRAY_FOR_EACH (account, &site->accounts)
        meter_free((*account)->meter);
    arena_free(&site->arena);
    free(site);
}

static void drop_idle_meters(struct site *site, uint64_t wiring)
{
    ARRAY_FOR_EACH (item, &site->accounts) {
        struct account *account = *item;
        if (account->wiring == wiring)
            continue;
        meter_free(account->meter);
        account->meter = NULL;
        if (!site_shows_last_totals(site) || family_is_gauge(account->series.family))
            account->series.present = false;
    }
}

void ledger_sweep(struct ledger *ledger, uint64_t now, uint64_t expires, bool departed)
{
    struct ledger old = *ledger;
    *ledger = (struct ledger){.wiring = old.wiring};
    size_t lingering = 0;
    ARRAY_FOR_EACH (item, &old.sites) {
        struct site *site = *item;
        if (site->place.name && site->wiring + 1 == old.wiring) {
            site->lingering = true;
            site->departed = departed;
            site->expires = expires;
        }
        site->lingering &= site->expires > now;
        lingering += site->lingering;
    }
    ARRAY_FOR_EACH (item, &old.sites) {
        struct site *site = *item;
        if (site->lingering && site->wiring + 1 < old.wiring && lingering > MOST_LINGERING) {
            site->lingering = false;
            lingering--;
        }
        drop_idle_meters(site, old.wiring);
        /* Only cgroups are without number. Other places keep their totals for when they return. */
        if (site->place.scope == SCOPE_CGROUP && site->wiring != old.wiring && !site->lingering)
            site_free(site);
        else
            add_site(ledger, site);
    }
    arena_free(&old.arena);
}

bool ledger_has_expired(const struct ledger *ledger, uint64_t now)
{
    ARRAY_FOR_EACH (site, &ledger->sites)
        if ((*site)->lingering && (*site)->expires <= now)
            return true;
    return false;
}

void ledger_free(struct ledger *ledger)
{
    ARRAY_FOR_EACH (site, &ledger->sites)
        site_free(*site);
    arena_free(&ledger->arena);
}

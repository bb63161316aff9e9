/* Which CPUs there are, and what they share. */
#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "loader.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

enum { NOT_GIVEN = -1, NO_CLUSTER = 65535, CACHE_INDEXES = 8 };

bool cpu_list_read(struct cpuset *set, const char *folder, const char *name)
{
    struct arena scratch = {0};
    struct error ignored;
    const char *text = file_text(&scratch, "%s/%s", folder, name);
    *set = (struct cpuset){0};
    bool valid = text && cpuset_parse(set, text, &ignored); /* nohz_full may read "(null)" */
    arena_free(&scratch);
    return valid;
}

/* Old kernels give only a mask, such as "00000001,0000000f". */
static struct cpuset read_list_or_mask(const char *folder, const char *list, const char *mask)
{
    struct cpuset set;
    if (cpu_list_read(&set, folder, list))
        return set;
    struct arena scratch = {0};
    const char *text = file_text(&scratch, "%s/%s", folder, mask);
    int first = 0;
    for (size_t at = text ? strlen(text) : 0; at-- > 0 && first < CPUSET_SIZE;) {
        int digit = tolower((unsigned char)text[at]);
        if (!isxdigit(digit))
            continue;
        int bits = isdigit(digit) ? digit - '0' : digit - 'a' + 10;
        for (int bit = 0; bit < 4; bit++, first++)
            if (bits >> bit & 1)
                cpuset_add(&set, first);
    }
    arena_free(&scratch);
    return set;
}

/* The N of "cpuN" or "nodeN", or NOT_GIVEN. */
static int numbered(const char *name, const char *prefix)
{
    uint64_t number;
    bool valid = text_starts_with(name, prefix) && text_to_u64(name + strlen(prefix), &number);
    return valid && number < CPUSET_SIZE ? (int)number : NOT_GIVEN;
}

static struct cpuset list_cpu_folders(const char *root)
{
    struct arena scratch = {0};
    struct cpuset set = {0};
    string_list names = file_list(&scratch, CPU_FOLDER, root);
    ARRAY_FOR_EACH (name, &names)
        cpuset_add(&set, numbered(*name, "cpu"));
    arena_free(&scratch);
    return set;
}

struct cpuset topology_online(const char *root)
{
    struct arena scratch = {0};
    struct cpuset online;
    if (!cpu_list_read(&online, arena_printf(&scratch, CPU_FOLDER, root), "online")) {
        struct cpuset present = list_cpu_folders(root);
        CPUSET_FOR_EACH (cpu, &present)
            if (file_number(1, CPU_FOLDER "/cpu%d/online", root, cpu) != 0)
                cpuset_add(&online, cpu);
    }
    arena_free(&scratch);
    return online;
}

static int read_id(const char *folder, const char *name)
{
    long id = file_number(NOT_GIVEN, "%s/%s", folder, name);
    return id < 0 || id > INT_MAX ? NOT_GIVEN : (int)id;
}

/* The lowest online CPU of a set that holds `cpu`; else `fallback`. */
static int first_sharer(const struct machine *machine, const struct cpu *cpu, struct cpuset set,
                        int fallback)
{
    cpuset_intersect(&set, &machine->online);
    return cpuset_has(&set, cpu->id) ? cpuset_next(&set, 0) : fallback;
}

static struct cpuset read_l3_sharers(struct machine_loader *loader, const struct cpu *cpu)
{
    for (int index = 0; index < CACHE_INDEXES; index++) {
        int tried = (index + 3) % CACHE_INDEXES; /* it is nearly always index3 */
        const char *folder = arena_printf(&loader->scratch, CPU_FOLDER "/cpu%d/cache/index%d",
                                          loader->machine->root, cpu->id, tried);
        if (read_id(folder, "level") == 3)
            return read_list_or_mask(folder, "shared_cpu_list", "shared_cpu_map");
    }
    return (struct cpuset){0};
}

/* Where firmware gives no id, packages are told apart by their CPUs and numbered in order. */
static void read_package(struct machine *machine, struct cpu *cpu, const char *folder)
{
    cpu->package = read_id(folder, "physical_package_id");
    if (cpu->package == NOT_GIVEN) {
        struct cpuset siblings = read_list_or_mask(folder, "core_siblings_list", "core_siblings");
        int first = first_sharer(machine, cpu, siblings, machine->cpus.items[0].id);
        cpu->package = 0;
        if (first != cpu->id)
            cpu->package = machine_cpu(machine, first)->package;
        for (const struct cpu *other = machine->cpus.items; first == cpu->id && other < cpu;
             other++)
            cpu->package += other->first_of[LEVEL_PACKAGE] == other->id;
    }
    const struct cpu *first = machine->cpus.items;
    while (first->package != cpu->package)
        first++;
    for (size_t level = 0; level < LEVEL_COUNT; level++)
        cpu->first_of[level] = first->id;
}

static void read_cpu(struct machine_loader *loader, struct cpu *cpu)
{
    struct machine *machine = loader->machine;
    const char *folder =
        arena_printf(&loader->scratch, CPU_FOLDER "/cpu%d/topology", machine->root, cpu->id);
    read_package(machine, cpu, folder);
    int *first_of = cpu->first_of, package = first_of[LEVEL_PACKAGE];

    struct cpuset set = read_list_or_mask(folder, "thread_siblings_list", "thread_siblings");
    first_of[LEVEL_CORE] = first_sharer(machine, cpu, set, cpu->id);
    cpu->core = read_id(folder, "core_id");
    first_of[LEVEL_L3] = first_sharer(machine, cpu, read_l3_sharers(loader, cpu), package);

    /* Without an id, the kernel lists each CPU as a die and a cluster of its own. */
    if (read_id(folder, "die_id") != NOT_GIVEN && cpu_list_read(&set, folder, "die_cpus_list"))
        first_of[LEVEL_DIE] = first_sharer(machine, cpu, set, package);
    int cluster = read_id(folder, "cluster_id");
    if (cluster != NOT_GIVEN && cluster != NO_CLUSTER &&
        cpu_list_read(&set, folder, "cluster_cpus_list"))
        first_of[LEVEL_CLUSTER] = first_sharer(machine, cpu, set, package);
}

static bool core_ids_are_distinct(struct machine_loader *loader)
{
    struct map cores = {0};
    ARRAY_FOR_EACH (cpu, &loader->machine->cpus) {
        const char *key = arena_printf(&loader->scratch, "%d/%d", cpu->package, cpu->core);
        const struct cpu *other = map_get(&cores, key);
        if (cpu->core == NOT_GIVEN ||
            (other && other->first_of[LEVEL_CORE] != cpu->first_of[LEVEL_CORE]))
            return false;
        map_put(&loader->scratch, &cores, key, cpu);
    }
    return true;
}

static void read_nodes(struct machine_loader *loader)
{
    struct machine *machine = loader->machine;
    const char *nodes = arena_printf(&loader->scratch, "%s/sys/devices/system/node", machine->root);
    string_list names = file_list(&loader->scratch, "%s", nodes);
    ARRAY_FOR_EACH (cpu, &machine->cpus)
        cpu->first_of[LEVEL_NODE] = machine->cpus.items[0].id; /* no NUMA is one node */
    ARRAY_FOR_EACH (name, &names) {
        int node = numbered(*name, "node");
        if (node == NOT_GIVEN)
            continue;
        const char *folder = arena_printf(&loader->scratch, "%s/%s", nodes, *name);
        struct cpuset members = read_list_or_mask(folder, "cpulist", "cpumap");
        ARRAY_FOR_EACH (cpu, &machine->cpus) {
            if (cpuset_has(&members, cpu->id)) {
                cpu->numa_node = node;
                cpu->first_of[LEVEL_NODE] = first_sharer(machine, cpu, members, cpu->id);
            }
        }
    }
}

void topology_read(struct machine_loader *loader)
{
    struct machine *machine = loader->machine;
    CPUSET_FOR_EACH (id, &machine->online)
        ARRAY_APPEND(&machine->arena, &machine->cpus, (struct cpu){.id = id});
    ARRAY_FOR_EACH (cpu, &machine->cpus)
        read_cpu(loader, cpu);
    /* Some machines count cores afresh in each die or cluster. */
    if (!core_ids_are_distinct(loader))
        ARRAY_FOR_EACH (cpu, &machine->cpus)
            cpu->core = cpu->first_of[LEVEL_CORE];
    read_nodes(loader);

    const char *folder = arena_printf(&loader->scratch, CPU_FOLDER, machine->root);
    struct cpuset present, tickless;
    if (!cpu_list_read(&present, folder, "present"))
        present = list_cpu_folders(machine->root);
    cpuset_unite(&present, &machine->online);
    machine->present_cpus = cpuset_count(&present);
    cpu_list_read(&machine->isolated, folder, "isolated");
    cpu_list_read(&tickless, folder, "nohz_full");
    cpuset_unite(&machine->isolated, &tickless);
}

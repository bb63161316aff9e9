#include "source.h"

#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

struct event event_on(const struct pmu *pmu, const char *source, const char *label)
{
    return (struct event){
        .label = label,
        .source = source,
        .description = "",
        .pmu = pmu->name,
        .pmu_kind = pmu->kind,
        .type = pmu->type,
        .scale = 1,
        .formula_scale = 1,
    };
}

const string_list *resolver_folder(struct resolver *resolver, const struct pmu *pmu,
                                   const char *folder)
{
    static const string_list nothing;
    if (!pmu->path)
        return &nothing;
    struct buffer key = {0};
    buffer_printf(&key, "%s/%s", pmu->name, folder);
    string_list *names = map_get(&resolver->folders, buffer_text(&key));
    if (!names) {
        names = ARENA_NEW(&resolver->arena, string_list);
        *names = file_list(&resolver->arena, "%s/%s", pmu->path, folder);
        map_put(&resolver->arena, &resolver->folders,
                arena_strdup(&resolver->arena, buffer_text(&key)), names);
    }
    buffer_free(&key);
    return names;
}

const char *resolver_entry(struct resolver *resolver, const struct pmu *pmu, const char *folder,
                           const char *name)
{
    const string_list *entries = resolver_folder(resolver, pmu, folder);
    ARRAY_FOR_EACH (entry, entries)
        if (text_equal_nocase(*entry, name))
            return *entry;
    return NULL;
}

/* A unit's number is decimal, or an address in hexadecimal. As in perf, an address has at least
 * three digits, so that the "df" of amd_df is none. */
static bool is_unit_number(const char *text)
{
    size_t length = strlen(text);
    return length && strspn(text, length > 2 ? "0123456789abcdefABCDEF" : "0123456789") == length;
}

size_t pmu_family_length(const char *name)
{
    const char *last = strrchr(name, '_');
    return last && last > name && is_unit_number(last + 1) ? (size_t)(last - name) : strlen(name);
}

size_t pmu_stem_length(const char *name)
{
    size_t length = pmu_family_length(name);
    if (!name[length])
        while (length && isdigit((unsigned char)name[length - 1]))
            length--;
    return length;
}

/* "imc" covers imc_0 and imc0, but neither imc_free_running_0 nor, as "imc_1", imc_10. */
static bool is_instance_of(const char *kind, const char *name)
{
    size_t length = strlen(kind);
    if (!length || strncasecmp(kind, name, length) != 0)
        return false;
    const char *number = name + length;
    if (*number == '_')
        number++;
    else if (isdigit((unsigned char)kind[length - 1]))
        return false;
    return is_unit_number(number);
}

bool pmu_name_matches(const char *pattern, const char *name)
{
    static const char prefix[] = "uncore_";
    if (text_matches(pattern, name) || is_instance_of(pattern, name))
        return true;
    return text_starts_with(name, prefix) && pmu_name_matches(pattern, name + strlen(prefix));
}

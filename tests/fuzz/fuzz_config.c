/* The configuration file, and the checks that need no machine. */
#include "fuzz.h"
#include "plan/plan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct notes notes = {0};
    struct config *config = config_parse("/etc/pmu.ini", (const char *)data, size, &notes);
    REQUIRE(!config == (notes.errors > 0));
    if (config) {
        REQUIRE(config->groups.count > 0 && config->collector.rescan_interval > 0);
        bool valid = plan_check_syntax(config, &notes);
        REQUIRE(valid == (notes.errors == 0));
    }
    config_free(config);
    notes_free(&notes);
    return 0;
}

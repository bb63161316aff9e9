/* The whole program on the simulator, steered by the commands in PMU_SCENARIO. */
#include "cli/cli.h"
#include "support/simulator.h"

#include <stdlib.h>

static struct backend *make_simulator(const char *root)
{
    (void)root;
    const char *scenario = getenv("PMU_SCENARIO");
    struct backend *backend = simulator_new(&monotonic_clock);
    simulator_command(backend, scenario ? scenario : "");
    return backend;
}

int main(int argc, char **argv)
{
    return cli_main(argc, argv, make_simulator);
}

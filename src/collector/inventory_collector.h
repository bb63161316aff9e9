/* The series that need no counter: the CPUs, the machine, the version and the targets left out. */
#pragma once

#include "collector.h"

struct collector *inventory_collector_new(const struct collector_options *options);

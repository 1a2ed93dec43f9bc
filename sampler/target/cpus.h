// The CPUs that threads can run on.
#pragma once

#include <sched.h>
#include <stdbool.h>

#define MAX_CPUS 8192 // The most that Linux can be built for.

struct cpus {
	cpu_set_t words[MAX_CPUS / CPU_SETSIZE];
};

// Those that are online now. A virtual machine may have many more that are only possible.
struct cpus cpus_online(void);

static inline size_t cpus_count(const struct cpus *cpus)
{
	return (size_t)CPU_COUNT_S(sizeof(*cpus), cpus->words);
}

static inline bool cpus_hold(const struct cpus *cpus, int cpu)
{
	return CPU_ISSET_S((size_t)cpu, sizeof(*cpus), cpus->words);
}

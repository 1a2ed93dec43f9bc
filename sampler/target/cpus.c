#include "sampler/target/cpus.h"

#include <fcntl.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/target/procfs.h"

static void add_range(struct cpus *cpus, size_t first, size_t last)
{
	for (size_t cpu = first; cpu <= MIN(last, MAX_CPUS - 1); cpu++)
		CPU_SET_S(cpu, sizeof(*cpus), cpus->words);
}

struct cpus cpus_online(void)
{
	// LXC makes up the kernel's list, but our affinity has the real numbers.
	struct cpus cpus = { 0 };
	sched_getaffinity(getpid(), sizeof(cpus), cpus.words);
	SCOPED(free_pointer)
	char *list = procfs_read_all(AT_FDCWD, "/sys/devices/system/cpu/online");
	if (!list)
		add_range(&cpus, 0, (size_t)sysconf(_SC_NPROCESSORS_CONF) - 1);
	// As in "0-3,8,10-11".
	for (char *rest = list; rest; rest = *rest == ',' ? rest + 1 : NULL) {
		size_t first = strtoul(rest, &rest, 10);
		add_range(&cpus, first, *rest == '-' ? strtoul(rest + 1, &rest, 10) : first);
	}
	return cpus;
}

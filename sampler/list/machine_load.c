#include "sampler/list/machine_load.h"

#include <fcntl.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/target/procfs.h"

// The first line of /proc/stat. A guest's time, which follows, is a part of the first two.
enum {
	TICKS_USER,
	TICKS_NICE,
	TICKS_SYSTEM,
	TICKS_IDLE,
	TICKS_IO_WAIT,
	TICKS_IRQ,
	TICKS_SOFT_IRQ,
	TICKS_STOLEN
};

static struct machine_counters read_counters(unsigned *cpus)
{
	struct machine_counters counters = { .read_at = clock_now() };
	SCOPED(free_pointer) char *text = procfs_read_all(AT_FDCWD, "/proc/stat");
	if (!text)
		return counters;
	char *rest = strchrnul(text, ' ');
	for (size_t i = 0; i < CPU_STATES; i++)
		counters.ticks[i] = strtoull(rest, &rest, 10);
	for (const char *line = rest; (line = strstr(line + 1, "\ncpu"));)
		++*cpus;
	const char *forks = strstr(rest, "\nprocesses ");
	counters.forks = forks ? strtoull(strchr(forks, ' '), NULL, 10) : 0;
	return counters;
}

static void read_cpus(struct machine_counters *before, struct machine_load *load)
{
	struct machine_counters now = read_counters(&load->cpus);
	double passed[CPU_STATES];
	double all = 0;
	// The time that is counted as waiting for I/O can go backwards.
	for (size_t i = 0; i < CPU_STATES; i++) {
		passed[i] = (double)(now.ticks[i] - MIN(before->ticks[i], now.ticks[i]));
		all += passed[i];
	}
	all = MAX(all, 1);
	load->user = (passed[TICKS_USER] + passed[TICKS_NICE]) / all;
	load->system = (passed[TICKS_SYSTEM] + passed[TICKS_IRQ] + passed[TICKS_SOFT_IRQ]) / all;
	load->io_wait = passed[TICKS_IO_WAIT] / all;
	load->stolen = passed[TICKS_STOLEN] / all;
	load->forks = (double)(now.forks - MIN(before->forks, now.forks)) * (double)SECOND /
		      (double)MAX(now.read_at - before->read_at, 1);
	*before = now;
}

static uint64_t bytes_of(const char *meminfo, const char *key)
{
	return 1024 * strtoull(procfs_status_field(meminfo, key), NULL, 10);
}

static double read_pressure(const char *path)
{
	char text[256];
	const char *value =
		procfs_read(AT_FDCWD, path, text, sizeof(text)) ? strchr(text, '=') : NULL;
	return value ? strtod(value + 1, NULL) : -1;
}

struct machine_load machine_load_read(struct machine_counters *counters)
{
	struct machine_load load = { .averages = { -1 },
				     .cpu_pressure = read_pressure("/proc/pressure/cpu"),
				     .io_pressure = read_pressure("/proc/pressure/io"),
				     .memory_pressure = read_pressure("/proc/pressure/memory") };
	read_cpus(counters, &load);
	getloadavg(load.averages, ARRAY_SIZE(load.averages));
	SCOPED(free_pointer) char *meminfo = procfs_read_all(AT_FDCWD, "/proc/meminfo");
	load.memory = bytes_of(meminfo, "MemTotal");
	load.memory_used = load.memory - bytes_of(meminfo, "MemAvailable");
	load.swap_used = bytes_of(meminfo, "SwapTotal") - bytes_of(meminfo, "SwapFree");
	return load;
}

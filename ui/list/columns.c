#include "ui/list/columns.h"

#include <inttypes.h>
#include <stdio.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"

#define CPU_OF_STUCK 0.05 // A stuck process ranks as if it used this much.

const struct column list_columns[COLUMN_COUNT] = {
	[COLUMN_PID] = { "PID", 0, 0, false },
	[COLUMN_USER] = { "USER", 8, 60, true },
	[COLUMN_CONTAINER] = { "CONTAINER/UNIT", 0, 100, true },
	[COLUMN_CPU] = { "CPU%", 5, 0, false },
	[COLUMN_WAITING] = { "WAIT%", 5, 50, false },
	[COLUMN_RUNNING] = { "RUN", 3, 70, false },
	[COLUMN_UNINTERRUPTIBLE] = { "D", 3, 70, false },
	[COLUMN_THREADS] = { "THR", 5, 120, false },
	[COLUMN_MEMORY] = { "MEM", 4, 80, false },
	[COLUMN_TIME] = { "TIME", 6, 130, false },
	[COLUMN_COMMAND] = { "COMMAND", 0, 0, true },
};

#define FIGURE(...)                                                                                \
	({                                                                                         \
		struct figure figure_;                                                             \
		snprintf(figure_.text, sizeof(figure_.text), __VA_ARGS__);                         \
		figure_;                                                                           \
	})

struct figure figure_of_bytes(uint64_t bytes)
{
	if (!bytes)
		return FIGURE("0");
	double amount = (double)bytes / 1024;
	const char *unit = "KMGTPE";
	for (; amount >= 999.5; unit++)
		amount /= 1024;
	return FIGURE("%.*f%c", amount < 9.95, amount, *unit);
}

static struct figure format_load(double load)
{
	return FIGURE("%.*f", load < 9.9995, 100 * load);
}

static struct figure format_time(int64_t time)
{
	int64_t seconds = time / SECOND;
	int64_t minutes = seconds / 60;
	if (minutes < 60)
		return FIGURE("%" PRId64 ":%02" PRId64, minutes, seconds % 60);
	if (minutes / 60 < 100)
		return FIGURE("%" PRId64 "h%02" PRId64 "m", minutes / 60, minutes % 60);
	return FIGURE("%" PRId64 "d", minutes / 60 / 24);
}

static struct figure format_count(unsigned count)
{
	return count < 1000 ? FIGURE("%u", count) : FIGURE("%uk", count / 1000);
}

struct figure column_format(enum column_id column, const struct listed_process *process)
{
	const struct process_activity *activity = &process->activity;
	switch (column) {
	case COLUMN_PID:
		return FIGURE("%d", process->pid);
	case COLUMN_USER:
		return FIGURE("%s", process->user.text);
	case COLUMN_CONTAINER:
		return FIGURE("%s", process->container.text);
	case COLUMN_CPU:
		return format_load(activity->cpu);
	case COLUMN_WAITING:
		return format_load(activity->waiting);
	case COLUMN_RUNNING:
		return format_count(activity->running);
	case COLUMN_UNINTERRUPTIBLE:
		return format_count(activity->uninterruptible);
	case COLUMN_THREADS:
		return FIGURE("%u", activity->threads);
	case COLUMN_MEMORY:
		return figure_of_bytes(activity->resident);
	case COLUMN_TIME:
		return format_time(activity->cpu_time);
	case COLUMN_COMMAND:
	case COLUMN_COUNT:
		break;
	}
	return (struct figure){ "" };
}

bool process_is_stuck(const struct listed_process *process)
{
	return process->activity.uninterruptible || activity_is_starved(&process->activity) ||
	       process->is_silent;
}

static double rank_by_cpu(const struct listed_process *process)
{
	return MAX(process->activity.cpu, process_is_stuck(process) ? CPU_OF_STUCK : 0);
}

static int compare_by(enum column_id column, const struct listed_process *a,
		      const struct listed_process *b)
{
	const struct process_activity *left = &a->activity;
	const struct process_activity *right = &b->activity;
	switch (column) {
	case COLUMN_USER:
		return strcmp(a->user.text, b->user.text);
	case COLUMN_CONTAINER:
		return COMPARE(!a->container.text[0], !b->container.text[0])
			       ?: strcmp(a->container.text, b->container.text);
	case COLUMN_CPU:
		return COMPARE(rank_by_cpu(b), rank_by_cpu(a));
	case COLUMN_WAITING:
		return COMPARE(right->waiting, left->waiting);
	case COLUMN_RUNNING:
		return COMPARE(right->running, left->running);
	case COLUMN_UNINTERRUPTIBLE:
		return COMPARE(right->uninterruptible, left->uninterruptible);
	case COLUMN_THREADS:
		return COMPARE(right->threads, left->threads);
	case COLUMN_MEMORY:
		return COMPARE(right->resident, left->resident);
	case COLUMN_TIME:
		return COMPARE(right->cpu_time, left->cpu_time);
	case COLUMN_COMMAND:
		return strcmp(left->name.text, right->name.text);
	case COLUMN_PID:
	case COLUMN_COUNT:
		break;
	}
	return COMPARE(a->pid, b->pid);
}

int column_compare(enum column_id column, const struct listed_process *a,
		   const struct listed_process *b)
{
	return compare_by(column, a, b) ?: compare_by(COLUMN_CPU, a, b) ?: compare_by(COLUMN_PID, a, b);
}

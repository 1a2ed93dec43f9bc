#include "sampler/record/throttling.h"

#define NOTABLE_SHARE 100 // Of a batch's time. Less waiting is not looked into.
#define CAUSE_SHARE 4 // The quota is a cause if it explains one part in this many.

// The process of the thread that has waited longest at a stretch, if that still lives.
static struct recorded_process *find_suspect(const struct process_table *processes, uint32_t number)
{
	hash_each(thread, processes->threads->threads) {
		if (thread->status.thread == number)
			return thread->process;
	}
	return processes->all;
}

double throttling_review(struct throttling *throttling, struct process_table *processes,
			 const struct charge *charges, int64_t now)
{
	int64_t interval = now - MAX(throttling->reviewed_at, processes->threads->begun_at);
	int64_t queued = 0;
	const struct charge *longest = NULL;
	vec_each(charge, charges) {
		if (charge->stack->state != STACK_QUEUED)
			continue;
		queued += charge->weight.wall;
		longest = longest && longest->weight.wall > charge->weight.wall ? longest : charge;
	}
	bool is_first = !throttling->reviewed_at;
	throttling->reviewed_at = now;
	if (processes->all && (is_first || queued > interval / NOTABLE_SHARE)) {
		struct recorded_process *suspect =
			find_suspect(processes, longest ? longest->thread : 0);
		process_table_wake(processes, suspect);
		struct cpu_quota quota =
			cpu_quota_read(suspect->target->proc.dir_fd, CGROUP_MOUNTS);
		// The first reading of a cgroup says nothing about this batch.
		if (quota.cpus <= 0 || quota.cgroup == throttling->last.cgroup) {
			int64_t throttled = quota.throttled_time - throttling->last.throttled_time;
			throttling->queued += queued;
			if (throttled > MIN(queued, interval) / CAUSE_SHARE) {
				throttling->blamed += queued;
				throttling->cpus = quota.cpus;
			}
		}
		throttling->last = quota;
	}
	return throttling->blamed > throttling->queued / CAUSE_SHARE ? throttling->cpus : 0;
}

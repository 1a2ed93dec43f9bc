#include "sampler/record/hangs.h"

#include "resolve/base/remote.h"
#include "sampler/record/admission.h"

#define MAX_HANGS 256 // Each keeps a thread and a few descriptors.
#define SILENCE_LIMIT (250 * MILLISECOND) // Well within what the rings hold at the usual rate.
#define PENALTY (10 * SECOND) // It may well hang again.

// A thread that has been left behind, and what its call may still write to.
struct hang {
	struct watchdog *watchdog;
	struct process *target; // NULL if it had not been opened yet.
	struct peek peek;
};

static void recover(struct recording *recording, struct watchdog *watchdog)
{
	pid_t pid = watchdog->culprit;
	struct hang hang = { watchdog, .peek = recording->peek };
	recording->peek = (struct peek){ 0 };
	vec_clear(recording->trace.frames);
	hash_each(process, recording->processes.all)
		vec_clear(process->stops.due);
	struct recorded_process *process = process_table_find(&recording->processes, pid);
	if (process)
		hang.target = process_table_take_out(&recording->processes, process, clock_now());
	arrput(recording->hangs, hang);
	admission_bar(&recording->admission, pid, NEVER);
	recording_warn(recording,
		       error_new(0,
				 "process %d was left out while its files in /proc did not answer; "
				 "see livestack --dump -p %d",
				 pid, pid));
}

struct call {
	void (*work)(void *);
	void *argument;
};

static void work_briskly(void *argument)
{
	const struct call *call = argument;
	remote_limit_silence(SILENCE_LIMIT);
	call->work(call->argument);
}

void hangs_call(struct recording *recording, void (*work)(void *), void *argument)
{
	struct tracer *tracer = recording->stopping.tracer;
	if (!recording->settings.all) {
		tracer_call(tracer, work, argument);
		return;
	}
	struct watchdog *watchdog =
		arrlen(recording->hangs) < MAX_HANGS ? XCNEW(struct watchdog) : NULL;
	if (tracer_call_watched(tracer, work_briskly, &(struct call){ work, argument }, watchdog))
		free(watchdog);
	else
		recover(recording, watchdog);
}

void hangs_review(struct recording *recording)
{
	for (size_t i = arrlenu(recording->hangs); i--;) {
		struct hang *hang = &recording->hangs[i];
		if (!watchdog_try_join(hang->watchdog))
			continue;
		admission_bar(&recording->admission, hang->watchdog->culprit,
			      clock_now() + PENALTY);
		free(hang->watchdog);
		process_destroy(hang->target);
		peek_release(&hang->peek);
		arrdelswap(recording->hangs, i);
	}
}

// What the others have must stay, for as long as they do.
void hangs_release(struct recording *recording)
{
	hangs_review(recording);
	arrfree(recording->hangs);
}

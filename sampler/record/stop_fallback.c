#include "sampler/record/stop_fallback.h"

bool stop_fallback_begin(struct recording *recording, struct recorded_thread *thread, int64_t time)
{
	struct capture_facts facts = { recording->settings.sampler, FOR_RECORDING, .running = true,
				       .needs_stop = true,
				       .stop_failed = thread->process->stops.retry_at ||
						      thread->process->peek_refused };
	if (capture_choose(facts) != CAPTURE_PTRACE)
		return false;
	if (!thread->perf.falls_short) {
		thread->perf.falls_short = true;
		thread_table_reopen(&recording->table, thread, time, true);
	}
	return true;
}

void stop_fallback_end(struct recording *recording, struct recorded_thread *thread, int64_t time)
{
	if (!thread->perf.falls_short)
		return;
	thread->perf.falls_short = false;
	thread_table_reopen(&recording->table, thread, time, recording_polls(recording, thread));
}

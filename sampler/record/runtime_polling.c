#include "sampler/record/runtime_polling.h"

#include "resolve/runtime/runtime.h"

#define NAMES_PACE                                                                                 \
	((struct pace){ .share = 1000, .burst = 5 * MILLISECOND, .max_gap = 10 * SECOND })

struct task_name runtime_fit_name(const char *text)
{
	struct task_name name = { "" };
	size_t length = strnlen(text, sizeof(name.text) - 1);
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	memcpy(name.text, text, length);
	return name;
}

static void read_names(struct recorded_process *process)
{
	struct space *space = process->target->space;
	struct runtime_thread *names = runtime_list_threads(space_runtime(space));
	if (!names)
		return;
	each_thread_of(thread, process) {
		uint64_t tid = (uint64_t)space_inner_tid(space, thread->task.tid);
		const struct runtime_thread *found = vec_floor(names, tid);
		if (found && found->tid == tid &&
		    runtime_thread_is_named(found, thread->status.name.text)) {
			thread->runtime_name = runtime_fit_name(found->name);
			thread->runtime_name_of = process->number;
		}
	}
	arrfree(names);
}

void runtime_poll_names(struct recording *recording, int64_t now)
{
	if (!pacer_is_due(&recording->runtimes.names, now))
		return;
	int64_t cpu_before = clock_thread_cpu();
	hash_each(process, recording->processes.all)
		read_names(process);
	pacer_charge(&recording->runtimes.names, NAMES_PACE, clock_thread_cpu() - cpu_before);
}

#include "sampler/dump/dumped_thread.h"

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/runtime/runtime.h"
#include "sampler/target/refusal.h"

#define DELAY_MILLISECONDS 1

static void set_obstacle(struct gathering *gathering, struct dumped_thread *dumped,
			 const char *obstacle)
{
	obstacle = obstacle ? strings_add(catalog_strings(gathering->process->catalog), obstacle)
			    : NULL;
	pthread_mutex_lock(gathering->lock);
	dumped->thread->obstacle = obstacle;
	pthread_mutex_unlock(gathering->lock);
}

void dumped_thread_give_up(struct gathering *gathering, struct dumped_thread *dumped,
			   const char *obstacle)
{
	dumped->next = NEXT_NOTHING;
	set_obstacle(gathering, dumped, obstacle);
}

void dumped_thread_refuse(struct gathering *gathering, struct dumped_thread *dumped, int code)
{
	if (!gathering->access_refusal)
		gathering->access_refusal = refusal_access(gathering->process->proc.pid, code);
	dumped_thread_give_up(gathering, dumped, gathering->access_refusal->message);
}

void dumped_thread_lose(struct gathering *gathering, struct dumped_thread *dumped)
{
	bool listed = task_read_stat(&dumped->task, &dumped->stat);
	if (listed && !task_is_dead(&dumped->stat)) {
		dumped_thread_give_up(
			gathering, dumped,
			"it has no user stack: it is exiting, or works for the kernel");
	} else if (listed && dumped->task.tid == gathering->process->proc.pid) {
		pthread_mutex_lock(gathering->lock);
		dumped->thread->state = 'Z';
		pthread_mutex_unlock(gathering->lock);
		dumped_thread_give_up(gathering, dumped, NULL);
	} else {
		dumped->next = dumped->thread->method ? NEXT_NOTHING : NEXT_DROP;
	}
}

static struct wait find_wait(struct gathering *gathering, const struct dumped_thread *dumped)
{
	const struct wait *earlier = &dumped->thread->wait;
	struct wait wait = wait_describe(gathering->waits, gathering->process, &dumped->task,
					 &dumped->call, &gathering->trace);
	// A stop overwrites the length of a sleep with what is left of it.
	return wait.kind == WAIT_SLEEP && earlier->kind == WAIT_SLEEP ? *earlier : wait;
}

void dumped_thread_keep_trace(struct gathering *gathering, struct dumped_thread *dumped,
			      enum capture_method method, const struct task_syscall *call)
{
	struct thread_snapshot *thread = dumped->thread;
	struct trace *trace = &gathering->trace;
	dumped_thread_give_up(gathering, dumped, NULL);
	if (trace->end != END_COMPLETE &&
	    trace_user_depth(trace) < trace_user_depth(&thread->trace))
		return;
	dumped->is_captured = true;
	bool blocked = call && !call->running;
	dumped->call = blocked ? *call : (struct task_syscall){ .running = true };
	struct wait wait = find_wait(gathering, dumped);
	pthread_mutex_lock(gathering->lock);
	struct trace earlier = thread->trace;
	thread->trace = *trace;
	*trace = earlier;
	// The next stack is often just as deep.
	arrsetcap(trace->frames, arrlenu(thread->trace.frames));
	thread->method = method;
	thread->wait = wait;
	thread->waits_for_cpu &= !blocked;
	thread->state = (char)(!blocked			   ? 'R'
			       : dumped->stat.state == 'R' ? 'S'
							   : dumped->stat.state);
	trace_prepend(&thread->trace, dumped->kernel_frames);
	pthread_mutex_unlock(gathering->lock);
}

enum capture_method dumped_thread_choose(const struct gathering *gathering,
					 const struct dumped_thread *dumped,
					 const struct task_syscall *call, bool needs_stop)
{
	struct capture_facts facts = { gathering->settings->sampler, FOR_DUMP,
				       .uninterruptible = dumped->stat.state == 'D',
				       .needs_stop = needs_stop,
				       .stop_failed = dumped->stops >= MAX_STOPS };
	return capture_choose_for(facts, gathering->process->arch, &dumped->task, call);
}

bool dumped_thread_wants_values(const struct gathering *gathering,
				const struct dumped_thread *dumped)
{
	return gathering->settings->locals && gathering->settings->sampler != SAMPLER_PERF &&
	       !dumped->stops && !dumped->refusals;
}

// A woken thread reads as running while it is still inside its call, where a stop would be felt.
static bool delay_stop(struct gathering *gathering, struct dumped_thread *dumped)
{
	struct schedstat stat;
	if (gathering->settings->sampler != SAMPLER_AUTO || dumped->delays == MAX_DELAYS ||
	    !task_read_schedstat(&dumped->task, &stat))
		return false;
	if (!dumped->delays++)
		dumped->ran_before = stat.running;
	if (stat.running - dumped->ran_before > MILLISECOND) {
		dumped->delays = MAX_DELAYS;
		return false;
	}
	gathering->delay = MAX(gathering->delay, DELAY_MILLISECONDS);
	return true;
}

// A sample would only show that a stop is needed, and perf takes milliseconds to open an event.
static bool is_in_interpreter(const struct gathering *gathering, const struct dumped_thread *dumped)
{
	if (gathering->settings->sampler != SAMPLER_AUTO || dumped->thread->method ||
	    dumped->stops || dumped->refusals)
		return false;
	struct runtime_stack stack = { 0 };
	runtime_read_stack(space_runtime(gathering->process->space), dumped->task.tid, 0, &stack);
	bool has_frames = stack.holds_gil || arrlen(stack.frames);
	runtime_stack_release(&stack);
	return has_frames;
}

void dumped_thread_plan_for_running(struct gathering *gathering, struct dumped_thread *dumped)
{
	bool needs_stop = gathering->perf_refusal || dumped->shot_failed ||
			  dumped_thread_wants_values(gathering, dumped);
	dumped->skips_shot = !needs_stop && is_in_interpreter(gathering, dumped);
	enum capture_method method =
		dumped_thread_choose(gathering, dumped, &(struct task_syscall){ .running = true },
				     needs_stop || dumped->skips_shot);
	if (method == CAPTURE_PERF)
		dumped->next = NEXT_SHOT;
	else if (method == CAPTURE_PTRACE)
		dumped->next = !dumped->thread->method && delay_stop(gathering, dumped) ? NEXT_PEEK
											: NEXT_STOP;
	else if (dumped->stop_timed_out)
		dumped_thread_give_up(gathering, dumped, STOP_TIMED_OUT_TEXT);
	else if (gathering->settings->sampler != SAMPLER_PERF)
		dumped_thread_give_up(gathering, dumped, "it changed too fast to be captured");
	else if (gathering->perf_refusal)
		dumped_thread_give_up(gathering, dumped, gathering->perf_refusal->message);
	else
		dumped_thread_give_up(gathering, dumped,
				      dumped->thread->method
					      ? (gathering->settings->all
							 ? "only --sampler=ptrace stops a thread"
							 : "--sampler=perf stops no thread")
					      : "perf gave no sample; without root it does not "
						"see time in the kernel");
}

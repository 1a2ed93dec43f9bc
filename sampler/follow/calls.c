#include "sampler/follow/calls.h"

#include "resolve/arch/syscall_arguments.h"
#include "resolve/base/scoped.h"
#include "sampler/follow/arguments.h"
#include "sampler/follow/held.h"

static void copy_modules(struct call *call)
{
	struct module **originals = NULL;
	vec_each(frame, call->thread.trace.frames) {
		if (frame->module && (!originals || arrlast(originals) != frame->module))
			arrput(originals, frame->module);
	}
	arrsetcap(call->modules, arrlenu(originals));
	vec_each(frame, call->thread.trace.frames) {
		if (!frame->module)
			continue;
		if (!arrlen(call->modules) || originals[arrlen(call->modules) - 1] != frame->module)
			arrput(call->modules, *frame->module);
		frame->module = &arrlast(call->modules);
	}
	vec_each(module, call->modules)
		image_hold(module->image);
	arrfree(originals);
}

static void take_stack(const struct attachment *attachment, struct followed_thread *tracee,
		       struct finding *finding)
{
	struct call *call = &finding->call;
	if (call->thread.method || call->thread.obstacle)
		return;
	struct catalog *catalog = attachment->request->catalog;
	size_t opened_before = catalog_images(catalog)->opened_count;
	struct process *process = followed_open(attachment, tracee->owner);
	if (process && held_unwind(process, tracee->tid, false, &call->thread.trace)) {
		call->thread.method = CAPTURE_PTRACE;
		copy_modules(call);
	} else {
		call->thread.obstacle = strings_add(catalog_epoch_strings(catalog),
						    process ? "the thread was killed"
							    : tracee->owner->refusal->message);
	}
	finding->epoch = epoch_hold(catalog_epoch(catalog));
	finding->files_opened = catalog_images(catalog)->opened_count - opened_before;
}

static void report(const struct attachment *attachment, struct open_call *open)
{
	struct finding *finding = TAKE(open->finding);
	if (finding && (!attachment->request->calls->failed_only ||
			(finding->call.returned && finding->call.error)))
		findings_put(attachment->request->findings, finding);
	else
		finding_destroy(finding);
}

static void report_outcome(const struct attachment *attachment, struct open_call *open, int error,
			   int64_t result)
{
	struct call *call = &open->finding->call;
	call->returned = true;
	call->error = error;
	call->result = error ? -1 : result;
	report(attachment, open);
}

static const struct selected_call *select_call(const struct attachment *attachment,
					       struct followed_thread *tracee,
					       const struct call_stop *stop, uint64_t *values)
{
	const struct call_selection *selection = attachment->request->calls;
	const struct selected_call *inner =
		call_stop_enters(stop, "socketcall")
			? selection_find(selection, syscall_behind_socketcall(values[0]))
			: NULL;
	if (!inner)
		return selection_find(selection, stop->name);
	struct process *process = followed_open(attachment, tracee->owner);
	return process && held_read_numbers(process, values[1], stop->arch->word_size,
					    (unsigned)strlen(inner->argument_kinds), values)
		       ? inner
		       : NULL;
}

static void begin(const struct attachment *attachment, struct followed_thread *tracee,
		  const struct call_stop *stop)
{
	const struct follow_request *request = attachment->request;
	struct call_origin decoded = stop->origin;
	const struct selected_call *selected =
		select_call(attachment, tracee, stop, decoded.arguments);
	struct task task = followed_thread_task(tracee);
	struct task_stat stat;
	if (!selected || !task_read_stat(&task, &stat) ||
	    !task_matches(request->settings->thread_pattern, tracee->tid, stat.name.text))
		return;
	tracee->call = (struct open_call){ .finding = finding_create(FINDING_CALL),
					   .origin = stop->origin };
	struct call *call = &tracee->call.finding->call;
	struct process *process = followed_open(attachment, tracee->owner);
	*call = (struct call){ .pid = tracee->owner->pid,
			       .thread = { .tid = tracee->tid, .name = stat.name },
			       .arch = stop->arch,
			       .name = selected->name };
	if (process)
		call->process_name = process->name;
	clock_gettime(CLOCK_REALTIME, &call->time);
	arguments_read(process, &task, selected->argument_kinds, decoded.arguments, call);
	// After an exec or an exit it would be too late. A call that fails leaves the stack alone.
	if (!request->calls->failed_only)
		take_stack(attachment, tracee, tracee->call.finding);
}

static void enter(const struct attachment *attachment, struct followed_thread *tracee,
		  const struct call_stop *stop)
{
	struct open_call *interrupted = &tracee->interrupted_call;
	report(attachment, &tracee->call);
	if (interrupted->finding && interrupted->finding->call.error == EINTR)
		report_outcome(attachment, interrupted, EINTR, -1);
	bool same = interrupted->finding &&
		    memcmp(&interrupted->origin, &stop->origin, sizeof(stop->origin)) == 0;
	// A handler has jumped out, so this is another call from the same place.
	if (same && interrupted->in_handler)
		report(attachment, interrupted);
	// A restart is the same call, even under the name restart_syscall.
	if (same && interrupted->finding)
		tracee->call = (struct open_call){ .finding = TAKE(interrupted->finding),
						   .origin = stop->origin };
	else
		begin(attachment, tracee, stop);
	interrupted->in_handler = true;
	tracee->in_sigreturn =
		call_stop_enters(stop, "rt_sigreturn") || call_stop_enters(stop, "sigreturn");
}

// The kernel has decided whether to restart the call that the handler interrupted.
static void leave_handler(const struct attachment *attachment, struct followed_thread *tracee,
			  const struct call_stop *stop)
{
	struct open_call *interrupted = &tracee->interrupted_call;
	// What looks like the result of sigreturn is a register of the interrupted code.
	report(attachment, &tracee->call);
	if (!interrupted->finding || interrupted->origin.sp != stop->origin.sp)
		return;
	interrupted->in_handler = false;
	if (interrupted->origin.pc == stop->origin.pc)
		report_outcome(attachment, interrupted, EINTR, -1);
}

static void leave(const struct attachment *attachment, struct followed_thread *tracee,
		  const struct call_stop *stop)
{
	struct call *call = &tracee->call.finding->call;
	if (stop->error)
		take_stack(attachment, tracee, tracee->call.finding);
	if (!call_was_interrupted(stop->error)) {
		report_outcome(attachment, &tracee->call, stop->error, stop->result);
		return;
	}
	call->error = stop->error;
	report(attachment, &tracee->interrupted_call);
	tracee->interrupted_call = tracee->call;
	tracee->call.finding = NULL;
}

void calls_note_stop(const struct attachment *attachment, struct followed_thread *tracee,
		     const struct call_stop *stop)
{
	if (stop->entry)
		enter(attachment, tracee, stop);
	else if (tracee->in_sigreturn)
		leave_handler(attachment, tracee, stop);
	else if (tracee->call.finding)
		leave(attachment, tracee, stop);
}

void calls_note_repair(const struct attachment *attachment, struct followed_thread *tracee,
		       int error)
{
	struct open_call *interrupted = &tracee->interrupted_call;
	if (!interrupted->finding || interrupted->finding->call.error != EINTR)
		return;
	if (error == ERESTARTNOHAND)
		interrupted->finding->call.error = error;
	else
		report_outcome(attachment, interrupted, error, 0);
}

void calls_give_up(const struct attachment *attachment, struct followed_thread *tracee)
{
	report(attachment, &tracee->interrupted_call);
	report(attachment, &tracee->call);
}

#include "sampler/core/postmortem.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/space/jit_list.h"
#include "resolve/unwind/tail_calls.h"
#include "sampler/core/blocked.h"
#include "sampler/core/core_wait.h"
#include "sampler/dump/crash_reason.h"
#include "sampler/dump/runtime_state.h"

#define WINDOW_ALIGNMENT 4096

struct postmortem {
	const struct postmortem_request *request;
	struct core core;
	struct core_space memory;
	struct libcs libcs;
	struct snapshot snapshot;
	uint8_t window[4 * WINDOW_ALIGNMENT]; // The part of a stack that is being read.
};

static bool fetch_stack(void *context, uint64_t address, struct stack_range *ret)
{
	struct postmortem *postmortem = context;
	struct live_addr start = { address - address % WINDOW_ALIGNMENT };
	size_t size =
		core_read(&postmortem->core, start, postmortem->window, sizeof(postmortem->window));
	*ret = (struct stack_range){ start.v, { postmortem->window, size } };
	return size;
}

static void explain_end(const struct postmortem *postmortem, struct thread_snapshot *thread)
{
	struct trace *trace = &thread->trace;
	if (trace->end == END_STACK_MISSING && core_is_truncated(&postmortem->core)) {
		thread->obstacle = "the core is truncated";
		return;
	}
	vec_each(frame, trace->frames) {
		// The unwinder may have known it for a signal trampoline even so.
		bool is_explained = frame < &arrlast(trace->frames) && frame[1].via == VIA_CFI;
		if (!frame->module || frame->module->image || is_explained)
			continue;
		thread->obstacle =
			strings_format(catalog_strings(postmortem->request->catalog),
				       "no matching file for %s", lbasename(frame->module->path));
		// A chain of frames may reach the end, and yet have passed over a caller.
		if (trace->end == END_COMPLETE)
			trace->end = END_NO_RULE;
		return;
	}
}

static void unwind_thread(struct postmortem *postmortem, const struct core_thread *source,
			  struct thread_snapshot *thread)
{
	const struct core *core = &postmortem->core;
	struct capture capture = { .arch = core->arch,
				   .regs = source->regs,
				   .faulted = thread->crash.signal,
				   .from_core = true,
				   .held_tid = source->tid,
				   .fetch = fetch_stack,
				   .context = postmortem };
	struct trace *trace = &thread->trace;
	unwinder_walk(postmortem->request->unwinder, postmortem->memory.space, &capture, trace);
	if (trace_has_loose_code(trace) && core_space_add_generated_code(&postmortem->memory))
		unwinder_walk(postmortem->request->unwinder, postmortem->memory.space, &capture,
			      trace);
	tail_calls_find(postmortem->request->catalog, trace);
	explain_end(postmortem, thread);
	// A fault can follow a system call at once, so the code around it proves nothing.
	long call = blocked_syscall(core, source,
				    arrlen(trace->frames) && !thread->crash.signal ? trace->frames
										   : NULL);
	thread->wait =
		core_wait_describe(&postmortem->memory, &postmortem->libcs, source, call, trace);
	thread->state = call < 0 ? 'R' : 'S';
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread_snapshot *a = left;
	const struct thread_snapshot *b = right;
	return a->crash.signal || b->crash.signal ? COMPARE(!a->crash.signal, !b->crash.signal)
						  : COMPARE(a->tid, b->tid);
}

// The kernel and gcore write it first. qemu may write it last, and gives no other thread a signal.
static const struct core_thread *find_signalled(const struct core_notes *notes)
{
	vec_each(thread, notes->threads) {
		if (thread->signal)
			return thread;
	}
	return NULL;
}

static struct crash find_crash(const struct core_notes *notes, int signal)
{
	const struct core_signal *info = &notes->signal;
	// gcore records the signal that it stopped a thread with.
	if (!crash_dumps_core(signal))
		return (struct crash){ 0 };
	return info->number == signal
		       ? crash_describe(signal, info->code, info->address, info->sender)
		       : crash_of_signal(signal);
}

static void add_threads(struct postmortem *postmortem)
{
	const struct postmortem_request *request = postmortem->request;
	const struct core_notes *notes = &postmortem->core.notes;
	struct snapshot *snapshot = &postmortem->snapshot;
	const struct core_thread *signalled = find_signalled(notes);
	vec_each(source, notes->threads) {
		struct thread_snapshot thread = { .tid = source->tid, .state = 'R' };
		// A core has the name of the main thread alone.
		if (thread.tid == snapshot->pid)
			thread.name = notes->name;
		if (source == signalled)
			thread.crash = find_crash(notes, source->signal);
		if (!task_matches(request->thread_pattern, thread.tid, thread.name.text))
			continue;
		if (snapshot->threads && clock_now() > request->deadline)
			thread.obstacle = "not unwound in time; raise --timeout";
		else
			unwind_thread(postmortem, source, &thread);
		arrput(snapshot->threads, thread);
	}
	vec_sort(snapshot->threads, compare_threads);
}

static void add_absent_files(struct postmortem *postmortem)
{
	vec_each(file, postmortem->memory.files) {
		if (!file->module.image)
			arrput(postmortem->snapshot.absent,
			       ((struct absent_file){ .module = &file->module,
						      .build_id = file->build_id }));
	}
}

static const char *find_note(const struct postmortem *postmortem)
{
	const struct core *core = &postmortem->core;
	if (core_is_truncated(core))
		return strings_format(catalog_strings(postmortem->request->catalog),
				      "the core is truncated: it has %" PRIu64 " of %" PRIu64
				      " bytes",
				      core->size, core->full_size);
	if (!core->notes.files && !postmortem->memory.files[0].module.image)
		return "this core lists no files, so its libraries can be found only through the "
		       "program; give that with --exe";
	return NULL;
}

// The note no longer tells one argument from the next.
static char **find_command(const struct core_notes *notes)
{
	char **command = NULL;
	size_t length = strlen(notes->arguments);
	if (length)
		arrput(command,
		       xstrndup(notes->arguments, length - (notes->arguments[length - 1] == ' ')));
	if (length == ARGUMENT_BYTES - 1)
		arrput(command, xstrdup("..."));
	return command;
}

static struct error *open_core(const char *path, struct core *ret)
{
	int fd = file_open_regular(AT_FDCWD, path);
	if (fd >= 0)
		return core_open(fd, path, ret);
	if (errno == EINVAL)
		return error_new(EINVAL, "%s is not a regular file; save the core to one first",
				 path);
	return error_new(errno, "cannot open %s: %m", path);
}

struct error *postmortem_run(const struct postmortem_request *request, struct postmortem **ret)
{
	struct postmortem *postmortem = *ret = XCNEW(struct postmortem);
	struct core *core = &postmortem->core;
	postmortem->request = request;
	core->fd = -1;
	SCOPED(finder_release) struct finder finder = { .sysroot = OWN_VIEW };
	struct error *error;
	if ((error = open_core(request->paths->core, core)) ||
	    (error = unwinder_check(request->unwinder, core->arch)) ||
	    (error = finder_init(&finder, core, request->catalog, request->paths)))
		return error;
	core_space_open(&finder, &postmortem->memory);
	postmortem->snapshot = (struct snapshot){
		.taken_at = core->written_at,
		.pid = core->notes.pid ? core->notes.pid : core->notes.threads[0].tid,
		.name = core->notes.name,
		.command = request->with_command ? find_command(&core->notes) : NULL,
		.arch = core->arch,
		.note = find_note(postmortem),
		.from_core = true,
		.holds_locals = unwinder_reads_locals(request->unwinder),
	};
	add_threads(postmortem);
	snapshot_explain_crash(&postmortem->snapshot, postmortem->memory.space, request->catalog);
	snapshot_read_runtime(&postmortem->snapshot, postmortem->memory.space, request->deadline,
			      NULL);
	postmortem->snapshot.deadlocks = snapshot_find_deadlocks(&postmortem->snapshot, NULL);
	add_absent_files(postmortem);
	postmortem->snapshot.note =
		postmortem->snapshot.note ?: space_jit_list(postmortem->memory.space)->problem;
	if (!postmortem->snapshot.threads)
		return error_new(ESRCH,
				 "no thread in %s matches '%s'; a core names only the main "
				 "thread, so give an ID",
				 request->paths->core, request->thread_pattern);
	return NULL;
}

const struct snapshot *postmortem_snapshot(const struct postmortem *postmortem)
{
	return &postmortem->snapshot;
}

void postmortem_destroy(struct postmortem *postmortem)
{
	snapshot_release(&postmortem->snapshot);
	libcs_release(&postmortem->libcs);
	core_space_close(&postmortem->memory);
	core_close(&postmortem->core);
	free(postmortem);
}

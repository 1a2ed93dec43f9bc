#include "sampler/follow/serve.h"

#include <sys/wait.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "sampler/capture/ptrace.h"
#include "sampler/follow/calls.h"
#include "sampler/follow/crashes.h"
#include "sampler/follow/detach_policy.h"
#include "sampler/follow/repair.h"
#include "sampler/target/sigchld.h"

#define SWEEP_INTERVAL SECOND
#define LAST_STOP_PATIENCE (50 * MILLISECOND)

static void drop(struct attachment *attachment, struct followed_thread *tracee)
{
	calls_give_up(attachment, tracee);
	attachment_forget(attachment, tracee);
}

static void resume(struct attachment *attachment, struct followed_thread *tracee,
		   const struct event *event)
{
	uintptr_t signal = (uintptr_t)event->signal;
	if (tracee->owner->leaving && !tracee->repair_due) {
		// If this fails it has been killed, and its end is still reported to us.
		if (ptrace_call(PTRACE_DETACH, tracee->tid, 0, signal) == 0)
			drop(attachment, tracee);
		return;
	}
	bool watch = !attachment->ending && event->kind != EVENT_GROUP_STOP &&
		     (attachment->request->calls || tracee->owner->calls_to_watch ||
		      tracee->restarted.since);
	tracee->stop_expected = tracee->repair_due || (watch && !tracee->in_call);
	ptrace_call(event->kind == EVENT_GROUP_STOP ? PTRACE_LISTEN
		    : watch			    ? PTRACE_SYSCALL
						    : PTRACE_CONT,
		    tracee->tid, 0, signal);
}

static pid_t read_other_thread(pid_t tid)
{
	unsigned long other = 0;
	ptrace_call(PTRACE_GETEVENTMSG, tid, 0, (uintptr_t)&other);
	return (pid_t)other;
}

// A new thread or process may stop before its parent has told of it, or after.
static struct followed_thread *greet(struct attachment *attachment, pid_t tid)
{
	struct followed_thread *tracee = attachment_find(attachment, tid);
	if (tracee)
		return tracee;
	size_t known = HASH_COUNT(attachment->processes);
	tracee = attachment_adopt(attachment, tid);
	if (HASH_COUNT(attachment->processes) > known) {
		tracee->owner->calls_to_watch = CALLS_AFTER_FORK;
		// The kernel takes any clone without SIGCHLD for a thread.
		tracee->owner->leaving =
			!attachment->request->settings->children || tracee->owner->pid != tid;
	}
	return tracee;
}

static void note_clone(struct attachment *attachment, const struct followed_thread *parent)
{
	pid_t child = read_other_thread(parent->tid);
	struct event event;
	if (child && (!attachment_event_of(child, &event) || event.kind != EVENT_GONE))
		greet(attachment, child);
}

// Whichever thread called exec now has the leader's ID, and all the others are dead.
static void note_exec(struct attachment *attachment, struct followed_thread *leader)
{
	struct followed_process *followed = leader->owner;
	// ptrace refuses a thread whose ID has changed, until this stop has been collected.
	waitid(P_PID, (id_t)leader->tid, &(siginfo_t){ 0 },
	       WSTOPPED | WNOHANG | __WALL | __WNOTHREAD);
	struct followed_thread *caller =
		attachment_find(attachment, read_other_thread(leader->tid));
	if (caller && caller != leader) {
		calls_give_up(attachment, leader);
		leader->call.finding = TAKE(caller->call.finding);
		leader->in_call = true;
		leader->in_sigreturn = false;
	}
	for (struct followed_thread *other = attachment->tracees, *next; followed->thread_count > 1;
	     other = next) {
		next = other->hh.next;
		if (other->owner == followed && other != leader)
			drop(attachment, other);
	}
	leader->handled_fault.info.si_signo = 0;
	leader->restarted = (struct restarted_wait){ 0 };
	followed->before_exec = false;
	followed_close(followed);
	detach_policy_note_program(attachment, followed, true);
}

static void note_old_kernel(struct attachment *attachment, struct followed_process *followed)
{
	if (attachment->request->calls && !attachment->calls_unreadable)
		findings_put_notice(attachment->request->findings,
				    error_new(ENOSYS, "--trace needs Linux 5.3 or later"));
	attachment->calls_unreadable = true;
	followed->calls_to_watch = 0;
	followed->leaving |= attachment->request->calls != NULL;
}

static void note_call(struct attachment *attachment, struct followed_thread *tracee)
{
	struct call_stop stop;
	if (!call_stop_read(tracee->tid, &stop)) {
		tracee->restarted = (struct restarted_wait){ 0 };
		if (errno == EIO)
			note_old_kernel(attachment, tracee->owner);
		return;
	}
	tracee->in_call = stop.entry;
	repair_note_call(tracee, &stop);
	if (attachment->request->calls && !tracee->owner->before_exec &&
	    !(attachment->ending && stop.entry))
		calls_note_stop(attachment, tracee, &stop);
	if (stop.entry)
		detach_policy_note_call(attachment, tracee, &stop);
}

static void note_wakening(struct attachment *attachment, struct followed_thread *tracee)
{
	int error;
	tracee->in_call = false;
	if (repair_wait(attachment, tracee, &error))
		calls_note_repair(attachment, tracee, error);
}

static void note_stop(struct attachment *attachment, struct followed_thread *tracee,
		      const struct event *event)
{
	tracee->repair_due = false;
	if (tracee->just_seized)
		attachment_note_first_stop(attachment, tracee);
	switch (event->kind) {
	case EVENT_CALL:
		note_call(attachment, tracee);
		break;
	case EVENT_SIGNAL:
		if (attachment->request->calls ||
		    !crashes_note_signal(attachment, tracee, event->signal))
			note_wakening(attachment, tracee);
		break;
	case EVENT_INTERRUPT:
		note_wakening(attachment, tracee);
		break;
	case EVENT_CLONE:
		note_clone(attachment, tracee);
		break;
	case EVENT_EXEC:
		note_exec(attachment, tracee);
		break;
	case EVENT_EXITING:
		crashes_note_exit(attachment, tracee);
		break;
	case EVENT_GROUP_STOP:
	case EVENT_GONE:
		break;
	}
}

// Returns false at the end of the launched program, whose status is not ours to take.
static bool note_end(struct attachment *attachment, pid_t tid)
{
	struct followed_thread *tracee = attachment_find(attachment, tid);
	if (tracee)
		drop(attachment, tracee);
	if (tid == attachment->request->launched)
		return false;
	waitpid(tid, NULL, __WALL | __WNOTHREAD | WNOHANG);
	return true;
}

// Waits for the next stop of each, and for one more if a repair needs it.
static void serve_parting(struct attachment *attachment)
{
	int64_t since = clock_now();
	while (arrlen(attachment->parting)) {
		struct followed_thread *tracee =
			attachment_find(attachment, arrpop(attachment->parting));
		if (!tracee)
			continue;
		attachment_await_stop(attachment, followed_thread_task(tracee), since);
		struct event event;
		if (!attachment_event_of(tracee->tid, &event) || event.kind == EVENT_GONE ||
		    event.kind == EVENT_EXEC)
			continue;
		note_stop(attachment, tracee, &event);
		if (tracee->repair_due)
			arrput(attachment->parting, tracee->tid);
		resume(attachment, tracee, &event);
		crashes_await_death(attachment);
	}
}

static bool serve(struct attachment *attachment, const struct event *event)
{
	if (event->kind == EVENT_GONE)
		return note_end(attachment, event->tid);
	struct followed_thread *tracee = greet(attachment, event->tid);
	if (!tracee) {
		ptrace_call(PTRACE_DETACH, event->tid, 0, (uintptr_t)event->signal);
		return true;
	}
	note_stop(attachment, tracee, event);
	// If its call needs other threads to be let go, that comes first.
	serve_parting(attachment);
	resume(attachment, tracee, event);
	crashes_await_death(attachment);
	return true;
}

// Findings hold their files and their epoch, so nothing has to be carried over.
static void sweep(const struct attachment *attachment, int64_t now)
{
	struct catalog *catalog = attachment->request->catalog;
	bool new_epoch = catalog_epoch_is_over(catalog, now);
	if (new_epoch) {
		epoch_drop(catalog_begin_epoch(catalog, now));
		unwinder_forget_rules(attachment->request->unwinder);
	}
	hash_each(followed, attachment->processes) {
		if (!followed->process)
			continue;
		space_sweep(followed->process->space);
		if (new_epoch)
			space_forget_locations(followed->process->space);
	}
	image_cache_sweep(catalog_images(catalog), now);
}

void serve_until(struct attachment *attachment, const _Atomic bool *ending)
{
	struct catalog *catalog = attachment->request->catalog;
	const struct image_cache *images = catalog_images(catalog);
	for (int64_t sweep_due = 0; !*ending && attachment->tracees;) {
		int64_t now = clock_now();
		if (now >= sweep_due || image_cache_is_crowded(images) ||
		    catalog_epoch_is_over(catalog, now)) {
			sweep(attachment, now);
			sweep_due = now + SWEEP_INTERVAL;
		}
		struct event event;
		if (!attachment_next_event(attachment, &event))
			sigchld_await(arrlen(images->open) ? sweep_due : NEVER);
		else if (!serve(attachment, &event))
			return;
	}
}

// Returns whether a stop is still expected.
static bool serve_each_once(struct attachment *attachment)
{
	pid_t *tids = NULL;
	hash_each(tracee, attachment->tracees)
		arrput(tids, tracee->tid);
	vec_each(tid, tids) {
		struct event event;
		if (attachment_event_of(*tid, &event))
			serve(attachment, &event);
	}
	arrfree(tids);
	hash_each(tracee, attachment->tracees) {
		if (tracee->stop_expected)
			return true;
	}
	return false;
}

// A thread that is detached at the entry to a call makes it as if a signal were pending.
void serve_last_stops(struct attachment *attachment)
{
	attachment->ending = true;
	hash_each(tracee, attachment->tracees) {
		if (tracee->repair_due)
			arrput(attachment->parting, tracee->tid);
	}
	serve_parting(attachment);
	int64_t deadline = clock_now() + LAST_STOP_PATIENCE;
	while (serve_each_once(attachment) && clock_now() < deadline)
		sigchld_await(deadline);
	hash_each(tracee, attachment->tracees)
		calls_give_up(attachment, tracee);
}

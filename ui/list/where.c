#include "ui/list/where.h"

#include <stdarg.h>

#include "resolve/base/scoped.h"
#include "ui/live/waiting.h"

#define MIN_SAMPLES 3

static void say(char **text, const char *separator, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

static void say(char **text, const char *separator, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	SCOPED(free_pointer) char *part = xvasprintf(format, arguments);
	va_end(arguments);
	*text = *text ? reconcat(*text, *text, separator, part, NULL) : TAKE(part);
}

static void set_brief(struct where *where, enum style style, const char *text)
{
	if (where->brief)
		return;
	where->brief = xstrdup(text);
	where->style = style;
}

static char *describe_function(const struct hot_function *function)
{
	char *text = NULL;
	if (function->name)
		say(&text, "", "%s", function->name);
	else
		say(&text, "", function->module[0] == '[' ? "%s" : "[%s]", function->module);
	if (function->caller)
		say(&text, "", " in %s", function->caller);
	return text;
}

static void describe_samples(struct where *where, const struct whereabouts *found)
{
	// Without privileges, no sample falls in the kernel.
	double unseen = found->hides_kernel ? found->process->activity.kernel_share : 0;
	bool is_enough = found->samples >= MIN_SAMPLES;
	if (unseen > (is_enough ? (1 - unseen) * found->hot[0].samples / found->samples : 0.5))
		set_brief(where, STYLE_RUNNING, "[kernel]");
	if (!is_enough)
		return;
	say(&where->full, ". ", "Of %u samples%s:", found->samples,
	    unseen > 0 ? " outside the kernel" : "");
	for (size_t i = 0; i < HOT_FUNCTIONS && found->hot[i].samples; i++) {
		SCOPED(free_pointer) char *name = describe_function(&found->hot[i]);
		set_brief(where, STYLE_RUNNING, name);
		say(&where->full, i ? ", " : " ", "%u %s", found->hot[i].samples, name);
	}
	if (found->unread_runtime)
		say(&where->full, ". ", "The live view reads its %s frames too",
		    found->unread_runtime);
}

// A file's name alone would pass for a function's.
static char *describe_briefly(const struct profile_thread *thread)
{
	struct profile_thread copy = *thread;
	struct wait *wait = &copy.status.wait;
	SCOPED(free_pointer)
	char *with_call = (wait->kind == WAIT_FILE || wait->kind == WAIT_FILE_LOCK) && wait->brief
				  ? concat(wait->syscall, " ", wait->brief, NULL)
				  : NULL;
	wait->brief = with_call ?: wait->brief;
	return waiting_state(&copy);
}

static void describe_wait(struct where *where, const struct telling_wait *waiting)
{
	struct profile_thread thread = { .status = { .state = waiting->state,
						     .wait = waiting->wait } };
	// This would not stay true.
	if (thread.status.wait.limit == LIMIT_LEFT) {
		thread.status.wait.limit = LIMIT_NONE;
		thread.status.wait.duration = 0;
	}
	SCOPED(free_pointer) char *brief = describe_briefly(&thread);
	SCOPED(free_pointer) char *full = waiting_describe(&thread.status.wait, NULL);
	say(&where->full, ". ", "Thread %d %s: %s", waiting->tid, waiting->name.text,
	    full ?: brief);
	const char *function = code_place_name(waiting->function);
	if (function) {
		say(&brief, " in ", "%s", function);
		say(&where->full, ", in ", "%s", function);
	}
	where->is_for_lock = wait_is_for_lock(&waiting->wait);
	set_brief(where,
		  waiting->state == 'D' ? STYLE_WARNING
		  : where->is_for_lock	? STYLE_LOCKED
					: STYLE_FAINT,
		  brief);
}

struct where *where_describe(const struct whereabouts *found)
{
	const struct process_activity *activity = &found->process->activity;
	struct where *where = XNEW(struct where);
	*where = (struct where){ .key = listed_process_key(found->process),
				 .pid = found->process->pid,
				 .of = *activity,
				 .looked_at = clock_now(),
				 .is_unfinished = found->lacks_names };
	// Of a process that both works and waits for a disk, the column has what it does more of.
	bool works_more = activity->cpu >= 0.5 * activity->uninterruptible;
	if (works_more)
		describe_samples(where, found);
	if (found->waiting.tid)
		describe_wait(where, &found->waiting);
	if (!works_more)
		describe_samples(where, found);
	if (found->refusal) {
		int code = found->refusal->code;
		set_brief(where, STYLE_FAINT,
			  code == EACCES || code == EPERM ? "not permitted" : "not known");
		say(&where->full, ". ", "%s", found->refusal->message);
	}
	where->is_unfinished |= !where->brief;
	return where;
}

void where_destroy(struct where *where)
{
	free(where->brief);
	free(where->full);
	free(where);
}

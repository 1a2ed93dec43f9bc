#include "ui/report/dump/thread_groups.h"

#include <ctype.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/report/text.h"

#define NAMES_SHOWN 3
#define LINE_WIDTH 90

static const char *symbol_of(const struct frame *frame)
{
	const struct naming *naming = frame->site->naming;
	return naming && naming->symbol ? naming->symbol : "";
}

// Two processes may have a file at different addresses, or different code at one address.
static int compare_frames(const struct frame *a, const struct frame *b, bool across_processes)
{
	struct frame left = *a;
	struct frame right = *b;
	int order = 0;
	if (across_processes) {
		order = COMPARE(!a->module, !b->module) ?: strcmp(symbol_of(a), symbol_of(b));
		if (!order && a->module) {
			order = strcmp(a->module->path, b->module->path)
					?: COMPARE((uintptr_t)a->module->image,
						   (uintptr_t)b->module->image);
			left.pc.v -= a->module->bias;
			right.pc.v -= b->module->bias;
		}
	}
	return order ?: frame_compare_with_values(&left, &right);
}

// The same line of a runtime's may be interpreted in one thread and compiled in another.
static size_t skip_hidden_code(const struct trace *trace, size_t index)
{
	while (index < arrlenu(trace->frames) && trace->frames[index].is_plumbing &&
	       trace->frames[index].site->kind == SITE_GENERATED)
		index++;
	return index;
}

static int compare_traces(const struct trace *a, const struct trace *b, bool across_processes)
{
	for (size_t i = 0, j = 0;; i++, j++) {
		i = skip_hidden_code(a, i);
		j = skip_hidden_code(b, j);
		if (i == arrlenu(a->frames) || j == arrlenu(b->frames))
			return COMPARE(arrlenu(a->frames) - i, arrlenu(b->frames) - j);
		const struct frame *left = &a->frames[i];
		const struct frame *right = &b->frames[j];
		// Most frames of a pool's threads are the very same.
		if (left->site == right->site && left->module == right->module &&
		    left->pc.v == right->pc.v && left->variables == right->variables)
			continue;
		int order = compare_frames(left, right, across_processes);
		if (order)
			return order;
	}
}

static int compare_stacks(const struct thread_snapshot *a, const struct thread_snapshot *b,
			  bool across_processes)
{
	int order = COMPARE(!a->crash.signal, !b->crash.signal);
	order = order ? order : COMPARE(a->state, b->state);
	order = order ? order : COMPARE(a->waits_for_cpu, b->waits_for_cpu);
	order = order ? order : COMPARE((uintptr_t)a->wait.syscall, (uintptr_t)b->wait.syscall);
	order = order ? order : COMPARE(a->progress.movement, b->progress.movement);
	order = order ? order : COMPARE(a->progress.dumps, b->progress.dumps);
	order = order ? order : COMPARE((uintptr_t)a->obstacle, (uintptr_t)b->obstacle);
	order = order ? order : COMPARE(a->trace.holds_gil, b->trace.holds_gil);
	order = order ? order
		      : COMPARE((uintptr_t)a->trace.runtime_problem,
				(uintptr_t)b->trace.runtime_problem);
	order = order ? order : COMPARE(a->trace.end, b->trace.end);
	return order ?: compare_traces(&a->trace, &b->trace, across_processes);
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread_snapshot *a = *(const struct thread_snapshot *const *)left;
	const struct thread_snapshot *b = *(const struct thread_snapshot *const *)right;
	int order = compare_stacks(a, b, false);
	return order ? order : COMPARE(a->tid, b->tid);
}

static int compare_groups(const void *left, const void *right)
{
	const struct thread_group *a = left;
	const struct thread_group *b = right;
	bool spans = arrlen(a->processes) > 1;
	int order = COMPARE(spans, arrlen(b->processes) > 1);
	order = order || spans ? order : COMPARE(a->processes[0], b->processes[0]);
	order = order ? order : COMPARE(!a->threads[0]->crash.signal, !b->threads[0]->crash.signal);
	order = order ? order : COMPARE(b->deadlocked, a->deadlocked);
	order = order ? order : COMPARE(b->waiters, a->waiters);
	order = order ? order : COMPARE(a->threads[0]->state != 'R', b->threads[0]->state != 'R');
	order = order ? order : COMPARE(arrlenu(a->threads), arrlenu(b->threads));
	return order ? order : COMPARE(a->threads[0]->tid, b->threads[0]->tid);
}

// An array with an empty group for each thread, which says whether others wait for it.
static struct thread_group *find_lock_holders(const struct snapshot *snapshot)
{
	const struct thread_snapshot *threads = snapshot->threads;
	struct thread_group *holders = XCNEWVEC(struct thread_group, arrlenu(threads));
	vec_each(thread, threads) {
		const struct wait *wait = &thread->wait;
		const struct thread_snapshot *owner =
			wait->owner_state == OWNER_THREAD && wait->kind != WAIT_JOIN
				? snapshot_find_thread(snapshot, wait->owner)
				: NULL;
		if (owner && owner != thread)
			holders[owner - threads].waiters++;
	}
	vec_each(deadlock, snapshot->deadlocks) {
		vec_each(tid, deadlock->tids) {
			const struct thread_snapshot *member = snapshot_find_thread(snapshot, *tid);
			if (member)
				holders[member - threads].deadlocked = true;
		}
	}
	return holders;
}

static struct thread_group *list_groups(const struct snapshot *snapshot)
{
	struct thread_group *holders = find_lock_holders(snapshot);
	struct thread_group *groups = NULL;
	const struct thread_snapshot **others = NULL;
	vec_each(thread, snapshot->threads) {
		struct thread_group *own = &holders[thread - snapshot->threads];
		if (own->deadlocked || own->waiters) {
			arrput(own->threads, thread);
			arrput(groups, *own);
		} else {
			arrput(others, thread);
		}
	}
	free(holders);
	vec_sort(others, compare_threads);
	vec_each(thread, others) {
		if (thread == others || compare_stacks(thread[-1], *thread, false) != 0)
			arrput(groups, (struct thread_group){ 0 });
		arrput(arrlast(groups).threads, *thread);
	}
	arrfree(others);
	return groups;
}

static bool stands_alone(const struct thread_group *group)
{
	return group->deadlocked || group->waiters || group->threads[0]->crash.signal;
}

static int compare_for_merging(const struct thread_group *a, const struct thread_group *b)
{
	if (stands_alone(a) || stands_alone(b))
		return COMPARE(stands_alone(a) ? a->threads[0]->tid : 0,
			       stands_alone(b) ? b->threads[0]->tid : 0);
	return compare_stacks(a->threads[0], b->threads[0], true);
}

static int order_for_merging(const void *left, const void *right)
{
	const struct thread_group *a = left;
	const struct thread_group *b = right;
	return compare_for_merging(a, b) ?: COMPARE(a->processes[0]->pid, b->processes[0]->pid);
}

// Takes @groups.
static struct thread_group *merge_groups(struct thread_group *groups)
{
	struct thread_group *merged = NULL;
	vec_sort(groups, order_for_merging);
	vec_each(group, groups) {
		struct thread_group *last = merged ? &arrlast(merged) : NULL;
		if (!last || arrlast(last->processes) == group->processes[0] ||
		    compare_for_merging(last, group) != 0) {
			arrput(merged, *group);
			continue;
		}
		vec_each(thread, group->threads)
			arrput(last->threads, *thread);
		arrput(last->processes, group->processes[0]);
		arrfree(group->threads);
		arrfree(group->processes);
	}
	arrfree(groups);
	return merged;
}

struct thread_group *thread_groups_list(struct dump dump)
{
	struct thread_group *groups = NULL;
	dump_each(snapshot, dump) {
		struct thread_group *own = list_groups(snapshot);
		vec_each(group, own) {
			arrput(group->processes, snapshot);
			arrput(groups, *group);
		}
		arrfree(own);
	}
	if (dump.count > 1)
		groups = merge_groups(groups);
	vec_sort(groups, compare_groups);
	return groups;
}

void thread_groups_free(struct thread_group *groups)
{
	vec_each(group, groups) {
		arrfree(group->threads);
		arrfree(group->processes);
	}
	arrfree(groups);
}

// The start that all names share, without cutting a number or a character in two.
static size_t common_prefix(const struct thread_group *group)
{
	const char *first = thread_snapshot_name(group->threads[0]);
	size_t length = strlen(first);
	vec_each(thread, group->threads) {
		while (strncmp(thread_snapshot_name(*thread), first, length) != 0)
			length--;
	}
	while (length && (isalnum((unsigned char)first[length - 1]) || first[length - 1] & 0x80) &&
	       !(isalpha((unsigned char)first[length - 1]) &&
		 isdigit((unsigned char)first[length])))
		length--;
	return length;
}

void thread_group_write_names(FILE *stream, const struct thread_group *group)
{
	const char *distinct[NAMES_SHOWN + 1];
	size_t count = 0;
	vec_each(thread, group->threads) {
		if (!thread_snapshot_name(*thread)[0])
			return;
		size_t i = 0;
		while (i < count && strcmp(distinct[i], thread_snapshot_name(*thread)) != 0)
			i++;
		if (i == count && count < ARRAY_SIZE(distinct))
			distinct[count++] = thread_snapshot_name(*thread);
	}
	const char *first = thread_snapshot_name(group->threads[0]);
	size_t length = count > 1 ? common_prefix(group) : strlen(first);
	SCOPED(free_pointer) char *prefix = xstrndup(first, length);
	fputc(' ', stream);
	text_print(stream, prefix);
	for (size_t i = 0; count > 1 && i < count; i++) {
		fputc(i ? ',' : '{', stream);
		text_print(stream, i < NAMES_SHOWN ? distinct[i] + length : "...");
	}
	if (count > 1)
		fputc('}', stream);
}

void thread_group_write_ids(FILE *stream, const struct thread_group *group)
{
	int column = 0;
	for (size_t first = 0, last; first < arrlenu(group->threads); first = last + 1) {
		for (last = first; last + 1 < arrlenu(group->threads) &&
				   group->threads[last + 1]->tid == group->threads[last]->tid + 1;)
			last++;
		if (first)
			fputs(column > LINE_WIDTH ? ",\n    " : ", ", stream);
		column = (column > LINE_WIDTH ? 0 : column) + 2 +
			 fprintf(stream, "%d", group->threads[first]->tid);
		if (last > first)
			column += fprintf(stream, "-%d", group->threads[last]->tid);
	}
}

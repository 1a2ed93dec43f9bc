#include "ui/report/dump/dump_waits.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/report/text.h"
#include "ui/report/wait_text.h"

static char *label_of(const struct thread_snapshot *thread)
{
	return xasprintf("%d%s%s", thread->tid, thread_snapshot_name(thread)[0] ? " " : "",
			 thread_snapshot_name(thread));
}

static char *blame_text(const struct snapshot *snapshot, const struct thread_snapshot *thread)
{
	const struct wait *wait = &thread->wait;
	const struct thread_snapshot *owner = snapshot_find_thread(snapshot, wait->owner);
	SCOPED(free_pointer) char *object = wait_object_text(wait);
	if (!owner || !object)
		return xstrdup(object ? object : "a lock");
	SCOPED(free_pointer) char *label = owner == thread ? xstrdup("itself") : label_of(owner);
	return wait->kind == WAIT_JOIN ? xasprintf("%s to exit", label)
				       : xasprintf("%s, held by %s", object, label);
}

static void write_summary(FILE *stream, const struct thread_snapshot **members, size_t behind)
{
	size_t count = arrlenu(members);
	bool refused = false;
	vec_each(member, members)
		refused |= (*member)->wait.kind == WAIT_REFUSED_MUTEX;
	if (refused)
		fputs("a lock that would close a cycle, or whose owner has exited", stream);
	else if (count == 1)
		fputs("1 thread waits for itself", stream);
	else
		fprintf(stream, "%zu threads in a cycle", count);
	if (behind)
		fprintf(stream, ", %zu more behind %s", behind, count == 1 ? "it" : "them");
}

static void write_cycle(FILE *stream, const struct snapshot *snapshot,
			const struct thread_snapshot **members)
{
	int width = 0;
	vec_each(member, members) {
		SCOPED(free_pointer) char *label = label_of(*member);
		width = MAX(width, text_length(label));
	}
	vec_each(member, members) {
		SCOPED(free_pointer) char *label = label_of(*member);
		SCOPED(free_pointer) char *blame = blame_text(snapshot, *member);
		fputs("  ", stream);
		text_print_padded(stream, label, width);
		fputs((*member)->trace.holds_gil ? "  holds the GIL, and waits for "
						 : "  waits for ",
		      stream);
		text_print(stream, blame);
		fputc('\n', stream);
	}
}

void dump_write_deadlocks(FILE *stream, const struct snapshot *snapshot, bool name_process)
{
	vec_each(deadlock, snapshot->deadlocks) {
		const struct thread_snapshot **members = NULL;
		vec_each(tid, deadlock->tids) {
			const struct thread_snapshot *thread = snapshot_find_thread(snapshot, *tid);
			if (thread)
				arrput(members, thread);
		}
		fputs("\nDEADLOCK: ", stream);
		write_summary(stream, members, deadlock->behind);
		if (name_process) {
			fprintf(stream, ", in process %d ", snapshot->pid);
			text_print(stream, snapshot->name.text);
		}
		fputc('\n', stream);
		write_cycle(stream, snapshot, members);
		arrfree(members);
	}
}

// The threads of a group that wait for the same thing.
struct party {
	char *object; // "" if it is not known.
	struct thread_group group;
	UT_hash_handle hh;
};

// A hash map, in the order of the lowest IDs.
static struct party *list_parties(const struct thread_group *group)
{
	struct party *parties = NULL;
	vec_each(thread, group->threads) {
		SCOPED(free_pointer) char *object = wait_full_text(&(*thread)->wait);
		object = object ? object : xstrdup("");
		struct party *party;
		HASH_FIND_STR(parties, object, party);
		if (!party) {
			party = XCNEW(struct party);
			party->object = TAKE(object);
			HASH_ADD_STR(parties, object, party);
		}
		arrput(party->group.threads, *thread);
	}
	return parties;
}

static void party_destroy(struct party *party)
{
	arrfree(party->group.threads);
	free(party->object);
	free(party);
}

static void write_object(FILE *stream, const char *separator, const struct party *party)
{
	if (!party->object[0])
		return;
	fputs(separator, stream);
	text_print(stream, party->object);
}

void dump_write_common_wait(FILE *stream, const struct thread_group *group)
{
	struct party *parties = list_parties(group);
	if (HASH_COUNT(parties) == 1)
		write_object(stream, ", ", parties);
	hash_release(parties, party_destroy);
}

void dump_write_members(FILE *stream, const struct thread_group *group)
{
	struct party *parties = list_parties(group);
	hash_each(party, parties) {
		fputs(arrlen(party->group.threads) == 1 ? "  thread " : "  threads ", stream);
		thread_group_write_ids(stream, &party->group);
		if (HASH_COUNT(parties) > 1)
			write_object(stream, ": ", party);
		fputc('\n', stream);
	}
	hash_release(parties, party_destroy);
}

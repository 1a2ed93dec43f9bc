#include "ui/report/dump/process_tree.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/target/command.h"
#include "ui/report/dump/dump_waits.h"
#include "ui/report/text.h"

#define MAX_DEPTH 16 // Deeper processes are indented no further.
#define MAX_COMMAND_BYTES 72 // A longer one is whole in its process's own part.

struct tree_row {
	const struct snapshot *snapshot;
	char *label;
};

struct tree {
	struct dump dump;
	bool *is_listed; // For each process.
	struct tree_row *rows; // A vector.
};

bool process_tree_cuts_command(const struct snapshot *snapshot)
{
	SCOPED(free_pointer) char *command = command_join(snapshot->command);
	return strlen(command) > MAX_COMMAND_BYTES;
}

static char *label_of(const struct snapshot *snapshot, int depth)
{
	SCOPED(free_pointer) char *command = command_join(snapshot->command);
	bool is_cut = strlen(command) > MAX_COMMAND_BYTES;
	int length = MAX_COMMAND_BYTES;
	while (is_cut && length && (command[length] & 0xc0) == 0x80)
		length--;
	return xasprintf("%*s%d %s%s%.*s%s", 2 * MIN(depth, MAX_DEPTH), "", snapshot->pid,
			 snapshot->name.text, command[0] ? "  " : "", length, command,
			 is_cut ? "..." : "");
}

static void add_family(struct tree *tree, const struct snapshot *root)
{
	struct pending {
		const struct snapshot *snapshot;
		int depth;
	} *stack = NULL;
	arrput(stack, ((struct pending){ root, 0 }));
	while (arrlen(stack)) {
		struct pending top = arrpop(stack);
		bool *is_listed = &tree->is_listed[top.snapshot - tree->dump.snapshots];
		if (*is_listed)
			continue;
		*is_listed = true;
		arrput(tree->rows,
		       ((struct tree_row){ top.snapshot, label_of(top.snapshot, top.depth) }));
		for (size_t i = tree->dump.count; i--;) {
			const struct snapshot *child = &tree->dump.snapshots[i];
			if (child->parent == top.snapshot->pid && !tree->is_listed[i])
				arrput(stack, ((struct pending){ child, top.depth + 1 }));
		}
	}
	arrfree(stack);
}

static bool has_parent(struct dump dump, const struct snapshot *child)
{
	dump_each(snapshot, dump) {
		if (snapshot->pid == child->parent)
			return true;
	}
	return false;
}

// The thread that says most of its process: one in a deadlock, one that runs, or the first.
static const struct thread_snapshot *choose_thread(const struct snapshot *snapshot)
{
	vec_each(deadlock, snapshot->deadlocks) {
		vec_each(tid, deadlock->tids) {
			if (snapshot_find_thread(snapshot, *tid))
				return snapshot_find_thread(snapshot, *tid);
		}
	}
	const struct thread_snapshot *chosen = NULL;
	vec_each(thread, snapshot->threads) {
		if (thread->state == 'R')
			return thread;
		if (!chosen || chosen->state == 'Z')
			chosen = thread;
	}
	return chosen;
}

static void write_state(FILE *stream, const struct snapshot *snapshot)
{
	const struct thread_snapshot *thread = choose_thread(snapshot);
	if (!thread)
		return;
	fputs(arrlen(snapshot->deadlocks) ? "deadlocked"
	      : snapshot->is_stuck	  ? "stuck"
					  : thread_snapshot_state(thread),
	      stream);
	dump_write_wait(stream, thread);
	if (arrlen(snapshot->threads) > 1)
		fprintf(stream, "  (1 of %zu threads)", arrlenu(snapshot->threads));
}

static bool has_namesakes(struct dump dump)
{
	dump_each(snapshot, dump) {
		for (const struct snapshot *other = dump.snapshots; other < snapshot; other++) {
			if (strcmp(snapshot->name.text, other->name.text) == 0)
				return true;
		}
	}
	return false;
}

void process_tree_write(FILE *stream, struct dump dump)
{
	SCOPED(free_pointer) bool *is_listed = XCNEWVEC(bool, dump.count);
	struct tree tree = { .dump = dump, .is_listed = is_listed };
	dump_each(snapshot, dump) {
		if (!has_parent(dump, snapshot))
			add_family(&tree, snapshot);
	}
	// In a saved dump, parents may form a cycle.
	dump_each(snapshot, dump)
		add_family(&tree, snapshot);
	int width = 0;
	int container_width = 0;
	vec_each(row, tree.rows) {
		width = MAX(width, text_length(row->label));
		container_width = MAX(container_width, text_length(row->snapshot->container ?: ""));
	}
	vec_each(row, tree.rows) {
		text_print_padded(stream, row->label, width + 2);
		if (container_width)
			text_print_padded(stream, row->snapshot->container ?: "",
					  container_width + 2);
		write_state(stream, row->snapshot);
		fputc('\n', stream);
		free(row->label);
	}
	arrfree(tree.rows);
}

void process_tree_write_hint(FILE *stream, struct dump dump)
{
	if (!dump_has_commands(dump) && has_namesakes(dump))
		fputs("hint: --cmdline tells processes of one name apart; command lines may hold "
		      "secrets\n",
		      stream);
}

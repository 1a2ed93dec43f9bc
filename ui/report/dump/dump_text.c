#include <inttypes.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/runtime/registry.h"
#include "sampler/target/command.h"
#include "ui/report/advice.h"
#include "ui/report/dump/dump.h"
#include "ui/report/dump/dump_crash.h"
#include "ui/report/dump/dump_stack.h"
#include "ui/report/dump/dump_tasks.h"
#include "ui/report/dump/dump_waits.h"
#include "ui/report/dump/frame.h"
#include "ui/report/dump/process_tree.h"
#include "ui/report/dump/troubles.h"
#include "ui/report/text.h"

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static void write_line(FILE *stream, const char *start, const char *text)
{
	fputs(start, stream);
	text_print(stream, text);
	fputc('\n', stream);
}

static void write_title(FILE *stream, struct dump dump)
{
	const struct snapshot *first = dump.snapshots;
	fprintf(stream, "livestack " LIVESTACK_VERSION " dump  %s  ", dump_format_time(first).text);
	// A core does not say which kernel it is from.
	const char *origin = first->from_core ? "core file" : first->system;
	if (origin) {
		text_print(stream, origin);
		fputc(' ', stream);
	}
	fputs(first->arch->name, stream);
	if (dump.count > 1)
		fprintf(stream, "  %zu processes", dump.count);
	if (dump.survey && dump.survey->cgroup) {
		fputs("  cgroup ", stream);
		text_print(stream, dump.survey->cgroup);
	}
	if (first->holds_locals)
		fputs("  holds the values of variables", stream);
	if (dump_has_commands(dump))
		fputs("  holds command lines", stream);
	fputc('\n', stream);
}

static void write_movements(FILE *stream, const struct snapshot *snapshot)
{
	size_t counts[MOVEMENTS] = { 0 };
	vec_each(thread, snapshot->threads)
		counts[thread->progress.movement]++;
	if (counts[MOVEMENT_UNKNOWN] < arrlenu(snapshot->threads))
		fprintf(stream, "threads so far: %zu never moved, %zu ran in place, %zu moved on\n",
			counts[MOVEMENT_NONE], counts[MOVEMENT_IN_PLACE], counts[MOVEMENT_ONWARD]);
}

static void write_runtime(FILE *stream, const struct snapshot *snapshot)
{
	if (!snapshot->runtime.name)
		return;
	const struct runtime_type *type = runtime_type_by_name(snapshot->runtime.name);
	fputs("  ", stream);
	text_print(stream, type ? type->title : snapshot->runtime.name);
	if (snapshot->runtime.version) {
		fputc(' ', stream);
		text_print(stream, snapshot->runtime.version);
	}
}

static void write_header(FILE *stream, const struct snapshot *snapshot, const struct arch *usual)
{
	size_t count = arrlenu(snapshot->threads);
	size_t complete = 0;
	vec_each(thread, snapshot->threads)
		complete += thread_snapshot_complete(thread);
	fprintf(stream, "process %d ", snapshot->pid);
	text_print(stream, snapshot->name.text);
	write_runtime(stream, snapshot);
	if (snapshot->arch != usual)
		fprintf(stream, "  %s", snapshot->arch->name);
	fprintf(stream, "  %zu thread%s  %zu stack%s complete", count, plural(count), complete,
		plural(complete));
	if (!snapshot->from_core)
		fprintf(stream, "  longest pause %" PRId64 " us",
			snapshot->longest_pause / MICROSECOND);
	fputc('\n', stream);
	SCOPED(free_pointer) char *command = command_join(snapshot->command);
	if (snapshot->command)
		write_line(stream, "command: ", command);
	if (snapshot->reason)
		write_line(stream, "reason: ", snapshot->reason);
	if (snapshot->note)
		write_line(stream, "note: ", snapshot->note);
	if (snapshot->runtime.note)
		write_line(stream, "note: ", snapshot->runtime.note);
	if (snapshot->cpu_quota > 0)
		fprintf(stream,
			"CPU quota: %.3g CPUs; its cgroup was throttled in %d%% of the periods\n",
			snapshot->cpu_quota, snapshot->throttled_percent);
	write_movements(stream, snapshot);
}

static void write_heading(FILE *stream, const struct thread_group *group)
{
	const struct thread_snapshot *thread = group->threads[0];
	size_t count = arrlenu(group->threads);
	if (count == 1)
		fprintf(stream, "\nThread %d", thread->tid);
	else
		fprintf(stream, "\n%zu threads", count);
	thread_group_write_names(stream, group);
	fprintf(stream, ": %s%s", thread->trace.holds_gil ? "holds the GIL; " : "",
		thread->waits_for_cpu ? "runnable, waiting for a CPU"
				      : thread_snapshot_state(thread));
	if (thread->crash.signal) {
		fputs(" with ", stream);
		text_print(stream, thread->crash.signal);
	}
	if (thread->wait.syscall) {
		fputs(" in ", stream);
		text_print(stream, thread->wait.syscall);
	}
	dump_write_common_wait(stream, group);
	fputc('\n', stream);
	if (count > 1)
		dump_write_members(stream, group);
	if (group->waiters)
		fprintf(stream, "  blocks %zu other thread%s\n", group->waiters,
			plural(group->waiters));
}

static void write_progress(FILE *stream, const struct progress *progress)
{
	if (progress->movement == MOVEMENT_NONE)
		fprintf(stream, "  never moved: has not run in %u dumps\n", progress->dumps);
	else if (progress->movement == MOVEMENT_IN_PLACE)
		fprintf(stream, "  has run, but had the same callers in %u dumps\n",
			progress->dumps);
}

// A site in the file at @path, or in generated code for NULL, that has no name. Else NULL.
static const struct site *find_nameless(struct dump dump, const char *path)
{
	dump_each(snapshot, dump) {
		vec_each(thread, snapshot->threads) {
			vec_each(frame, thread->trace.frames) {
				const struct naming *naming = frame->site->naming;
				if (naming && !naming->symbol &&
				    (path ? frame->module && strcmp(frame->module->path, path) == 0
					  : frame->site->kind == SITE_GENERATED))
					return frame->site;
			}
		}
	}
	return NULL;
}

// Takes @advice, which may be NULL.
static void write_hint(FILE *stream, char *advice)
{
	if (advice)
		write_line(stream, "hint: ", advice);
	free(advice);
}

static bool has_runtime_frames(struct dump dump)
{
	dump_each(snapshot, dump) {
		vec_each(thread, snapshot->threads) {
			vec_each(frame, thread->trace.frames) {
				if (frame->site->kind == SITE_RUNTIME)
					return true;
			}
		}
	}
	return false;
}

static void write_hints(FILE *stream, struct dump dump, const struct dump_module *modules)
{
	const struct site *generated = find_nameless(dump, NULL);
	bool is_read = generated && has_runtime_frames(dump);
	const char *runtime = NULL;
	dump_each(snapshot, dump)
		runtime = runtime ?: advice_find_runtime(snapshot->name.text, is_read);
	vec_each(entry, modules) {
		const char *path = entry->module->path;
		runtime = runtime ? runtime : advice_find_runtime(lbasename(path), is_read);
		if (entry->detail == DETAIL_EXPORTS && find_nameless(dump, path))
			write_hint(stream, advice_for_file(path, entry->detail));
	}
	if (generated)
		write_hint(stream, advice_for_generated(generated, runtime));
}

static void write_modules(FILE *stream, struct dump dump, struct namer *namer)
{
	struct dump_module *modules = dump_merge_modules(dump, namer);
	int bias_width = 0;
	int id_width = 1;
	int name_width = 0;
	vec_each(entry, modules) {
		const struct module *module = entry->module;
		name_width = MAX(name_width, text_length(lbasename(module->path)));
		bias_width = MAX(bias_width, snprintf(NULL, 0, "%" PRIx64, module->bias));
		id_width = MAX(id_width, 2 * entry->build_id.size);
	}
	if (modules)
		fputs("\nModules\n", stream);
	vec_each(entry, modules) {
		const struct module *module = entry->module;
		struct build_id_text id = { "-" };
		if (entry->build_id.size)
			id = build_id_format(&entry->build_id);
		fputs("  ", stream);
		text_print_padded(stream, lbasename(module->path), name_width);
		char bias[20] = "varies";
		if (!entry->bias_varies)
			snprintf(bias, sizeof(bias), "0x%" PRIx64, module->bias);
		fprintf(stream, "  %-*s  bias %-*s  %-8s", id_width, id.hex, bias_width + 2, bias,
			dump_detail_text(entry->detail));
		write_line(stream, "  ", module->path);
		if (entry->note)
			write_line(stream, "    ", entry->note);
	}
	write_hints(stream, dump, modules);
	dump_free_modules(modules);
}

static void write_processes_of(FILE *stream, const struct thread_group *group)
{
	fprintf(stream, "  in %zu processes; the addresses are those of %d\n",
		arrlenu(group->processes), group->processes[0]->pid);
}

static void write_group(FILE *stream, const struct thread_group *group, bool folds_libraries)
{
	if (folds_libraries)
		frames_fold_library(group->threads[0]->trace.frames);
	write_heading(stream, group);
	if (arrlen(group->processes) > 1)
		write_processes_of(stream, group);
	dump_write_crash(stream, group->threads[0], group->processes[0]->pid);
	write_progress(stream, &group->threads[0]->progress);
	dump_write_stack(stream, group->threads[0]);
}

// Whether its part would say more than the tree does, even with no stack of its own.
static bool has_remarks(const struct snapshot *snapshot)
{
	return snapshot->reason || snapshot->note || snapshot->runtime.name ||
	       snapshot->cpu_quota > 0 || snapshot->longest_pause >= MICROSECOND ||
	       arrlen(snapshot->threads) != 1 || process_tree_cuts_command(snapshot);
}

// @usual is the architecture that the title names.
static void write_stacks(FILE *stream, struct dump dump, const struct arch *usual)
{
	bool several = dump.count > 1 || dump.survey;
	struct thread_group *groups = thread_groups_list(dump);
	size_t count = arrlenu(groups);
	size_t next = 0;
	dump_each(snapshot, dump) {
		size_t end = next;
		while (end < count && arrlen(groups[end].processes) == 1 &&
		       groups[end].processes[0] == snapshot)
			end++;
		if (several && (end > next || has_remarks(snapshot))) {
			fputc('\n', stream);
			write_header(stream, snapshot, usual);
		}
		dump_write_futexes(stream, snapshot);
		if (dump_tasks_come_first(snapshot))
			dump_write_tasks(stream, snapshot);
		for (; next < end; next++)
			write_group(stream, &groups[next], dump.folds_libraries);
		if (!dump_tasks_come_first(snapshot))
			dump_write_tasks(stream, snapshot);
	}
	if (next < count)
		fputs("\nStacks that several processes share\n", stream);
	for (; next < count; next++)
		write_group(stream, &groups[next], dump.folds_libraries);
	thread_groups_free(groups);
}

// What is wrong comes first, and only the processes that run or have a part in that get stacks.
static void write_all(FILE *stream, struct dump dump, struct namer *namer)
{
	dump_write_deadlocks(stream, dump);
	troubles_write(stream, dump);
	SCOPED(free_pointer) bool *is_notable = troubles_find_notable(dump);
	struct snapshot *notable = NULL;
	struct snapshot *idle = NULL;
	dump_each(snapshot, dump) {
		if (is_notable[snapshot - dump.snapshots])
			arrput(notable, *snapshot);
		else
			arrput(idle, *snapshot);
	}
	struct dump shown = { notable, arrlenu(notable), dump.survey, dump.folds_libraries };
	if (notable) {
		fputs("\nProcesses that run, are blocked or block others\n", stream);
		process_tree_write(stream, shown);
		write_stacks(stream, shown, dump.snapshots->arch);
	} else {
		fputs("\nNo process that was read runs or is blocked by another.\n", stream);
	}
	if (idle) {
		fputs("\nIdle processes; --json has their stacks\n", stream);
		process_tree_write(stream, dump_of(idle));
	}
	process_tree_write_hint(stream, dump);
	troubles_write_unread(stream, dump.survey);
	if (notable)
		write_modules(stream, shown, namer);
	arrfree(notable);
	arrfree(idle);
}

void dump_write_text(FILE *stream, struct dump dump, struct namer *namer)
{
	write_title(stream, dump);
	if (dump.survey) {
		write_all(stream, dump, namer);
		return;
	}
	if (dump.count > 1) {
		fputc('\n', stream);
		process_tree_write(stream, dump);
		process_tree_write_hint(stream, dump);
	} else {
		write_header(stream, dump.snapshots, dump.snapshots->arch);
	}
	dump_write_deadlocks(stream, dump);
	write_stacks(stream, dump, dump.snapshots->arch);
	write_modules(stream, dump, namer);
}

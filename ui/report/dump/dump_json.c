// Format version 1. Keys may be added, but none may change its meaning.
#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/report/dump/dump.h"
#include "ui/report/dump/dump_stack.h"
#include "ui/report/dump/survey_json.h"
#include "ui/report/dump/tasks_json.h"
#include "ui/report/dump/variables.h"
#include "ui/report/dump/wait_json.h"
#include "ui/report/json.h"

static void put_crash(json_t *object, const struct crash *crash)
{
	json_put_text(object, "signal", crash->signal);
	json_put_text(object, "signal_code", crash->code);
	json_put_text(object, "cause", crash->cause);
	if (crash->has_address)
		json_put_address(object, "fault_address", crash->address);
	json_put_text(object, "fault_region", crash->region);
	json_put_text(object, "message", crash->message);
	if (crash->exception) {
		json_t *exception = json_object();
		json_put_text(exception, "type", crash->exception);
		json_put_text(exception, "message", crash->exception_message);
		json_object_set_new(object, "exception", exception);
	}
	if (crash->sender)
		json_put_number(object, "sender", crash->sender);
}

static void put_peers(json_t *wait, const struct peer *peers)
{
	if (!arrlen(peers))
		return;
	json_t *pids = json_array();
	json_t *names = json_array();
	vec_each(peer, peers) {
		json_array_append_new(pids, json_integer(peer->pid));
		json_append_text(names, peer->name.text);
	}
	json_object_set_new(wait, "peers", pids);
	json_object_set_new(wait, "peer_names", names);
}

// All but its frames.
static json_t *thread_json(const struct snapshot *snapshot, const struct thread_snapshot *thread)
{
	json_t *object = json_object();
	json_put_number(object, "tid", thread->tid);
	json_put_text(object, "name", thread->name.text);
	json_put_text(object, "runtime_name", thread->runtime_name);
	json_put_text(object, "gil",
		      thread->trace.holds_gil	      ? "holds"
		      : thread->wait.kind == WAIT_GIL ? "waits"
						      : NULL);
	json_put_text(object, "runtime_problem", thread->trace.runtime_problem);
	json_put_text(object, "state", thread_snapshot_state(thread));
	json_put_text(object, "wchan", thread->wchan);
	if (thread->waits_for_cpu)
		json_object_set_new(object, "waits_for_cpu", json_true());
	put_crash(object, &thread->crash);
	registers_put_json(object, thread->trace.registers);
	if (snapshot->from_core)
		json_put_text(object, "capture", "core");
	else if (thread->method)
		json_put_text(object, "capture", capture_method_text(thread->method));
	SCOPED(free_pointer) char *end = thread_snapshot_end(thread);
	json_put_text(object, "end", end);
	if (thread->wait.syscall)
		json_object_set_new(object, "wait", wait_to_json(&thread->wait));
	put_peers(json_object_get(object, "wait"), thread->peers);
	json_put_text(object, "movement", movement_text(thread->progress.movement));
	if (thread->progress.dumps)
		json_put_number(object, "dumps", thread->progress.dumps);
	return object;
}

static json_t *module_json(const struct dump_module *entry)
{
	const struct module *module = entry->module;
	json_t *object = json_object();
	json_put_text(object, "path", module->path);
	json_put_text(object, "build_id", build_id_format(&entry->build_id).hex);
	json_put_address(object, "bias", module->bias);
	if (entry->link_base)
		json_put_address(object, "link_base", entry->link_base);
	json_put_text(object, "names", dump_detail_text(entry->detail));
	json_put_text(object, "note", entry->note);
	return object;
}

static void put_deadlocks(json_t *object, const struct deadlock *deadlocks)
{
	if (!arrlen(deadlocks))
		return;
	json_t *cycles = json_array();
	json_t *counts = json_array();
	vec_each(deadlock, deadlocks) {
		json_t *tids = json_array();
		vec_each(tid, deadlock->tids)
			json_array_append_new(tids, json_integer(*tid));
		json_array_append_new(cycles, tids);
		json_array_append_new(counts, json_integer((json_int_t)deadlock->behind));
	}
	json_object_set_new(object, "deadlocks", cycles);
	json_object_set_new(object, "behind_deadlocks", counts);
}

static void put_runtime(json_t *object, const struct snapshot *snapshot)
{
	if (!snapshot->runtime.name)
		return;
	json_t *runtime = json_object();
	json_put_text(runtime, "name", snapshot->runtime.name);
	json_put_text(runtime, "version", snapshot->runtime.version);
	json_put_text(runtime, "note", snapshot->runtime.note);
	json_object_set_new(object, "runtime", runtime);
}

static void put_command(json_t *object, char *const *command)
{
	if (command)
		json_object_set_new(object, "command", json_array());
	vec_each(word, command)
		json_append_text(json_object_get(object, "command"), *word);
}

static void write_process(FILE *stream, const struct snapshot *snapshot, struct namer *namer)
{
	json_t *object = json_object();
	json_put_number(object, "pid", snapshot->pid);
	json_put_text(object, "name", snapshot->name.text);
	json_put_text(object, "container", snapshot->container);
	if (snapshot->parent)
		json_put_number(object, "parent", snapshot->parent);
	put_command(object, snapshot->command);
	json_put_text(object, "arch", snapshot->arch->name);
	put_runtime(object, snapshot);
	json_put_text(object, "reason", snapshot->reason);
	json_put_text(object, "note", snapshot->note);
	if (snapshot->cpu_quota > 0) {
		json_object_set_new(object, "cpu_quota", json_real(snapshot->cpu_quota));
		json_put_number(object, "throttled_percent", snapshot->throttled_percent);
	}
	json_put_number(object, "longest_pause_us", snapshot->longest_pause / MICROSECOND);
	json_begin_array(stream, object, "threads");
	vec_each(thread, snapshot->threads) {
		fputs(thread == snapshot->threads ? "" : ", ", stream);
		dump_write_stack_json(stream, thread_json(snapshot, thread), &thread->trace);
	}
	if (snapshot->runtime.name)
		fputs("], \"tasks\": [", stream);
	tasks_write_json(stream, snapshot->runtime.tasks.tasks);
	object = json_object();
	put_deadlocks(object, snapshot->deadlocks);
	if (snapshot->is_stuck)
		json_object_set_new(object, "stuck", json_true());
	json_t *list = json_array();
	struct dump_module *modules = dump_list_modules(snapshot, namer);
	vec_each(entry, modules)
		json_array_append_new(list, module_json(entry));
	dump_free_modules(modules);
	json_object_set_new(object, "modules", list);
	json_end_array(stream, object);
}

// What makes the dump unfit for a public report.
static void put_holdings(json_t *object, struct dump dump)
{
	json_t *holds = json_array();
	if (dump.snapshots->holds_locals)
		json_array_append_new(holds, json_string("locals"));
	if (dump_has_commands(dump))
		json_array_append_new(holds, json_string("cmdline"));
	if (json_array_size(holds))
		json_object_set(object, "holds", holds);
	json_decref(holds);
}

void dump_write_json(FILE *stream, struct dump dump, struct namer *namer)
{
	int64_t longest_pause = 0;
	dump_each(snapshot, dump)
		longest_pause = MAX(longest_pause, snapshot->longest_pause);
	json_t *object = json_object();
	json_put_text(object, "format", DUMP_FORMAT);
	json_put_number(object, "version", DUMP_VERSION);
	json_put_text(object, "time", dump_format_time(dump.snapshots).text);
	json_put_text(object, "system", dump.snapshots->system);
	json_put_number(object, "longest_pause_us", longest_pause / MICROSECOND);
	put_holdings(object, dump);
	if (dump.survey)
		json_object_set_new(object, "scope", survey_to_json(dump.survey));
	json_begin_array(stream, object, "processes");
	dump_each(snapshot, dump) {
		fputs(snapshot == dump.snapshots ? "" : ", ", stream);
		write_process(stream, snapshot, namer);
	}
	json_end_array(stream, NULL);
	fputc('\n', stream);
}

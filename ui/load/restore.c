#include "ui/load/restore.h"

#include <limits.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/load/frames.h"
#include "ui/load/runtime.h"
#include "ui/load/variables.h"
#include "ui/report/dump/survey_json.h"
#include "ui/report/dump/wait_json.h"

#define STATES "SRDTtZ"
#define STATE_CRASHED (sizeof(STATES) - 1)
#define CAPTURE_CORE (2U * CAPTURE_PTRACE)

static const char *state_word(unsigned index)
{
	return index == STATE_CRASHED ? "crashed" : task_state_text(STATES[index]);
}

static const char *capture_word(unsigned index)
{
	return index == CAPTURE_CORE ? "core" : capture_method_text(index);
}

static const char *movement_word(unsigned index)
{
	return movement_text((enum movement)index);
}

static pid_t read_id(struct field field)
{
	return (pid_t)field_number(field, INT_MAX);
}

// A name is longer than the kernel's only if invalid UTF-8 was spelled \xNN in it.
static struct task_name read_name(struct field field)
{
	struct task_name name = { "" };
	const char *text = field_text(field);
	bool spelled = text && strlen(text) >= TASK_NAME_SIZE;
	for (size_t i = 0; text && *text && i < TASK_NAME_SIZE - 1; i++) {
		bool escape = spelled && strncmp(text, "\\x", 2) == 0 &&
			      strspn(text + 2, HEX_DIGITS) >= 2 && text[2] >= '8';
		if (escape)
			name.text[i] = (char)strtol((char[]){ text[2], text[3], '\0' }, NULL, 16);
		else
			name.text[i] = *text;
		text += escape ? strlen("\\xNN") : 1;
	}
	if (text && *text)
		field_reject(&field, "at most 15 bytes long, as the kernel's are");
	return name;
}

static struct crash read_crash(const struct field *thread)
{
	struct field address = field_member(thread, "fault_address");
	struct field exception = field_member(thread, "exception");
	return (struct crash){ .signal = field_text(field_member(thread, "signal")),
			       .code = field_text(field_member(thread, "signal_code")),
			       .cause = field_text(field_member(thread, "cause")),
			       .region = field_text(field_member(thread, "fault_region")),
			       .message = field_text(field_member(thread, "message")),
			       .exception = field_text(field_member(&exception, "type")),
			       .exception_message = field_text(field_member(&exception, "message")),
			       .has_address = address.value,
			       .address = field_address(address),
			       .sender = read_id(field_member(thread, "sender")) };
}

static struct wait read_wait(struct field saved)
{
	struct wait wait = { .is_worded = true };
	wait.syscall = field_text(field_member(&saved, "syscall"));
	wait.kind = wait_kind_from_json(field_text(field_member(&saved, "kind")));
	wait.object = field_text(field_member(&saved, "on"));
	wait.owner_state = owner_state_from_json(field_text(field_member(&saved, "owner_is")));
	wait.address = field_address(field_member(&saved, "address"));
	wait.limit = field_flag(field_member(&saved, "timed")) ? LIMIT_UNKNOWN : LIMIT_NONE;
	wait.has_unknown_layout = field_flag(field_member(&saved, "unknown_layout"));
	wait.owner = read_id(field_member(&saved, "owner"));
	struct field fd = field_member(&saved, "fd");
	wait.fd = read_id(fd);
	wait.has_fd = fd.value;
	return wait;
}

static struct peer *read_peers(struct field wait)
{
	struct peer *peers = NULL;
	struct field pids = field_member(&wait, "peers");
	struct field names = field_member(&wait, "peer_names");
	field_each(pid, &pids) {
		struct peer peer = { .pid = read_id(pid) };
		if (pid.index < field_count(&names))
			peer.name = read_name(field_element(&names, pid.index));
		arrput(peers, peer);
	}
	return peers;
}

static void read_state(const struct field *saved, struct thread_snapshot *thread)
{
	unsigned state = field_choice(field_member(saved, "state"), state_word, STATE_CRASHED + 1);
	thread->state = STATES[state % STATE_CRASHED];
	const char *end = field_text(field_required(saved, "end"));
	if (!end || strcmp(end, trace_end_text(END_COMPLETE)) == 0)
		return;
	thread->trace.end = END_NO_RULE;
	thread->obstacle = end;
	thread->obstacle_alone = true;
	// Both are "exited", but only a zombie is complete without a stack.
	if (thread->state == 'Z')
		thread->state = 'X';
}

static void read_thread(const struct field *saved, struct snapshot *snapshot)
{
	struct thread_snapshot thread = { .tid = read_id(field_required(saved, "tid")) };
	thread.name = read_name(field_member(saved, "name"));
	thread.runtime_name = field_text(field_member(saved, "runtime_name"));
	thread.trace.runtime_problem = field_text(field_member(saved, "runtime_problem"));
	thread.trace.holds_gil = strcmp(field_text(field_member(saved, "gil")) ?: "", "holds") == 0;
	thread.wchan = field_text(field_member(saved, "wchan"));
	thread.waits_for_cpu = field_flag(field_member(saved, "waits_for_cpu"));
	thread.crash = read_crash(saved);
	thread.wait = read_wait(field_member(saved, "wait"));
	thread.peers = read_peers(field_member(saved, "wait"));
	thread.progress.movement =
		field_choice(field_member(saved, "movement"), movement_word, MOVEMENTS);
	thread.progress.dumps = (unsigned)field_number(field_member(saved, "dumps"), UINT_MAX);
	unsigned capture =
		field_choice(field_member(saved, "capture"), capture_word, CAPTURE_CORE + 1);
	snapshot->from_core |= capture == CAPTURE_CORE;
	thread.method = capture % CAPTURE_CORE;
	read_state(saved, &thread);
	thread.trace.registers = variable_store_keep(&thread.trace.store, registers_read(saved));
	frames_read(field_required(saved, "frames"), snapshot, &thread.trace);
	arrput(snapshot->threads, thread);
}

static struct deadlock *read_deadlocks(const struct field *process)
{
	struct deadlock *deadlocks = NULL;
	struct field cycles = field_member(process, "deadlocks");
	struct field counts = field_member(process, "behind_deadlocks");
	field_each(cycle, &cycles) {
		struct deadlock deadlock = { 0 };
		field_each(tid, &cycle)
			arrput(deadlock.tids, read_id(tid));
		if (cycle.index < field_count(&counts))
			deadlock.behind = (size_t)read_id(field_element(&counts, cycle.index));
		arrput(deadlocks, deadlock);
	}
	return deadlocks;
}

static int64_t read_pause(const struct field *owner, int64_t otherwise)
{
	struct field pause = field_member(owner, "longest_pause_us");
	return pause.value ? field_number(pause, NEVER / MICROSECOND) * MICROSECOND : otherwise;
}

// @snapshot has what all processes have in common.
static struct snapshot read_process(const struct field *process, struct snapshot snapshot)
{
	snapshot.pid = read_id(field_required(process, "pid"));
	snapshot.name = read_name(field_member(process, "name"));
	snapshot.container = field_text(field_member(process, "container"));
	snapshot.parent = read_id(field_member(process, "parent"));
	struct field command = field_member(process, "command");
	field_each(word, &command)
		arrput(snapshot.command, xstrdup(field_text(word) ?: ""));
	snapshot.is_stuck = field_flag(field_member(process, "stuck"));
	struct field arch = field_required(process, "arch");
	const char *arch_name = field_text(arch);
	snapshot.arch = arch_name ? arch_by_name(arch_name) : NULL;
	if (!snapshot.arch)
		field_reject(&arch, "a supported architecture");
	snapshot.reason = field_text(field_member(process, "reason"));
	snapshot.note = field_text(field_member(process, "note"));
	struct field quota = field_member(process, "cpu_quota");
	if (quota.value && !json_is_number(quota.value))
		field_reject(&quota, "a number");
	snapshot.cpu_quota = json_number_value(quota.value);
	snapshot.throttled_percent =
		(int)field_number(field_member(process, "throttled_percent"), 100);
	snapshot.longest_pause = read_pause(process, snapshot.longest_pause);
	snapshot.deadlocks = read_deadlocks(process);
	modules_read(field_member(process, "modules"), &snapshot);
	struct field threads = field_required(process, "threads");
	field_each(thread, &threads)
		read_thread(&thread, &snapshot);
	restore_runtime(process, &snapshot);
	return snapshot;
}

// Some reformatters spell a time in their own way, or in their own zone.
static time_t read_time(struct field field)
{
	struct tm parts = { 0 };
	const char *text = field_text(field);
	const char *rest = text ? strptime(text, "%F", &parts) : NULL;
	rest = rest ? strptime(rest + (*rest == 'T'), " %T", &parts) : NULL;
	rest = rest ? strptime(rest + strspn(rest, ".0123456789"), "%z", &parts) : NULL;
	if (!rest || *rest)
		field_reject(&field, "a time such as \"2026-01-05T10:15:02Z\"");
	long offset = parts.tm_gmtoff;
	return timegm(&parts) - offset;
}

static void read_processes(const struct field *dump, struct snapshot **ret)
{
	struct snapshot common = { .taken_at = read_time(field_required(dump, "time")) };
	common.system = field_text(field_member(dump, "system"));
	common.holds_locals = holdings_include(dump, "locals");
	common.longest_pause = read_pause(dump, 0);
	struct field processes = field_required(dump, "processes");
	if (!field_count(&processes))
		field_reject(&processes, "an array of at least one");
	field_each(process, &processes)
		arrput(*ret, read_process(&process, common));
}

static struct task_name read_long_name(struct field field)
{
	struct task_name name;
	snprintf(name.text, sizeof(name.text), "%s", field_text(field) ?: "");
	return name;
}

static struct surveyed read_unread(const struct field *saved)
{
	struct surveyed process = { .pid = read_id(field_required(saved, "pid")),
				    .name = read_long_name(field_member(saved, "name")),
				    .container = read_long_name(field_member(saved, "container")),
				    .result = field_choice(field_required(saved, "why"),
							   survey_result_word, SURVEY_RESULTS),
				    .reason = field_text(field_member(saved, "reason")) };
	struct field threads = field_member(saved, "uninterruptible");
	field_each(thread, &threads) {
		struct uninterruptible sleeper = { read_id(field_required(&thread, "tid")),
						   read_long_name(field_member(&thread, "name")),
						   read_long_name(field_member(&thread, "wchan")) };
		arrput(process.uninterruptible, sleeper);
	}
	return process;
}

static struct survey *read_scope(struct field scope)
{
	if (!scope.value)
		return NULL;
	struct survey *survey = XCNEW(struct survey);
	survey->cgroup = field_text(field_member(&scope, "cgroup"));
	struct field unread = field_member(&scope, "unread");
	field_each(process, &unread)
		arrput(survey->processes, read_unread(&process));
	return survey;
}

struct error *restore_dump(json_t *dump, const struct dump_file *file, struct strings *pool,
			   struct restored *ret)
{
	const char *format = json_string_value(json_object_get(dump, "format"));
	if (!format || strcmp(format, DUMP_FORMAT) != 0)
		return error_new(EINVAL,
				 "%s is JSON, but no dump; take one with livestack --dump --json",
				 file->name);
	struct reading reading = { .pool = pool };
	struct field top = { .reading = &reading, .value = dump };
	struct field saved_version = field_required(&top, "version");
	int version = read_id(saved_version);
	if (version > DUMP_VERSION)
		return error_new(ENOTSUP,
				 "%s is a dump of version %d, and this release reads up to version "
				 "%d; load it with a newer livestack",
				 file->name, version, DUMP_VERSION);
	if (!version)
		field_reject(&saved_version, "1 or more");
	read_processes(&top, &ret->snapshots);
	ret->survey = read_scope(field_member(&top, "scope"));
	SCOPED(free_pointer) char *complaint = reading.complaint;
	return complaint ? error_new(EINVAL, "%s, dump %u: %s; mend that, or get the original",
				     file->name, file->count, complaint)
			 : NULL;
}

struct dump restored_dump(const struct restored *restored)
{
	return (struct dump){ .snapshots = restored->snapshots,
			      .count = arrlenu(restored->snapshots),
			      .survey = restored->survey };
}

void restore_release(struct restored *restored)
{
	vec_each(snapshot, restored->snapshots) {
		vec_each(thread, snapshot->threads)
			frames_release(&thread->trace);
		vec_each(trace, snapshot->runtime.tasks.traces)
			frames_release(*trace);
		modules_release(snapshot);
		snapshot_release(snapshot);
	}
	arrfree(restored->snapshots);
	if (restored->survey)
		survey_release(restored->survey);
	free(restored->survey);
}

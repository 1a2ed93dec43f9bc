#include "sampler/list/scanner.h"

#include <fcntl.h>
#include <stdio.h>

#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "sampler/list/activity.h"
#include "sampler/list/machine_load.h"
#include "sampler/list/users.h"
#include "sampler/target/command.h"
#include "sampler/target/container.h"
#include "sampler/target/procfs.h"
#include "sampler/target/scope.h"

#define FIRST_INTERVAL (100 * MILLISECOND)
#define DETAILS_INTERVAL (5 * SECOND) // For a process that runs, but little.
#define SILENT_AFTER SECOND

// What needs the process's memory, or the lock of all cgroups.
struct details {
	pid_t pid;
	struct process_activity of; // As of when they were asked for.
	bool is_new;
	bool was_slow; // Much may have changed meanwhile.
	char *command;
	struct task_name container;
};

// Each call has its own data, which is copied to @listed when it has returned.
struct entry {
	struct listed_process listed;
	uint64_t seen_in; // The number of a scan.
	struct blocking_call meter_call, details_call;
	struct activity_meter meter;
	struct details details;
	UT_hash_handle hh;
};

struct scanner {
	int proc_fd;
	struct process_scope scope;
	struct entry *entries; // A hash map by ID.
	struct users users;
	struct machine_counters counters;
	uint64_t scans;
	int64_t listed_at;
};

struct scanner *scanner_create(void)
{
	struct scanner *scanner = XCNEW(struct scanner);
	scanner->proc_fd = descriptor_open(AT_FDCWD, "/proc", O_PATH | O_DIRECTORY);
	error_destroy(scope_open(NULL, &scanner->scope));
	return scanner;
}

static bool is_under_way(const struct entry *entry)
{
	return entry->meter_call.under_way || entry->details_call.under_way;
}

static void entry_destroy(struct entry *entry)
{
	activity_meter_release(&entry->meter);
	free(entry->details.command);
	free(entry->listed.command);
	free(entry);
}

bool scanner_try_destroy(struct scanner *scanner)
{
	hash_each(entry, scanner->entries) {
		if (is_under_way(entry))
			return false;
	}
	if (!users_try_release(&scanner->users))
		return false;
	hash_release(scanner->entries, entry_destroy);
	scope_release(&scanner->scope);
	close_fd(&scanner->proc_fd);
	free(scanner);
	return true;
}

static void read_activity(void *meter)
{
	activity_meter_read(meter);
}

static void read_details(void *argument)
{
	struct details *details = argument;
	int64_t began = clock_now();
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d", details->pid);
	SCOPED(close_fd) int dir_fd = descriptor_open(AT_FDCWD, path, O_PATH | O_DIRECTORY);
	char **command = command_read(&(struct proc_handle){ .dir_fd = dir_fd });
	free(details->command);
	details->command = command ? command_join(command) : NULL;
	command_free(command);
	details->container = container_read(details->pid);
	// If it still has its ID, all of that was its own. No other has used the very same time.
	details->is_new =
		(details->of.cpu_time && process_cpu_time(details->pid) == details->of.cpu_time) ||
		process_started_at(details->pid, details->of.start_time);
	details->was_slow = clock_now() - began >= SILENT_AFTER;
}

static struct entry *entry_for(struct scanner *scanner, pid_t pid)
{
	struct entry *entry;
	HASH_FIND(hh, scanner->entries, &pid, sizeof(pid), entry);
	if (entry)
		return entry;
	entry = XNEW(struct entry);
	*entry = (struct entry){
		.listed.pid = pid,
		.meter_call = { .function = read_activity, .argument = &entry->meter },
		.details_call = { .function = read_details, .argument = &entry->details },
		.meter = { .proc_fd = scanner->proc_fd,
			   .pid = pid,
			   .unborn_at = scanner->listed_at },
		.details.pid = pid
	};
	HASH_ADD(hh, scanner->entries, listed.pid, sizeof(pid), entry);
	return entry;
}

// The stat file waits for an exec to end, but this one waits for nothing.
static void read_status(const struct scanner *scanner, struct listed_process *listed)
{
	struct task task = task_at(scanner->proc_fd, listed->pid);
	SCOPED(free_pointer) char *status = task_read_file(&task, "status");
	struct process_activity *activity = &listed->activity;
	const char *name = procfs_status_field(status, "Name");
	*activity = (struct process_activity){
		.state = procfs_status_field(status, "State")[0],
		.parent = (pid_t)procfs_status_number(status, "PPid", 0),
		.uid = (uid_t)procfs_status_number(status, "Uid", 1),
		.threads = (unsigned)procfs_status_number(status, "Threads", 0),
		.start_time = activity->start_time,
		.cpu_time = activity->cpu_time,
		.resident = 1024 * (uint64_t)procfs_status_number(status, "VmRSS", 0)
	};
	activity->running = activity->state == 'R';
	activity->uninterruptible = activity->state == 'D';
	snprintf(activity->name.text, sizeof(activity->name.text), "%.*s", (int)strcspn(name, "\n"),
		 name);
}

static void take_activity(const struct scanner *scanner, struct entry *entry)
{
	struct listed_process *listed = &entry->listed;
	if (entry->meter_call.under_way) {
		if (!listed->activity.state || listed->is_being_read)
			read_status(scanner, listed);
		return;
	}
	const struct process_activity *now = &entry->meter.activity;
	if (now->start_time != listed->activity.start_time) {
		free(TAKE(listed->command));
		listed->container = (struct task_name){ "" };
	}
	listed->activity = entry->meter.is_gone ? (struct process_activity){ 0 } : *now;
}

static void take_details(struct entry *entry)
{
	struct details *details = &entry->details;
	struct listed_process *listed = &entry->listed;
	if (entry->details_call.under_way || !details->is_new)
		return;
	details->is_new = false;
	if (details->of.start_time != listed->activity.start_time)
		return;
	free(listed->command);
	listed->command = TAKE(details->command);
	listed->container = details->container;
}

// Only a process that runs can change its command line.
static bool needs_details(const struct entry *entry, int64_t now)
{
	const struct process_activity *activity = &entry->listed.activity;
	if (!activity->state || activity->is_kernel_thread || is_under_way(entry))
		return false;
	const struct process_activity *then = &entry->details.of;
	if (then->start_time != activity->start_time || !then->state || entry->details.was_slow ||
	    strcmp(then->name.text, activity->name.text) != 0 ||
	    then->stuck_tid != activity->stuck_tid)
		return true;
	return then->cpu_time != activity->cpu_time &&
	       (activity->cpu >= BUSY_CPU ||
		now - entry->details_call.started_at >= DETAILS_INTERVAL);
}

// Returns a vector of the entries that were seen, by ID.
static struct entry **read_activities(struct scanner *scanner)
{
	int64_t now = clock_now();
	pid_t *pids = scope_list(&scanner->scope);
	struct entry **seen = NULL;
	struct blocking_call **calls = NULL;
	scanner->scans++;
	vec_each(pid, pids) {
		struct entry *entry = entry_for(scanner, *pid);
		entry->seen_in = scanner->scans;
		arrput(seen, entry);
		if (!entry->meter_call.under_way)
			arrput(calls, &entry->meter_call);
	}
	arrfree(pids);
	scanner->listed_at = now;
	blocking_calls_make(calls);
	vec_each(entry, seen)
		take_activity(scanner, *entry);
	return seen;
}

static void read_all_details(struct scanner *scanner, struct entry **seen)
{
	int64_t now = clock_now();
	struct blocking_call **calls = NULL;
	vec_each(entry, seen) {
		take_details(*entry);
		users_request(&scanner->users, (*entry)->listed.activity.uid, &calls);
		if (!needs_details(*entry, now))
			continue;
		(*entry)->details.of = (*entry)->listed.activity;
		arrput(calls, &(*entry)->details_call);
	}
	blocking_calls_make(calls);
}

static bool is_overdue(const struct blocking_call *call, int64_t now)
{
	return call->under_way && now - call->started_at >= SILENT_AFTER;
}

static struct listing scan(struct scanner *scanner)
{
	struct listing listing = { .load = machine_load_read(&scanner->counters) };
	struct entry **seen = read_activities(scanner);
	read_all_details(scanner, seen);
	int64_t now = clock_now();
	arrsetcap(listing.processes, arrlenu(seen));
	for (size_t i = 0; i < arrlenu(seen); i++) {
		struct entry *entry = seen[i];
		take_details(entry);
		entry->listed.is_being_read = is_under_way(entry);
		struct listed_process process = entry->listed;
		if (!process.activity.state)
			continue;
		process.command = process.command ? xstrdup(process.command) : NULL;
		process.user = users_name(&scanner->users, process.activity.uid);
		process.is_silent = is_overdue(&entry->meter_call, now) ||
				    is_overdue(&entry->details_call, now);
		arrput(listing.processes, process);
	}
	arrfree(seen);
	hash_each(entry, scanner->entries) {
		if (entry->seen_in != scanner->scans && !is_under_way(entry)) {
			HASH_DEL(scanner->entries, entry);
			entry_destroy(entry);
		}
	}
	return listing;
}

struct listing scanner_scan(struct scanner *scanner)
{
	if (!scanner->scans) {
		struct timespec second_at = clock_timespec(clock_now() + FIRST_INTERVAL);
		struct listing first = scan(scanner);
		listing_release(&first);
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &second_at, NULL);
	}
	return scan(scanner);
}

// What a recording keeps for each of its processes.
#pragma once

#include "resolve/base/containers.h"
#include "sampler/record/stop_state.h"

struct recorded_process {
	pid_t pid;
	struct process *target;
	uint32_t number; // Never used twice, and new after each exec.
	struct task_name name; // As of the records read so far; @target may be ahead.
	struct task_name container;
	char *command; // That goes with @number, or NULL.
	unsigned command_readings; // Since @number was given.
	unsigned execs; // Of those that @target has noticed, how many @number accounts for.
	bool held; // A launched program that is still a copy of livestack.
	struct recorded_thread *members; // A list of its threads on the thread table.
	size_t threads, uncovered; // Among those.
	uint64_t switches; // Since the last batch.
	int64_t exited_by; // When it was seen to have exited, or to have left the scope; else 0.

	bool resync_due; // perf may not have reported all that it has mapped and started.
	int64_t maps_trusted_from;
	bool has_run; // Since its maps were last read as a precaution.

	bool peek_refused;
	struct process_stops stops;

	struct {
		uint64_t round;
		struct pacer pacer;
		int64_t complete_at; // When we last knew all of them; 0 before the first round.
		bool thread_ended; // Since the last round.
		size_t dead; // A leader that has exited stays in /proc.
	} listing; // Of its threads in /proc.
	struct {
		size_t next; // Where the next part of them begins.
		bool is_counted;
	} tasks;

	// Under --all and --cgroup.
	uint64_t admission_round; // The last listing of the scope that it was found in.
	struct {
		int64_t synced_cpu_time; // Just before its maps and threads were last read.
		int64_t polled_cpu_time; // Just before its idle threads were.
		int64_t next_poll_at;
		bool needs_listing;
	} scan;
	bool is_resting; // Wake it before any use of @target's descriptors or memory.
	int64_t used_at;
	struct recorded_process *prev, *next; // Among those that are awake.
	UT_hash_handle hh;
};

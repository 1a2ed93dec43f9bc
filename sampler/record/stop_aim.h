/*
 * Makes the stops of a running thread a fair sample of its time on a CPU: which CPU to interrupt
 * it from, which stops to believe, and whether that has worked. docs/sampling.md has the reasons.
 */
#pragma once

#include "sampler/capture/stop.h"

// What the kernel had counted for a thread at one time.
struct survey {
	int64_t time;
	struct task_stat stat;
	struct schedstat schedstat;
	uint64_t waits;
};

// Zero-initialise it.
struct stop_aim {
	struct survey survey; // The latest.
	uint64_t stops_since_survey;
	uint32_t at_calls; // A bit for each recent stop from another CPU: it landed at a call.
	uint64_t in_timeouts; // A bit for each recent look that found it blocked: with a timeout.
	unsigned joins_left;
	bool has_own_cpu; // It hardly ever waits for one.
	bool is_steady; // Nor does it block.
	bool waits_often, waits_briefly;
	bool crowded; // Our arrival would reorder the threads, and so decide where we find it.
	bool mostly_idle; // It is not worth joining.
	bool may_keep_us_waiting; // It is much in the kernel, and nothing else would make us late.
	struct queue_watch queue;
};

// For all threads of a recording.
struct aim_score {
	uint64_t samples, at_calls, dropped_at_calls;
	int64_t overruns;
	int64_t user_time, system_time; // Of the same threads, by the kernel's count.
};

struct stop_verdict {
	bool is_fair; // As a sample.
	bool was_outrun; // It was made from another CPU, just as a run began or ended.
	int64_t overrun; // How long it went on in a system call, while we missed ticks.
};

bool stop_aim_joins(const struct stop_aim *aim);

// Whether its next stop has to find out that it is on a CPU, and not just runnable.
bool stop_aim_watches_queue(const struct stop_aim *aim);

// A crowded CPU is not joined, but we can move there a whole period ahead. -1 if there is no need.
int stop_aim_cpu_to_follow(const struct stop_aim *aim, const struct stop *stop);

// Complete a request to stop a running thread. False if the thread has gone.
bool stop_aim_prepare(struct stop_aim *aim, struct stop *stop, bool may_join);

// For a captured @stop, at ticks that are @period apart.
struct stop_verdict stop_aim_judge(struct stop_aim *aim, struct aim_score *score,
				   const struct stop *stop, int64_t period);

// Call it after each captured @stop. True if it finds that the thread has not blocked of late.
bool stop_aim_survey(struct stop_aim *aim, struct aim_score *score, const struct stop *stop);

// Call it if the thread turned out to be blocked, so that @stop was not made.
void stop_aim_note_blocked(struct stop_aim *aim, struct aim_score *score, const struct stop *stop,
			   bool has_timeout);

// Why, if the samples at system calls do not match the time spent in the kernel; else NULL.
const char *aim_score_bias(const struct aim_score *score);

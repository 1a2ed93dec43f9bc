// One step of a walk: applies a rule to the newest frame, and checks the caller that it yields.
#pragma once

#include "resolve/unwind/capture.h"
#include "resolve/unwind/go_thread.h"
#include "resolve/unwind/rule_cache.h"
#include "resolve/unwind/trace.h"

// What any walker needs.
struct walk_request {
	struct catalog *catalog;
	struct rule_cache *cache;
	struct space *space;
	const struct capture *capture;
	size_t max_frames;
	struct runtime_walk *runtime; // NULL unless the process has one that steps.
	const struct image *stepped_image; // It steps through this code, which so needs no rules.
	struct link_range stepped_code;
};

struct walk {
	const struct walk_request *request;
	const struct arch *arch;
	struct trace *trace;
	struct regs regs; // The newest frame's.
	struct stack_reader stack;
	struct site_rules rules; // The newest frame's.
	bool rules_deferred; // @rules have not been sought yet.
	struct rule derived; // Made for the newest frame alone.
	struct {
		uint64_t cfa, pc;
	} rejected; // The last caller that failed its checks.
	unsigned stack_switches;
	bool callee_frameless;
	bool caller_missing;
	bool assumed_popped; // A register whose slot is below the copy was taken to be restored.
	bool left_goroutine;
	struct go_thread go; // Read at the first switch of stacks, and updated by each.
};

// Every function here that returns false has set the trace's end.
static inline bool trace_fail(struct trace *trace, enum trace_end end)
{
	trace->end = end;
	return false;
}

// End the trace because the last read of memory failed, or else because a register is missing.
bool walk_fail_for_lack(struct walk *walk);

// Append the frame at @pc to @trace, and find its @rules.
bool walk_add_frame(const struct walk_request *request, struct trace *trace, uint64_t pc,
		    bool exact, enum frame_via via, struct site_rules *rules);

// The same where a runtime may step out of the frame. Finding its rules can take a system call or a
// search through its code, so that is left to walk_find_deferred_rules().
bool walk_add_deferred_frame(struct walk *walk, uint64_t pc, bool exact, enum frame_via via);
void walk_find_deferred_rules(struct walk *walk);

// After a call through a bad pointer, append a frame as at any function's entry.
bool walk_add_wild_frame(struct walk *walk, uint64_t pc, enum frame_via via);

bool walk_follow(struct walk *walk, const struct recipe *recipe, uint64_t cfa, uint64_t *ret);

// Add the caller that @rule yields.
bool walk_step(struct walk *walk, const struct rule *rule);

bool walk_same_mapping(const struct walk *walk, uint64_t a, uint64_t b);

#include "sampler/saved/schema.h"

#define MAX_COUNT (UINT64_C(1) << 40)

// A word that is left out reads as zero, so these must stay the first of their enums.
_Static_assert(!SITE_NATIVE && !STACK_WHOLE && !STACK_RUNNING && !WAIT_UNKNOWN && !OWNER_NONE &&
		       !LIMIT_NONE && !ACTIVITY_RUNNING && !DETAIL_NONE,
	       "a default of the file format has moved");

// These switch without a default, so that the compiler reports a value that has no word.
#define WORD(value, word)                                                                          \
	case value:                                                                                \
		return word

static const char *site_kind_word(unsigned kind)
{
	switch ((enum site_kind)kind) {
		WORD(SITE_NATIVE, "native");
		WORD(SITE_GENERATED, "generated");
		WORD(SITE_KERNEL, "kernel");
		WORD(SITE_RUNTIME, "runtime");
		WORD(SITE_LABEL, "label");
		WORD(SITE_VARIABLE, "variable");
		WORD(SITE_TAIL_CALL, "tail-call");
	}
	return NULL;
}

static const char *detail_word(unsigned detail)
{
	switch ((enum name_detail)detail) {
		WORD(DETAIL_NONE, "none");
		WORD(DETAIL_EXPORTS, "exports");
		WORD(DETAIL_SYMBOLS, "symbols");
		WORD(DETAIL_GO_TABLE, "go-table");
		WORD(DETAIL_DWARF, "dwarf");
	}
	return NULL;
}

static const char *method_word(unsigned flag)
{
	switch ((enum capture_method)flag) {
		WORD(CAPTURE_PEEK, "peek");
		WORD(CAPTURE_PERF, "perf");
		WORD(CAPTURE_PTRACE, "ptrace");
		WORD(CAPTURE_NONE, NULL);
	}
	return NULL;
}

static const char *stack_kind_word(unsigned kind)
{
	switch ((enum stack_kind)kind) {
		WORD(STACK_WHOLE, "whole");
		WORD(STACK_SHORT, "incomplete");
		WORD(STACK_LABEL, "label");
	}
	return NULL;
}

static const char *stack_state_word(unsigned state)
{
	switch ((enum stack_state)state) {
		WORD(STACK_RUNNING, "running");
		WORD(STACK_BLOCKED, "blocked");
		WORD(STACK_QUEUED, "queued");
	}
	return NULL;
}

static const char *wait_kind_word(unsigned kind)
{
	switch ((enum wait_kind)kind) {
		WORD(WAIT_UNKNOWN, "unknown");
		WORD(WAIT_FILE, "file");
		WORD(WAIT_PIPE, "pipe");
		WORD(WAIT_SOCKET, "socket");
		WORD(WAIT_OTHER, "other");
		WORD(WAIT_FILE_LOCK, "file-lock");
		WORD(WAIT_CHILD, "child");
		WORD(WAIT_SLEEP, "sleep");
		WORD(WAIT_JOIN, "join");
		WORD(WAIT_MUTEX, "mutex");
		WORD(WAIT_REFUSED_MUTEX, "refused-mutex");
		WORD(WAIT_RWLOCK, "rwlock");
		WORD(WAIT_CONDITION, "condition");
		WORD(WAIT_SEMAPHORE, "semaphore");
		WORD(WAIT_BARRIER, "barrier");
		WORD(WAIT_LIBC_LOCK, "libc-lock");
		WORD(WAIT_FUTEX, "futex");
		WORD(WAIT_GIL, "gil");
		WORD(WAIT_MONITOR, "monitor");
		WORD(WAIT_DISK, "disk");
		WORD(WAIT_KINDS, NULL);
	}
	return NULL;
}

static const char *owner_state_word(unsigned state)
{
	switch ((enum owner_state)state) {
		WORD(OWNER_NONE, "none");
		WORD(OWNER_THREAD, "thread");
		WORD(OWNER_ELSEWHERE, "elsewhere");
		WORD(OWNER_EXITED, "exited");
	}
	return NULL;
}

static const char *limit_word(unsigned limit)
{
	switch ((enum wait_limit)limit) {
		WORD(LIMIT_NONE, "none");
		WORD(LIMIT_UNKNOWN, "unknown");
		WORD(LIMIT_LENGTH, "length");
		WORD(LIMIT_LEFT, "left");
	}
	return NULL;
}

static const char *activity_word(unsigned activity)
{
	switch ((enum activity)activity) {
		WORD(ACTIVITY_RUNNING, "busy");
		WORD(ACTIVITY_QUEUED, "cpu");
		WORD(ACTIVITY_LOCK, "lock");
		WORD(ACTIVITY_DISK, "disk");
		WORD(ACTIVITY_IDLE, "idle");
	}
	return NULL;
}

// Each table defines OBJECT as its struct.
#define ROW(number, type, member, limit, word)                                                     \
	{                                                                                          \
		number, type, offsetof(OBJECT, member), sizeof(((OBJECT *)0)->member), limit, word \
	}
#define NUMBER(number, member, limit) ROW(number, FIELD_NUMBER, member, limit, NULL)
#define FLAG(number, member) NUMBER(number, member, 1)
#define TIME(number, member) NUMBER(number, member, SAVED_MAX_TIME)
#define TEXT(number, member) ROW(number, FIELD_TEXT, member, 0, NULL)
#define NAME(number, member) ROW(number, FIELD_CHARS, member, 0, NULL)
#define CHOICE(number, member, word, fallback) ROW(number, FIELD_WORD, member, fallback, word)

#define OBJECT struct saved_header
const struct field header_fields[] = {
	TEXT(1, release),
	TEXT(2, host),
	NUMBER(3, started_at, INT64_MAX / 4 * 3),
	NUMBER(4, period, SECOND),
	NUMBER(5, weight_unit, SECOND),
	NUMBER(6, span_unit, SECOND),
	FLAG(7, cpu_only),
	NUMBER(8, series, INT64_MAX),
	NUMBER(9, carried_processes, UINT32_MAX),
	NUMBER(10, grain, SECOND),
	{ 0 },
};
#undef OBJECT

#define OBJECT struct segment
const struct field segment_fields[] = {
	NUMBER(1, start.v, UINT64_MAX),
	NUMBER(2, memory_size, UINT64_MAX),
	NUMBER(3, offset, UINT64_MAX),
	{ 0 },
};
#undef OBJECT

#define OBJECT struct saved_site
const struct field site_fields[] = {
	CHOICE(1, kind, site_kind_word, SITE_NATIVE),
	NUMBER(2, module, UINT32_MAX),
	NUMBER(3, image, UINT32_MAX),
	NUMBER(4, address, UINT64_MAX),
	{ 0 },
};
#undef OBJECT

#define OBJECT struct saved_name
const struct field name_fields[] = {
	NUMBER(1, site, UINT32_MAX),
	NUMBER(2, symbol, UINT32_MAX),
	NUMBER(3, offset, UINT64_MAX),
	NUMBER(4, size, UINT64_MAX),
	{ 0 },
};
#undef OBJECT

#define OBJECT struct image_remarks
const struct field remarks_fields[] = {
	NUMBER(1, image, UINT32_MAX),
	CHOICE(2, names.detail, detail_word, DETAIL_DWARF),
	TEXT(3, names.problem),
	FLAG(4, symbols_suffice),
	{ 0 },
};
#undef OBJECT

#define OBJECT struct recording_stats
const struct field status_fields[] = {
	NAME(1, name),
	NUMBER(2, pid, INT32_MAX),
	NUMBER(3, processes, UINT32_MAX),
	NUMBER(4, samples, MAX_COUNT),
	NUMBER(5, lost, MAX_COUNT),
	ROW(6, FIELD_WORDS, methods, 0, method_word),
	TIME(7, longest_pause),
	TIME(8, shortest_stall),
	NUMBER(9, deadlocked, UINT32_MAX),
	NUMBER(10, behind_deadlock, UINT32_MAX),
	ROW(11, FIELD_MILLIONTHS, cpu_quota, MAX_COUNT, NULL),
	FLAG(12, rationed),
	FLAG(13, target_exited),
	FLAG(14, has_exit_status),
	NUMBER(15, exit_status, UINT8_MAX),
	TEXT(16, approximate),
	TEXT(17, biased),
	TEXT(18, warning),
	TIME(19, unrecorded),
	{ 0 },
};
#undef OBJECT

#define OBJECT struct stack
const struct field stack_fields[] = {
	CHOICE(7, kind, stack_kind_word, STACK_SHORT),
	CHOICE(8, state, stack_state_word, STACK_BLOCKED),
	{ 0 },
};
#undef OBJECT

#define OBJECT struct wait
const struct field wait_fields[] = {
	CHOICE(2, kind, wait_kind_word, WAIT_OTHER),
	TEXT(3, syscall),
	TEXT(4, object),
	TEXT(5, brief),
	NUMBER(6, address, UINT64_MAX),
	NUMBER(7, inode, UINT64_MAX),
	NUMBER(8, owner, INT32_MAX),
	CHOICE(9, owner_state, owner_state_word, OWNER_NONE),
	CHOICE(10, limit, limit_word, LIMIT_UNKNOWN),
	NUMBER(11, duration, INT64_MAX),
	FLAG(12, has_fd),
	NUMBER(13, fd, INT32_MAX),
	FLAG(14, inherits_priority),
	FLAG(15, is_worded),
	FLAG(16, has_unknown_layout),
	FLAG(17, is_private),
	{ 0 },
};
#undef OBJECT

#define OBJECT struct thread_status
const struct field thread_fields[] = {
	NUMBER(4, process, UINT32_MAX),
	NUMBER(5, pid, INT32_MAX),
	NUMBER(6, tid, INT32_MAX),
	NAME(7, process_name),
	NAME(8, name),
	TEXT(9, command),
	NUMBER(10, state, '~'),
	FLAG(11, deadlocked),
	NAME(12, container),
	{ 0 },
};
#undef OBJECT

#define OBJECT struct recorded_stall
const struct field stall_fields[] = {
	NUMBER(FIELD_OF_THREAD, thread, UINT32_MAX),
	CHOICE(4, kind, activity_word, ACTIVITY_IDLE),
	FLAG(5, is_open),
	TIME(6, span.start),
	TIME(7, span.end),
	NUMBER(8, holder, UINT32_MAX),
	TIME(9, held.start),
	TIME(10, held.end),
	FLAG(11, is_cut),
	TIME(12, earlier),
	TIME(13, held_earlier),
	{ 0 },
};
#undef OBJECT

#define OBJECT struct task_summary
const struct field tasks_fields[] = {
	NUMBER(4, process, UINT32_MAX),
	NUMBER(5, count, UINT32_MAX),
	NAME(6, kind),
	NAME(7, name),
	NAME(8, state),
	TIME(9, waited),
	{ 0 },
};
#undef OBJECT

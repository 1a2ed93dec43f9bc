#include "sampler/dump/crash_reason.h"

#include "resolve/base/containers.h"
#include "resolve/image/exports.h"
#include "sampler/dump/cxx_exception.h"

#define NEAR_NULL (64 << 10) // Linux maps nothing below this, as a rule.
#define MAX_GUARD_BYTES (1 << 20)
#define MAX_MESSAGE 4096
#define MAX_ABORT_DEPTH 16 // A handler of SIGABRT may be on top.
#define ABORT_MESSAGE "__abort_msg"

static const char *describe_region(struct space *space, const struct thread_snapshot *thread,
				   struct strings *pool)
{
	struct live_addr address = { thread->crash.address };
	const struct maptree *maps = space_maps(space);
	const struct mapping *mapping = maptree_find(maps, address);
	// gdb's cores leave out constants, and call all else readable. The kernel's code is sure.
	bool forbidden = thread->crash.code && strcmp(thread->crash.code, "SEGV_ACCERR") == 0;
	if (!mapping && !forbidden)
		return address.v < NEAR_NULL ? "near null" : "unmapped";
	if (mapping && !mapping->readable) {
		const struct mapping *above = maptree_find(maps, mapping->end);
		const struct mapping *below = maptree_last_below(maps, mapping->start);
		bool guards = (above && above->readable) ||
			      (below && below->readable && below->end.v == mapping->start.v);
		return guards && mapping->end.v - mapping->start.v <= MAX_GUARD_BYTES
			       ? "a guard page"
			       : "memory that allows no access";
	}
	vec_each(frame, thread->trace.frames) {
		if (frame->exact && frame->pc.v == address.v)
			return "a jump to memory that is not code";
	}
	if (!forbidden)
		return NULL;
	const struct module *module = space_find_data(space, address);
	const char *path = module ? module->path : mapping && mapping->inode ? mapping->path : NULL;
	return path ? strings_format(pool, "a write to a read-only part of %s", lbasename(path))
		    : "memory that forbids this access";
}

static void note_symbol(void *context, const char *name, struct link_range range, bool is_code)
{
	if (!is_code && strcmp(name, ABORT_MESSAGE) == 0)
		*(struct link_addr *)context = range.start;
}

// glibc keeps its last message for debuggers, behind the size of its buffer.
static const char *read_abort_message(struct memory *memory, const struct trace *trace,
				      struct strings *pool)
{
	const struct module *module = NULL;
	struct link_addr variable = { 0 };
	for (size_t i = 0; i < MIN(arrlenu(trace->frames), MAX_ABORT_DEPTH) && !variable.v; i++) {
		if (trace->frames[i].module == module || !(module = trace->frames[i].module) ||
		    !module->image)
			continue;
		variable = exports_find(module->image, ABORT_MESSAGE).start;
		if (!variable.v && !i) // A static program exports nothing.
			exports_visit_all(module->image, note_symbol, &variable);
	}
	uint64_t buffer = variable.v ? memory_word(memory, variable.v + module->bias) : 0;
	char text[MAX_MESSAGE] = "";
	size_t length = buffer ? strlen(memory_string(memory, buffer + 4, text, sizeof(text))) : 0;
	while (length && text[length - 1] == '\n')
		length--;
	return length ? strings_add_bytes(pool, text, length) : NULL;
}

void snapshot_explain_crash(struct snapshot *snapshot, struct space *space, struct catalog *catalog)
{
	struct thread_snapshot *thread = snapshot->threads;
	if (!arrlen(snapshot->threads) || !thread->crash.signal)
		return;
	struct crash *crash = &thread->crash;
	struct strings *pool = catalog_epoch_strings(catalog);
	if (crash->has_address && strcmp(crash->signal, "SIGSEGV") == 0)
		crash->region = describe_region(space, thread, pool);
	if (strcmp(crash->signal, "SIGABRT") != 0)
		return;
	struct memory memory = { space, snapshot->arch, .module = NULL };
	memory_begin(&memory);
	crash->message = read_abort_message(&memory, &thread->trace, pool);
	if (!crash->message)
		cxx_exception_find(&memory, &thread->trace, snapshot->holds_locals, pool, crash);
	memory_release(&memory);
}

#include "resolve/runtime/hotspot/monitors.h"

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "resolve/runtime/hotspot/objects.h"
#include "resolve/runtime/hotspot/symbols.h"
#include "resolve/runtime/hotspot/threads.h"

#define ANONYMOUS_OWNER 1 // Another thread has inflated the lock, and does not know who holds it.
#define LOCK_BITS 3 // Of an object's header.
#define HAS_MONITOR 2
#define LOCK_STACK_SLOTS 8
#define STATUS_BLOCKED 0x401 // As JVMTI numbers the states of threads.
#define MISS_LIFETIME (100 * MILLISECOND)
#define OWNABLE "java.util.concurrent.locks.AbstractOwnableSynchronizer"

// What shows that a thread holds a monitor. Which of these is set depends on the locking mode.
struct claim {
	uint64_t thread;
	uint64_t id;
	uint64_t stack_address;
	uint64_t object; // On its lock stack.
};

static bool has_locked(struct jvm *jvm, uint64_t thread, uint64_t object)
{
	const struct hotspot_offsets *at = &jvm->layout.at;
	uint64_t slot = thread + at->thread_locks + at->locks_base;
	uint64_t top = thread + jvm_uint(jvm, thread + at->thread_locks + at->locks_top, 4);
	for (int i = 0; i < LOCK_STACK_SLOTS && slot < top; i++, slot += WORD) {
		if (jvm_word(jvm, slot) == object)
			return true;
	}
	return false;
}

static bool meets_claim(struct jvm *jvm, uint64_t thread, const struct claim *claim)
{
	const struct hotspot_offsets *at = &jvm->layout.at;
	return (claim->id && jvm_word(jvm, thread + at->thread_owner_id) == claim->id) ||
	       (claim->stack_address &&
		jvm_word(jvm, thread + at->thread_stack_base) - claim->stack_address - 1 <
			jvm_word(jvm, thread + at->thread_stack_size)) ||
	       (claim->object && has_locked(jvm, thread, claim->object));
}

// Its object, whose header must lead back to it: ZGC leaves old addresses behind for a while.
static uint64_t find_object(struct jvm *jvm, uint64_t monitor)
{
	uint64_t object = java_object_of_handle(jvm, monitor + jvm->layout.at.monitor_object);
	uint64_t header = jvm_word(jvm, object);
	// A compact header has no room for the address.
	bool agrees = jvm->flags.has_compact_headers ? (header & LOCK_BITS) == HAS_MONITOR
						     : header == (monitor | HAS_MONITOR);
	return agrees ? object : 0;
}

static struct claim read_claim(struct jvm *jvm, uint64_t monitor)
{
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t owner = jvm_word(jvm, monitor + layout->at.monitor_owner);
	if (owner != ANONYMOUS_OWNER)
		return layout->major >= 25
			       ? (struct claim){ .id = owner }
			       : (struct claim){ .thread = owner, .stack_address = owner };
	uint64_t locker =
		layout->major >= 25 ? jvm_word(jvm, monitor + layout->at.monitor_stack_locker) : 0;
	return locker || layout->major < 21
		       ? (struct claim){ .stack_address = locker }
		       : (struct claim){ .object = java_object_of_handle(
						 jvm, monitor + layout->at.monitor_object) };
}

static pid_t find_claimant(struct jvm *jvm, const struct claim *claim, struct owner_hint *hint)
{
	vec_each(thread, jvm->threads) {
		if (thread->address == claim->thread)
			return java_threads_id_of(jvm, thread->address);
	}
	pid_t hinted = hint->thread && meets_claim(jvm, hint->thread, claim)
			       ? java_threads_id_of(jvm, hint->thread)
			       : 0;
	if (hinted)
		return hinted;
	vec_each(thread, jvm->threads) {
		if (meets_claim(jvm, thread->address, claim)) {
			hint->thread = thread->address;
			return java_threads_id_of(jvm, hint->thread);
		}
	}
	return 0;
}

static pid_t find_owner(struct jvm *jvm, uint64_t monitor)
{
	struct claim claim = read_claim(jvm, monitor);
	if (!claim.id && !claim.stack_address && !claim.object)
		return 0;
	struct owner_hint *hint = &jvm->owner_hints[monitor % ARRAY_SIZE(jvm->owner_hints)];
	if (claim.id && claim.id == hint->missing_id &&
	    clock_now() - hint->missed_at < MISS_LIFETIME)
		return 0;
	pid_t owner = find_claimant(jvm, &claim, hint);
	if (owner)
		return owner;
	java_threads_read(jvm);
	owner = find_claimant(jvm, &claim, hint);
	if (!owner)
		*hint = (struct owner_hint){ .missing_id = claim.id, .missed_at = clock_now() };
	return owner;
}

// As in "monitor of java.util.Vector"; the brief form leaves out the package.
static struct runtime_wait wait_on(struct jvm *jvm, enum runtime_wait_kind kind, const char *noun,
				   const char *link, uint64_t object)
{
	struct strings *pool = catalog_epoch_strings(jvm->runtime.catalog);
	SCOPED(free_pointer)
	char *class = object ? java_class_name(jvm, java_object_class(jvm, object)) : NULL;
	if (!class)
		return (struct runtime_wait){ .kind = kind, .object = noun, .brief = noun };
	const char *dot = strrchr(class, '.');
	return (struct runtime_wait){ .kind = kind,
				      .object = strings_format(pool, "%s %s %s", noun, link, class),
				      .brief = strings_format(pool, "%s %s", noun,
							      dot ? dot + 1 : class) };
}

static struct runtime_wait describe_entry(struct jvm *jvm, uint64_t monitor)
{
	struct runtime_wait wait =
		wait_on(jvm, RUNTIME_WAIT_MONITOR, "monitor", "of", find_object(jvm, monitor));
	wait.address = monitor;
	wait.owner = find_owner(jvm, monitor);
	return wait;
}

static bool is_blocked(struct jvm *jvm, uint64_t object)
{
	struct java_fields *fields = &jvm->fields;
	uint64_t holder = fields->thread_holder
				  ? java_object_follow(jvm, object, fields->thread_holder)
				  : object;
	if (holder && !fields->thread_status)
		fields->thread_status =
			java_class_find_field(jvm, java_object_class(jvm, holder), "threadStatus");
	return holder && jvm_uint(jvm, holder + fields->thread_status, 4) == STATUS_BLOCKED;
}

static bool runs(const struct frame *frame, const char *prefix)
{
	return frame && string_starts_with(frame->site->naming->symbol, prefix);
}

// The innermost Java frame that is not in a method whose name starts with @skipped; or NULL.
static const struct frame *first_java_frame(const struct trace *trace, const char *skipped)
{
	vec_each(frame, trace->frames) {
		if (frame->site->kind == SITE_RUNTIME && !(skipped && runs(frame, skipped)))
			return frame;
	}
	return NULL;
}

static struct runtime_wait describe_object_wait(struct jvm *jvm, uint64_t thread, uint64_t monitor,
						const struct trace *trace)
{
	// Once it is notified, it must get the monitor back.
	if (is_blocked(jvm, java_thread_object(jvm, thread)))
		return describe_entry(jvm, monitor);
	uint64_t object = find_object(jvm, monitor);
	if (runs(first_java_frame(trace, "java.lang.Object.wait"), "java.lang.Thread.join"))
		return (struct runtime_wait){ .kind = RUNTIME_WAIT_JOIN,
					      .object = "Thread.join",
					      .brief = "join",
					      .owner = java_threads_id_of(
						      jvm, java_thread_of_object(jvm, object)) };
	return wait_on(jvm, RUNTIME_WAIT_CONDITION, "wait", "on", object);
}

// Semaphores and latches share the locks' base class, but never have an owner.
static struct runtime_wait describe_park(struct jvm *jvm, uint64_t thread)
{
	uint64_t object = java_thread_object(jvm, thread);
	uint64_t blocker = java_object_follow(jvm, object, jvm->fields.thread_blocker);
	uint64_t ownable =
		blocker ? java_class_find_ancestor(jvm, java_object_class(jvm, blocker), OWNABLE)
			: 0;
	uint64_t owner = java_object_follow(
		jvm, blocker, java_class_find_field(jvm, ownable, "exclusiveOwnerThread"));
	// Under ZGC, any other object may be at the blocker's old address.
	struct runtime_wait wait = wait_on(jvm, RUNTIME_WAIT_CONDITION, "park", "on",
					   ownable || !jvm->flags.uses_zgc ? blocker : 0);
	if (!owner && !(ownable && strstr(wait.object, "Lock$")))
		return wait;
	wait = wait_on(jvm, RUNTIME_WAIT_LOCK, "lock", "of", blocker);
	wait.owner = java_threads_id_of(jvm, java_thread_of_object(jvm, owner));
	return wait;
}

struct runtime_wait hotspot_describe_wait(struct runtime *runtime, pid_t tid, uint64_t futex,
					  const struct trace *trace)
{
	(void)futex;
	struct jvm *jvm = jvm_of(runtime);
	const struct hotspot_offsets *at = &jvm->layout.at;
	const struct frame *frame = trace ? first_java_frame(trace, NULL) : NULL;
	uint64_t thread = frame ? java_threads_find(jvm, tid) : 0;
	if (!thread)
		return (struct runtime_wait){ 0 };
	uint64_t entering = jvm_word(jvm, thread + at->thread_entering);
	uint64_t waiting = jvm_word(jvm, thread + at->thread_waiting);
	struct runtime_wait wait = { 0 };
	if (entering)
		wait = describe_entry(jvm, entering);
	else if (waiting)
		wait = describe_object_wait(jvm, thread, waiting, trace);
	else if (runs(frame, "jdk.internal.misc.Unsafe.park"))
		wait = describe_park(jvm, thread);
	else if (runs(frame, "java.lang.Thread.sleep"))
		wait = (struct runtime_wait){ .kind = RUNTIME_WAIT_SLEEP,
					      .object = "Thread.sleep",
					      .brief = "sleep" };
	// A thread joins itself on purpose, to rest until it is interrupted.
	if (wait.kind == RUNTIME_WAIT_JOIN && wait.owner == tid)
		wait.owner = 0;
	// It has got its monitor, and now waits for a safepoint to end.
	return wait.kind == RUNTIME_WAIT_MONITOR && wait.owner == tid ? (struct runtime_wait){ 0 }
								      : wait;
}

// The state of one HotSpot JVM's reader.
#pragma once

#include "resolve/base/containers.h"
#include "resolve/runtime/hotspot/layout.h"
#include "resolve/runtime/runtime.h"

#define WORD UINT64_C(8)

/*
 * A number in the JVM that changes before it reuses memory that a running thread was using. While
 * it stays the same, what is read now is what any frame meant.
 */
struct turnover {
	uint64_t address;
	uint32_t count;
	int64_t steady_since; // It has had this count since then.
	bool is_rough; // The JVM's own number was not found, so collections are counted instead.
};

// The JVM's flags that say how to read it.
struct jvm_flags {
	bool compresses_oops, compresses_classes, has_compact_headers, uses_zgc,
		zgc_has_generations;
	bool describes_all_code; // DebugNonSafepoints
};

// Offsets of fields in Java objects; 0 where there is none.
struct java_fields {
	uint64_t thread_name, thread_native, thread_blocker, thread_status, thread_holder;
	uint64_t string_value, string_coder;
};

// The result of a search of all threads, which a monitor's other waiters need not repeat.
struct owner_hint {
	uint64_t thread; // It is checked at each use.
	uint64_t missing_id; // Of a virtual thread that no thread carried.
	int64_t missed_at;
};

struct jvm {
	struct runtime runtime;
	struct hotspot_layout layout;
	struct jvm_flags flags;
	bool is_ready; // All of the above is set.

	// Of the walk in progress.
	uint64_t walk_reading;
	int64_t sampled_at;
	bool is_held; // The thread is still as it was captured.
	bool relies_on_hold;

	struct turnover code_turnover, class_turnover;
	int64_t turnovers_read_at;
	size_t cached_bytes; // In blobs and methods.

	struct code_heap *heaps; // A vector.
	struct blob_slot *blobs; // A sorted vector.
	struct blob **retired_blobs; // A vector.
	uint64_t stub_list; // The address of StubCodeDesc::_list, or 0.
	struct interpreter *interpreter; // NULL until it is met.
	uint64_t call_stub_return;
	struct method *methods; // A hash map.
	struct java_thread *threads; // A vector, sorted by ID.
	struct java_fields fields;
	struct owner_hint owner_hints[251]; // By the monitor's address.
};

static inline struct jvm *jvm_of(struct runtime *runtime)
{
	return (struct jvm *)runtime;
}

static inline uint64_t jvm_word(struct jvm *jvm, uint64_t address)
{
	return memory_uint(&jvm->runtime.memory, address, WORD);
}

static inline uint64_t jvm_uint(struct jvm *jvm, uint64_t address, unsigned size)
{
	return memory_uint(&jvm->runtime.memory, address, size);
}

// Whether every read since the last call succeeded.
static inline bool jvm_check(struct jvm *jvm)
{
	return memory_check(&jvm->runtime.memory);
}

// A copy of the JVM's memory, which bytes_free() frees; empty if it is too large or unreadable.
struct bytes jvm_copy(struct jvm *jvm, uint64_t start, uint64_t end);

static inline void bytes_free(struct bytes *bytes)
{
	free((void *)bytes->data);
	*bytes = (struct bytes){ 0 };
}

// A number of a CompressedReadStream.
uint32_t jvm_unpack(const struct jvm *jvm, struct cursor *stream);

// Read the layout, once the JVM has generated code. False if it has not, or if there is a note.
bool jvm_prepare(struct jvm *jvm);

// Read both turnovers, after all that has been read so far.
void jvm_read_turnovers(struct jvm *jvm);

// Whether something that has been in its place @since then was there when the thread was captured.
bool jvm_trusts(struct jvm *jvm, int64_t since);

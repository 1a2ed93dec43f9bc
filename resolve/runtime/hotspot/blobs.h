// The pieces of code in the JVM's code cache, which it frees and reuses all the time.
#pragma once

#include "resolve/runtime/hotspot/jvm.h"

enum blob_kind {
	BLOB_STUB,
	BLOB_ADAPTER, // It has no frame, and passes a call on to a Java method.
	BLOB_CALLS_JAVA, // A stub that Java methods return to, and that keeps a frame pointer.
	BLOB_COMPILED,
	BLOB_NATIVE_WRAPPER,
	BLOB_INTERPRETER,
};

// What shows, in one read, that a blob is still the same one.
struct blob_identity {
	uint64_t size, name;
	uint64_t method, compile_id; // Only of an nmethod.
};

struct named_stub {
	uint64_t start, end;
	char name[48];
};

struct blob {
	uint64_t start, code, code_end;
	uint64_t frame_bytes; // With the return address; 0 if it states none.
	struct blob_identity identity;
	int64_t since, checked_at; // It was at its address between these times.
	int64_t read_at;
	enum blob_kind kind;
	char name[48];
	struct named_stub *stubs; // A sorted vector, for a blob that holds many.
	struct known_layout *layouts; // A vector of what instructions.c has found.

	// Of an nmethod.
	uint64_t trampolines; // Where its own code ends, and that for calls of the interpreter
			      // starts.
	uint64_t deopt_handlers[2];
	uint64_t original_pc_offset; // Where a deoptimised frame keeps its pc.
	struct bytes places, scopes, metadata; // Copies of its PcDescs and what they lead to.
};

static inline bool blob_is_method(const struct blob *blob)
{
	return blob->kind == BLOB_COMPILED || blob->kind == BLOB_NATIVE_WRAPPER;
}

bool code_cache_holds(struct jvm *jvm, uint64_t pc);

// The blob whose code is at @pc, as of the sample or later; or NULL. It lasts for the walk.
struct blob *blob_find(struct jvm *jvm, uint64_t pc);

// The stub at @pc; or, if the blob's stubs have no names of their own, all of it.
struct named_stub blob_stub_at(const struct blob *blob, uint64_t pc);

// Not during a walk. The first frees only those that are no longer in the code cache.
void blobs_sweep(struct jvm *jvm);
void blobs_forget(struct jvm *jvm);

// The JVM's list of threads, and their names.
#pragma once

#include "resolve/runtime/hotspot/jvm.h"

struct java_thread {
	uint64_t tid;
	uint64_t address; // Of its JavaThread.
};

// Bring the JVM's @threads up to date.
void java_threads_read(struct jvm *jvm);

// The JavaThread of that ID, or 0.
uint64_t java_threads_find(struct jvm *jvm, pid_t tid);

// The ID of the JavaThread at @thread; 0 if that is none of the list's.
pid_t java_threads_id_of(struct jvm *jvm, uint64_t thread);

// The java.lang.Thread of a JavaThread, and the reverse; or 0.
uint64_t java_thread_object(struct jvm *jvm, uint64_t thread);
uint64_t java_thread_of_object(struct jvm *jvm, uint64_t object);

// The frame pointer of the thread's last Java frame, if that has the stack pointer @sp; else 0.
uint64_t java_threads_last_fp(struct jvm *jvm, pid_t tid, uint64_t sp);

void hotspot_list_threads(struct runtime *runtime, struct runtime_thread **ret);

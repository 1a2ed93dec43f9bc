#include "resolve/runtime/hotspot/threads.h"

#include "resolve/base/scoped.h"
#include "resolve/runtime/hotspot/objects.h"

#define MAX_THREADS 65536

static uint64_t read_tid(struct jvm *jvm, uint64_t thread)
{
	const struct hotspot_offsets *at = &jvm->layout.at;
	return jvm_uint(jvm, jvm_word(jvm, thread + at->thread_os) + at->os_tid, 4) & INT32_MAX;
}

void java_threads_read(struct jvm *jvm)
{
	const struct hotspot_offsets *at = &jvm->layout.at;
	uint64_t list = jvm_word(jvm, jvm->layout.statics.threads);
	uint64_t array = jvm_word(jvm, list + at->list_threads);
	uint64_t count = MIN(jvm_uint(jvm, list + at->list_length, 4), MAX_THREADS);
	SCOPED(bytes_free) struct bytes addresses = jvm_copy(jvm, array, array + count * WORD);
	vec_clear(jvm->threads);
	struct cursor cursor = cursor_at(addresses, 0, false);
	for (uint64_t address; (address = cursor_uint(&cursor, WORD));)
		arrput(jvm->threads, ((struct java_thread){ read_tid(jvm, address), address }));
	vec_sort(jvm->threads, compare_leading_key);
}

static uint64_t find_listed(struct jvm *jvm, uint64_t tid)
{
	const struct java_thread *thread = vec_floor(jvm->threads, tid);
	return thread && thread->tid == tid && read_tid(jvm, thread->address) == tid
		       ? thread->address
		       : 0;
}

uint64_t java_threads_find(struct jvm *jvm, pid_t tid)
{
	uint64_t thread = find_listed(jvm, (uint64_t)tid);
	if (thread)
		return thread;
	java_threads_read(jvm);
	return find_listed(jvm, (uint64_t)tid);
}

pid_t java_threads_id_of(struct jvm *jvm, uint64_t thread)
{
	pid_t tid = (pid_t)read_tid(jvm, thread);
	return tid && java_threads_find(jvm, tid) == thread ? tid : 0;
}

static void find_fields(struct jvm *jvm, uint64_t class)
{
	struct java_fields *fields = &jvm->fields;
	fields->thread_name = java_class_find_field(jvm, class, "name");
	fields->thread_native = java_class_find_field(jvm, class, "eetop");
	fields->thread_blocker = java_class_find_field(jvm, class, "parkBlocker");
	fields->thread_status = java_class_find_field(jvm, class, "threadStatus");
	fields->thread_holder = java_class_find_field(jvm, class, "holder");
}

uint64_t java_thread_of_object(struct jvm *jvm, uint64_t object)
{
	uint64_t class = jvm_word(jvm, jvm->layout.statics.thread_class);
	if (!object || !java_class_extends(jvm, java_object_class(jvm, object), class))
		return 0;
	if (!jvm->fields.thread_native)
		find_fields(jvm, class);
	return jvm->fields.thread_native ? jvm_word(jvm, object + jvm->fields.thread_native) : 0;
}

uint64_t java_thread_object(struct jvm *jvm, uint64_t thread)
{
	uint64_t object = java_object_of_handle(jvm, thread + jvm->layout.at.thread_object);
	return java_thread_of_object(jvm, object) == thread ? object : 0;
}

uint64_t java_threads_last_fp(struct jvm *jvm, pid_t tid, uint64_t sp)
{
	const struct hotspot_offsets *at = &jvm->layout.at;
	uint64_t anchor = java_threads_find(jvm, tid) + at->thread_anchor;
	return jvm_word(jvm, anchor + at->anchor_sp) == sp ? jvm_word(jvm, anchor + at->anchor_fp)
							   : 0;
}

void hotspot_list_threads(struct runtime *runtime, struct runtime_thread **ret)
{
	struct jvm *jvm = jvm_of(runtime);
	if (!jvm->is_ready)
		return;
	java_threads_read(jvm);
	vec_each(thread, jvm->threads) {
		uint64_t object = java_thread_object(jvm, thread->address);
		SCOPED(free_pointer)
		char *name = java_object_text(
			jvm, java_object_follow(jvm, object, jvm->fields.thread_name));
		if (!name || !name[0])
			continue;
		// The launcher's thread is the one that the JVM does not name for the kernel.
		arrput(*ret, ((struct runtime_thread){
				     thread->tid,
				     strings_add(catalog_epoch_strings(runtime->catalog), name),
				     jvm->flags.uses_zgc && strcmp(name, "main") != 0 }));
	}
}

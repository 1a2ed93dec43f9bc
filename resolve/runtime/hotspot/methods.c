#include "resolve/runtime/hotspot/methods.h"

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "resolve/runtime/hotspot/objects.h"
#include "resolve/runtime/hotspot/symbols.h"

#define ACCESS_NATIVE 0x100
#define HAS_LINES 1
#define LONG_STEP 0xff
#define MAX_LINE_TABLE UINT64_C(65536)

struct line_start {
	uint32_t index, line;
};

static uint32_t unpack_signed(const struct jvm *jvm, struct cursor *stream)
{
	uint32_t value = jvm_unpack(jvm, stream);
	return value >> 1 ^ -(value & 1);
}

// They follow the bytecode. A byte has five bits of the index's step and three of the line's.
static struct line_start *read_lines(struct jvm *jvm, const struct method *method)
{
	const struct hotspot_offsets *at = &jvm->layout.at;
	uint64_t constants = method->identity.constants;
	if (!(jvm_uint(jvm, constants + at->const_flags, 2) & HAS_LINES))
		return NULL;
	uint64_t start = method->code + method->identity.code_size;
	uint64_t end = constants + WORD * jvm_uint(jvm, constants + at->const_total, 4);
	SCOPED(bytes_free)
	struct bytes table = jvm_copy(jvm, start, MIN(end, start + MAX_LINE_TABLE));
	struct cursor stream = cursor_at(table, 0, false);
	struct line_start *lines = NULL;
	struct line_start next = { 0 };
	for (uint32_t step; (step = (uint32_t)cursor_uint(&stream, 1));) {
		next.index += step == LONG_STEP ? unpack_signed(jvm, &stream) : step >> 3;
		next.line += step == LONG_STEP ? unpack_signed(jvm, &stream) : step & 7;
		stream.failed |= next.index > method->identity.code_size || next.line > UINT16_MAX;
		arrput(lines, next);
	}
	if (stream.failed)
		arrfree(lines);
	return lines;
}

// In the directory of its class's package, as compilers expect it.
static char *source_path(const char *class, const char *file)
{
	const char *dot = strrchr(class, '.');
	int length = dot ? (int)(dot + 1 - class) : 0;
	char *path = xasprintf("%.*s%s", length, class, file);
	for (int i = 0; i < length; i++) {
		if (path[i] == '.')
			path[i] = '/';
	}
	return path;
}

static void method_destroy(struct method *method)
{
	if (!method)
		return;
	free(method->name);
	free(method->file);
	arrfree(method->lines);
	free(method);
}

static struct method_identity read_identity(struct jvm *jvm, uint64_t address)
{
	const struct hotspot_offsets *at = &jvm->layout.at;
	uint64_t constants = jvm_word(jvm, address + at->method_constants);
	return (struct method_identity){ constants, jvm_word(jvm, constants + at->const_pool),
					 jvm_uint(jvm, constants + at->const_name, 2),
					 jvm_uint(jvm, constants + at->const_code_size, 2) };
}

static struct method *read_method(struct jvm *jvm, uint64_t address,
				  struct method_identity identity)
{
	const struct hotspot_offsets *at = &jvm->layout.at;
	uint64_t pool = identity.pool;
	SCOPED(free_pointer) char *name = java_pool_symbol(jvm, pool, identity.name_index);
	SCOPED(free_pointer)
	char *class = name ? java_class_name(jvm, jvm_word(jvm, pool + at->pool_holder)) : NULL;
	if (!class)
		return NULL;
	SCOPED(free_pointer)
	char *file = java_pool_symbol(jvm, pool, jvm_uint(jvm, pool + at->pool_source, 2));
	struct method *method = XNEW(struct method);
	*method = (struct method){
		.address = address,
		.identity = identity,
		.class_turnover = jvm->class_turnover.count,
		.name = xasprintf("%s.%s", class, name),
		.file = file ? source_path(class, file) : NULL,
		.code = identity.constants + at->const_size,
		.is_native = jvm_uint(jvm, address + at->method_flags, 2) & ACCESS_NATIVE,
	};
	method->lines = read_lines(jvm, method);
	return method;
}

static bool has_identity(const struct method *method, const struct method_identity *identity)
{
	return method && memcmp(&method->identity, identity, sizeof(*identity)) == 0;
}

// Whether its class is from one of the JDK's own loaders, which never unload one.
static bool is_permanent(struct jvm *jvm, const struct method *method)
{
	const struct hotspot_offsets *at = &jvm->layout.at;
	uint64_t class = jvm_word(jvm, method->identity.pool + at->pool_holder);
	uint64_t data = jvm_word(jvm, class + at->class_loader_data);
	if (jvm_uint(jvm, data + at->loader_is_hidden, 1))
		return false;
	if (!jvm_word(jvm, data + at->loader_object))
		return true;
	uint64_t loader = java_object_of_handle(jvm, data + at->loader_object);
	return java_class_find_ancestor(jvm, java_object_class(jvm, loader),
					"jdk.internal.loader.BuiltinClassLoader");
}

// A class that can be unloaded may be back at its old address, after another has been there.
static int64_t find_since(struct jvm *jvm, const struct method *old, const struct method *method)
{
	jvm_read_turnovers(jvm);
	old = old && old->was_in_use ? old : NULL;
	if (has_identity(old, &method->identity) && strcmp(old->name, method->name) == 0 &&
	    is_permanent(jvm, method))
		return old->since;
	// A class that is redefined frees its methods, although nothing is unloaded.
	return old && old->class_turnover == jvm->class_turnover.count
		       ? clock_now()
		       : jvm->class_turnover.steady_since;
}

static struct method *replace(struct jvm *jvm, struct method *old, struct method *method)
{
	if (method)
		method->since = find_since(jvm, old, method);
	if (old)
		HASH_DEL(jvm->methods, old);
	method_destroy(old);
	if (method) {
		HASH_ADD(hh, jvm->methods, address, sizeof(method->address), method);
		jvm->cached_bytes += sizeof(*method) + 2 * strlen(method->name) +
				     arrcap(method->lines) * sizeof(*method->lines);
	}
	return method;
}

// It was in use at @used_at, and what is known of it must be no older than @time.
static const struct method *find(struct jvm *jvm, uint64_t address, int64_t time, int64_t used_at)
{
	struct method *method;
	HASH_FIND(hh, jvm->methods, &address, sizeof(address), method);
	bool is_current = method && method->class_turnover == jvm->class_turnover.count;
	if (is_current && method->since > used_at && !jvm_trusts(jvm, method->since))
		return NULL;
	is_current = is_current && method->was_in_use;
	if (is_current && method->checked_at >= time)
		return method;
	int64_t now = clock_now();
	struct method_identity identity = read_identity(jvm, address);
	if (!is_current || !has_identity(method, &identity))
		method = replace(jvm, method,
				 address % WORD ? NULL : read_method(jvm, address, identity));
	if (!method)
		return NULL;
	method->checked_at = now;
	method->was_in_use = method->since <= used_at || jvm_trusts(jvm, method->since);
	return method->was_in_use ? method : NULL;
}

const struct method *method_of_frame(struct jvm *jvm, uint64_t address)
{
	return find(jvm, address, jvm->sampled_at, jvm->sampled_at);
}

// An nmethod keeps its methods loaded.
const struct method *method_of_blob(struct jvm *jvm, uint64_t address, const struct blob *blob)
{
	return find(jvm, address, blob->read_at, blob->checked_at);
}

// The table is not in order. As in the JVM, the first exact entry counts, or else the last nearest.
unsigned method_line(const struct method *method, int64_t index)
{
	// A synchronized method takes its lock at -1.
	index = index == -1 ? 0 : index;
	struct line_start best = { 0 };
	vec_each(start, method->lines) {
		if (start->index == index)
			return start->line;
		if (start->index < index && start->index >= best.index)
			best = *start;
	}
	return (uint64_t)index < method->identity.code_size ? best.line : 0;
}

struct site *method_site(struct jvm *jvm, const struct method *method, int64_t index)
{
	return runtime_site(&jvm->runtime, method->name, method->file, method_line(method, index));
}

void methods_forget(struct jvm *jvm)
{
	hash_release(jvm->methods, method_destroy);
}

#include "resolve/runtime/hotspot/blobs.h"

#include "resolve/base/clock.h"

#define MAX_HEAPS 8
#define MAX_HOPS 1024 // Each goes back by up to 254 segments.
#define FREE_SEGMENT 0xff
#define MAX_BLOB (UINT64_C(64) << 20)
#define MAX_FRAME_WORDS (1 << 17)
#define MAX_STUBS 2048

// A StubCodeDesc, which the exported tables leave out.
#define STUB_NEXT 0
#define STUB_NAME 16
#define STUB_START 24
#define STUB_END 32

struct code_heap {
	uint64_t start, end;
	uint64_t map; // For each segment, a byte that says how far back its block starts.
	unsigned shift;
};

struct blob_slot {
	uint64_t start;
	struct blob *blob;
};

static void read_heaps(struct jvm *jvm)
{
	const struct hotspot_offsets *at = &jvm->layout.at;
	uint64_t list = jvm_word(jvm, jvm->layout.statics.code_heaps);
	uint64_t count = MIN(jvm_uint(jvm, list + at->array_length, 4), MAX_HEAPS);
	for (uint64_t i = 0; i < count; i++) {
		uint64_t heap = jvm_word(jvm, jvm_word(jvm, list + at->array_data) + i * WORD);
		arrput(jvm->heaps,
		       ((struct code_heap){ jvm_word(jvm, heap + at->heap_memory + at->space_low),
					    jvm_word(jvm, heap + at->heap_memory + at->space_limit),
					    jvm_word(jvm, heap + at->heap_map + at->space_low),
					    jvm_uint(jvm, heap + at->heap_shift, 4) % 32 }));
	}
}

static const struct code_heap *heap_at(struct jvm *jvm, uint64_t pc)
{
	if (!jvm->heaps)
		read_heaps(jvm);
	vec_each(heap, jvm->heaps) {
		if (pc >= heap->start && pc < heap->end)
			return heap;
	}
	return NULL;
}

bool code_cache_holds(struct jvm *jvm, uint64_t pc)
{
	return heap_at(jvm, pc);
}

static uint64_t find_start(struct jvm *jvm, uint64_t pc)
{
	const struct code_heap *heap = heap_at(jvm, pc);
	uint64_t segment = heap ? (pc - heap->start) >> heap->shift : 0;
	for (int i = 0; heap && i < MAX_HOPS; i++) {
		uint64_t hop = jvm_uint(jvm, heap->map + segment, 1);
		if (hop == FREE_SEGMENT || hop > segment)
			break;
		if (!hop)
			return heap->start + (segment << heap->shift) + jvm->layout.at.block_size;
		segment -= hop;
	}
	return 0;
}

// Its size is 0 if the block is free.
static struct blob_identity read_identity(struct jvm *jvm, const struct blob *blob)
{
	const struct hotspot_offsets *at = &jvm->layout.at;
	uint64_t start = blob->start;
	bool is_used = jvm_uint(jvm, start - at->block_size + at->block_used, 1) == 1;
	return (struct blob_identity){
		is_used ? jvm_uint(jvm, start + at->blob_size, 4) : 0,
		jvm_word(jvm, start + at->blob_name),
		blob_is_method(blob) ? jvm_word(jvm, start + at->nmethod_method) : 0,
		blob_is_method(blob) ? jvm_uint(jvm, start + at->nmethod_id, 4) : 0,
	};
}

static bool is_unchanged(struct jvm *jvm, struct blob *blob)
{
	int64_t now = clock_now();
	struct blob_identity identity = read_identity(jvm, blob);
	if (memcmp(&identity, &blob->identity, sizeof(identity)) != 0)
		return false;
	blob->checked_at = now;
	return true;
}

static uint64_t offset_in(struct jvm *jvm, const struct blob *blob, uint64_t field)
{
	return (uint64_t)memory_int(&jvm->runtime.memory, blob->start + field, 4);
}

static uint64_t address_in(struct jvm *jvm, const struct blob *blob, uint64_t field)
{
	return jvm->layout.major >= 25 ? blob->start + offset_in(jvm, blob, field)
				       : jvm_word(jvm, blob->start + field);
}

static void copy_tables(struct jvm *jvm, struct blob *blob)
{
	const struct hotspot_offsets *at = &jvm->layout.at;
	uint64_t start = blob->start;
	if (jvm->layout.major < 25) {
		uint64_t scopes = jvm_word(jvm, start + at->nmethod_scopes);
		uint64_t places = start + offset_in(jvm, blob, at->nmethod_places);
		blob->metadata =
			jvm_copy(jvm, start + offset_in(jvm, blob, at->nmethod_metadata), scopes);
		blob->scopes = jvm_copy(jvm, scopes, places);
		blob->places =
			jvm_copy(jvm, places, start + offset_in(jvm, blob, at->nmethod_places_end));
		return;
	}
	uint64_t fixed = jvm_word(jvm, start + at->nmethod_immutable);
	uint64_t changing = jvm_word(jvm, start + at->blob_mutable);
	uint64_t scopes = fixed + offset_in(jvm, blob, at->nmethod_scopes);
	blob->metadata = jvm_copy(jvm, changing + offset_in(jvm, blob, at->blob_relocation_size),
				  changing + offset_in(jvm, blob, at->blob_mutable_size));
	blob->scopes =
		jvm_copy(jvm, scopes, fixed + offset_in(jvm, blob, at->nmethod_immutable_size));
	blob->places = jvm_copy(jvm, fixed + offset_in(jvm, blob, at->nmethod_places), scopes);
}

static void read_nmethod(struct jvm *jvm, struct blob *blob)
{
	const struct hotspot_offsets *at = &jvm->layout.at;
	blob->trampolines = blob->start + offset_in(jvm, blob, at->nmethod_stubs);
	blob->deopt_handlers[0] = address_in(jvm, blob, at->nmethod_deopt);
	blob->deopt_handlers[1] = address_in(jvm, blob, at->nmethod_deopt_mh);
	blob->original_pc_offset = offset_in(jvm, blob, at->nmethod_original_pc);
	copy_tables(jvm, blob);
}

static void read_stubs(struct jvm *jvm, struct blob *blob)
{
	uint64_t entry = jvm->stub_list ? jvm_word(jvm, jvm->stub_list) : 0;
	for (int i = 0; entry && i < MAX_STUBS; i++, entry = jvm_word(jvm, entry + STUB_NEXT)) {
		struct named_stub stub = { jvm_word(jvm, entry + STUB_START),
					   jvm_word(jvm, entry + STUB_END), "" };
		if (stub.start >= blob->code && stub.start < stub.end &&
		    stub.end <= blob->code_end &&
		    *hotspot_text(&jvm->runtime.memory, jvm_word(jvm, entry + STUB_NAME), stub.name,
				  sizeof(stub.name)))
			arrput(blob->stubs, stub);
	}
	vec_sort(blob->stubs, compare_leading_key);
}

static enum blob_kind kind_of(const char *name)
{
	if (strcmp(name, "nmethod") == 0)
		return BLOB_COMPILED;
	if (strcmp(name, "native nmethod") == 0)
		return BLOB_NATIVE_WRAPPER;
	if (strcmp(name, "Interpreter") == 0)
		return BLOB_INTERPRETER;
	if (strcasestr(name, "upcall") || strcasestr(name, "continuation"))
		return BLOB_CALLS_JAVA;
	return strstr(name, "adapters") || strstr(name, "vtable") || strstr(name, "InlineCache")
		       ? BLOB_ADAPTER
		       : BLOB_STUB;
}

static void blob_destroy(struct blob *blob)
{
	bytes_free(&blob->places);
	bytes_free(&blob->scopes);
	bytes_free(&blob->metadata);
	arrfree(blob->stubs);
	arrfree(blob->layouts);
	free(blob);
}

static bool read_blob(struct jvm *jvm, struct blob *blob, uint64_t pc)
{
	const struct hotspot_offsets *at = &jvm->layout.at;
	uint64_t name = jvm_word(jvm, blob->start + at->blob_name);
	blob->kind =
		kind_of(hotspot_text(&jvm->runtime.memory, name, blob->name, sizeof(blob->name)));
	blob->identity = read_identity(jvm, blob);
	blob->code = address_in(jvm, blob, at->blob_code);
	blob->code_end = blob->start + offset_in(jvm, blob, at->blob_code_end);
	uint64_t words = offset_in(jvm, blob, at->blob_frame_size);
	blob->frame_bytes = words <= MAX_FRAME_WORDS ? words * WORD : 0;
	if (!blob->name[0] || blob->identity.size > MAX_BLOB || blob->code <= blob->start ||
	    pc < blob->code || pc >= blob->code_end ||
	    blob->code_end > blob->start + blob->identity.size)
		return false;
	// A stale address may lead to an nmethod that is still being filled in.
	if (blob->kind == BLOB_COMPILED &&
	    memory_int(&jvm->runtime.memory, blob->start + at->nmethod_state, 1) < 0)
		return false;
	if (blob->kind == BLOB_COMPILED)
		read_nmethod(jvm, blob);
	else if (string_starts_with(blob->name, "StubRoutines"))
		read_stubs(jvm, blob);
	// It may have been freed while it was read.
	memory_refresh(&jvm->runtime.memory);
	return is_unchanged(jvm, blob);
}

// A step may still point to it, so it waits for blobs_sweep().
static void retire(struct jvm *jvm, size_t index)
{
	arrput(jvm->retired_blobs, jvm->blobs[index].blob);
	arrdel(jvm->blobs, index);
	if (jvm->code_turnover.is_rough)
		jvm->code_turnover.steady_since = clock_now();
}

static void insert(struct jvm *jvm, struct blob *blob)
{
	size_t index = sorted_rank(jvm->blobs, arrlenu(jvm->blobs), sizeof(*jvm->blobs),
				   blob->code_end - 1);
	while (index && jvm->blobs[index - 1].blob->code_end > blob->start)
		retire(jvm, --index);
	vec_insert(jvm->blobs, index, ((struct blob_slot){ blob->start, blob }));
	jvm->cached_bytes +=
		sizeof(*blob) + blob->places.size + blob->scopes.size + blob->metadata.size;
	jvm_read_turnovers(jvm);
	bool is_permanent = blob->kind == BLOB_INTERPRETER || blob->stubs;
	blob->since = is_permanent ? 0 : jvm->code_turnover.steady_since;
}

struct blob *blob_find(struct jvm *jvm, uint64_t pc)
{
	struct blob_slot *slot = vec_floor(jvm->blobs, pc);
	if (slot && pc < slot->blob->code_end) {
		struct blob *known = slot->blob;
		if (known->checked_at >= jvm->sampled_at || is_unchanged(jvm, known))
			return pc >= known->code ? known : NULL;
		retire(jvm, (size_t)(slot - jvm->blobs));
	}
	uint64_t start = find_start(jvm, pc);
	if (!start)
		return NULL;
	struct blob *blob = XCNEW(struct blob);
	blob->start = start;
	blob->read_at = clock_now();
	if (!read_blob(jvm, blob, pc)) {
		blob_destroy(blob);
		return NULL;
	}
	insert(jvm, blob);
	return blob;
}

struct named_stub blob_stub_at(const struct blob *blob, uint64_t pc)
{
	const struct named_stub *found = vec_floor(blob->stubs, pc);
	if (found && pc < found->end)
		return *found;
	struct named_stub whole = { blob->code, blob->code_end, "" };
	memcpy(whole.name, blob->name, sizeof(whole.name));
	return whole;
}

void blobs_sweep(struct jvm *jvm)
{
	vec_each(blob, jvm->retired_blobs)
		blob_destroy(*blob);
	arrfree(jvm->retired_blobs);
}

void blobs_forget(struct jvm *jvm)
{
	blobs_sweep(jvm);
	vec_each(slot, jvm->blobs)
		blob_destroy(slot->blob);
	arrfree(jvm->blobs);
}

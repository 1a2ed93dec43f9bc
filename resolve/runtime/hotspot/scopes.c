#include "resolve/runtime/hotspot/scopes.h"

#include "resolve/runtime/hotspot/instructions.h"
#include "resolve/runtime/hotspot/methods.h"

struct scope {
	uint64_t method;
	int64_t index; // Of its bytecode.
};

struct scopes {
	size_t count;
	struct scope at[MAX_INLINE_DEPTH]; // Innermost first.
};

static int64_t place_field(const struct jvm *jvm, const struct blob *blob, size_t place,
			   uint64_t field)
{
	struct cursor cursor =
		cursor_at(blob->places, place * jvm->layout.at.place_size + field, false);
	return cursor_int(&cursor, 4);
}

static uint64_t place_pc(const struct jvm *jvm, const struct blob *blob, size_t place)
{
	return blob->code + (uint64_t)place_field(jvm, blob, place, jvm->layout.at.place_pc);
}

// The first place at or after @pc. Those at both ends of the table describe nothing.
static size_t place_from(const struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
	size_t low = 0;
	size_t high = blob->places.size / jvm->layout.at.place_size;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (place_pc(jvm, blob, middle) < pc)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool scopes_describe(const struct jvm *jvm, const struct blob *blob, uint64_t pc)
{
	size_t place = place_from(jvm, blob, pc);
	return place_pc(jvm, blob, place) == pc &&
	       place_field(jvm, blob, place, jvm->layout.at.place_scope);
}

// There are none unless they lead to the blob's own method.
static void read_scopes(const struct jvm *jvm, const struct blob *blob, size_t place,
			struct scopes *ret)
{
	uint64_t offset = (uint64_t)place_field(jvm, blob, place, jvm->layout.at.place_scope);
	bool failed = false;
	for (ret->count = 0; offset && !failed && ret->count < MAX_INLINE_DEPTH; ret->count++) {
		struct cursor stream = cursor_at(blob->scopes, offset, false);
		offset = jvm_unpack(jvm, &stream);
		struct cursor slot = cursor_at(
			blob->metadata, (jvm_unpack(jvm, &stream) - UINT64_C(1)) * WORD, false);
		ret->at[ret->count].method = cursor_uint(&slot, WORD);
		ret->at[ret->count].index = (int64_t)jvm_unpack(jvm, &stream) - 1;
		failed = stream.failed || slot.failed;
	}
	if (failed || offset ||
	    (ret->count && ret->at[ret->count - 1].method != blob->identity.method))
		ret->count = 0;
}

static bool have_same_line(struct jvm *jvm, const struct blob *blob, struct scope a, struct scope b)
{
	const struct method *method = method_of_blob(jvm, a.method, blob);
	return method && method_line(method, a.index) == method_line(method, b.index);
}

// Keep only those outer frames of @scopes that @other has too.
static void keep_common(struct jvm *jvm, const struct blob *blob, struct scopes *scopes,
			const struct scopes *other)
{
	size_t kept = 0;
	while (kept < MIN(scopes->count, other->count)) {
		struct scope *ours = &scopes->at[scopes->count - 1 - kept];
		const struct scope *theirs = &other->at[other->count - 1 - kept];
		if (ours->method != theirs->method)
			break;
		kept++;
		if (ours->index != theirs->index) {
			ours->index = have_same_line(jvm, blob, *ours, *theirs) ? ours->index
										: NO_BYTECODE;
			break;
		}
	}
	memmove(scopes->at, scopes->at + scopes->count - kept, kept * sizeof(*scopes->at));
	scopes->count = kept;
}

/*
 * Only calls and safepoints are described, as a rule. Code before a loop's safepoint is that
 * loop's. Other code may belong to any method that was inlined between its neighbours.
 */
static void find_scopes(struct jvm *jvm, const struct blob *blob, uint64_t pc, bool exact,
			struct scopes *ret)
{
	// A record is at the end of the instructions that it describes.
	size_t place = place_from(jvm, blob, pc + (exact && jvm->flags.describes_all_code));
	read_scopes(jvm, blob, place, ret);
	uint64_t next = place_pc(jvm, blob, place);
	if (!ret->count || (next == pc && !exact) || jvm->flags.describes_all_code ||
	    instruction_is_safepoint(jvm, next))
		return;
	struct scopes before = { 0 };
	if (place)
		read_scopes(jvm, blob, place - 1, &before);
	keep_common(jvm, blob, ret, &before);
}

void scopes_name(struct jvm *jvm, const struct blob *blob, uint64_t pc, bool exact, bool is_built,
		 struct site ***ret)
{
	struct scopes scopes;
	scopes.count = 0;
	if (is_built)
		find_scopes(jvm, blob, pc, exact, &scopes);
	if (!scopes.count)
		scopes.at[scopes.count++] = (struct scope){ blob->identity.method, NO_BYTECODE };
	for (size_t i = 0; i < scopes.count; i++) {
		const struct method *method = method_of_blob(jvm, scopes.at[i].method, blob);
		if (!method) {
			vec_clear(*ret);
			return;
		}
		arrput(*ret, method_site(jvm, method, scopes.at[i].index));
	}
}

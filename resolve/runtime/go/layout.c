// The layouts are those of Type, StructType, StructField and Name in Go's internal/abi.
#include "resolve/runtime/go/layout.h"

#include "resolve/base/containers.h"

#define G_NAME "\x0a*runtime.g" // After its length. A type shares its name with its pointer's.
#define KIND_MASK 31
#define KIND_POINTER 22
#define KIND_STRUCT 25
#define MAX_FIELDS 256
#define MAX_M_BYTES 65536

static const char *const paths[GO_FIELD_COUNT] = {
	[GO_STACK_START] = "stack.lo",
	[GO_STACK_END] = "stack.hi",
	[GO_THREAD] = "m",
	[GO_SELF] = "sched.g",
	[GO_SP] = "sched.sp",
	[GO_PC] = "sched.pc",
	[GO_LR] = "sched.lr",
	[GO_SYSCALL_SP] = "syscallsp",
	[GO_SYSCALL_PC] = "syscallpc",
	[GO_STATUS] = "atomicstatus",
	[GO_ID] = "goid",
	[GO_WAIT_REASON] = "waitreason",
	[GO_SWITCHES] = "trackingSeq",
	[GO_START_PC] = "startpc",
	[GO_CREATOR_PC] = "gopc",
	[GO_CREATOR_ID] = "parentGoid",
	[GO_WAIT_SINCE] = "waitsince",
	[GO_THREAD_ID] = "m.procid",
	[GO_SYSCALLS] = "m.syscalltick",
};

// Byte offsets in the description of a type, which starts with the type's size.
struct type_offsets {
	uint64_t kind, name;
	uint64_t element; // Of a pointer.
	uint64_t fields; // Of a structure: a slice of a name, a type and an offset each.
};

static struct type_offsets type_offsets_of(const struct arch *arch)
{
	uint64_t word = arch->word_size;
	return (struct type_offsets){ 2 * word + 7, 4 * word + 8, 4 * word + 16, 5 * word + 16 };
}

// Returns the offset of the first match at or after @from, or else the size.
static uint64_t find_bytes(struct bytes bytes, uint64_t from, const void *sought, size_t size)
{
	const uint8_t *found = from < bytes.size
				       ? memmem(bytes.data + from, bytes.size - from, sought, size)
				       : NULL;
	return found ? (uint64_t)(found - bytes.data) : bytes.size;
}

uint64_t go_layout_find_type(const struct arch *arch, struct bytes types, uint64_t start)
{
	struct type_offsets offsets = type_offsets_of(arch);
	// A name starts with a byte of flags, and a type refers to it by its offset.
	uint64_t name = find_bytes(types, 1, G_NAME, strlen(G_NAME));
	uint8_t reference[4];
	store_uint(reference, sizeof(reference), arch->big_endian, name - 1);
	for (uint64_t at = offsets.name;
	     name < types.size &&
	     (at = find_bytes(types, at, reference, sizeof(reference))) < types.size;
	     at++) {
		uint64_t type = at - offsets.name;
		if ((start + type) % arch->word_size == 0 &&
		    (types.data[type + offsets.kind] & KIND_MASK) == KIND_STRUCT)
			return start + type;
	}
	return 0;
}

struct member {
	uint64_t type; // 0 if there is no such member.
	uint64_t offset;
};

static bool has_kind(struct memory *memory, uint64_t type, unsigned kind)
{
	return (memory_uint(memory, type + type_offsets_of(memory->arch).kind, 1) & KIND_MASK) ==
	       kind;
}

static bool has_name(struct memory *memory, uint64_t name, const char *text, size_t length)
{
	char found[32];
	return memory_uint(memory, name + 1, 1) == length &&
	       memory_read(memory, name + 2, found, length) && memcmp(found, text, length) == 0;
}

static struct member find_member(struct memory *memory, uint64_t type, const char *name,
				 size_t length)
{
	uint64_t word = memory->arch->word_size;
	uint64_t slice = type + type_offsets_of(memory->arch).fields;
	uint64_t field = memory_word(memory, slice);
	uint64_t count =
		has_kind(memory, type, KIND_STRUCT) ? memory_word(memory, slice + word) : 0;
	for (uint64_t i = 0; i < MIN(count, MAX_FIELDS); i++, field += 3 * word) {
		if (has_name(memory, memory_word(memory, field), name, length))
			return (struct member){ memory_word(memory, field + word),
						memory_word(memory, field + 2 * word) };
	}
	return (struct member){ 0 };
}

// A path that goes through a pointer gives the offset in what that points to.
static struct member follow_path(struct memory *memory, uint64_t type, const char *path)
{
	struct member found = { type, 0 };
	while (found.type && *path) {
		if (has_kind(memory, found.type, KIND_POINTER))
			found = (struct member){
				memory_word(memory,
					    found.type + type_offsets_of(memory->arch).element),
				0
			};
		size_t length = strcspn(path, ".");
		struct member inner = find_member(memory, found.type, path, length);
		found = (struct member){ inner.type, found.offset + inner.offset };
		path += length + (path[length] == '.');
	}
	return found;
}

bool go_layout_read(struct memory *memory, uint64_t g_type, struct go_layout *ret)
{
	*ret = (struct go_layout){ 0 };
	// The end of the stack is the second word. Go 1.18 doubles offsets, to make room for a
	// flag.
	uint64_t word = memory->arch->word_size;
	uint64_t second = follow_path(memory, g_type, paths[GO_STACK_END]).offset;
	if (second != word && second != 2 * word)
		return false;
	for (enum go_field i = 0; i < GO_FIELD_COUNT; i++) {
		struct member member = follow_path(memory, g_type, paths[i]);
		if (!member.type && i == GO_CREATOR_ID)
			continue;
		uint64_t offset = member.offset / (second / word);
		uint64_t size = memory_word(memory, member.type);
		bool of_thread = i >= GO_FIRST_THREAD_FIELD;
		if ((size != 1 && size != 4 && size != 8) || offset % MIN(size, word) ||
		    offset > (of_thread ? MAX_M_BYTES : GO_MAX_G_BYTES) - size)
			return false;
		ret->fields[i] = (struct go_offset){ (uint32_t)offset, (uint32_t)size };
		if (!of_thread)
			ret->g_bytes = MAX(ret->g_bytes, (uint32_t)(offset + size));
	}
	return ret->g_bytes <= memory_word(memory, g_type) && memory_check(memory);
}

#include "resolve/runtime/python/code.h"

#include "resolve/base/scoped.h"
#include "resolve/runtime/python/lines.h"
#include "resolve/runtime/python/objects.h"

#define MAX_TABLE_BYTES (4 << 20)
#define MAX_CACHE_BYTES (8 << 20)
#define BYTES_DATA 16 // After the header of a bytes object.
#define OWNED_BY_GENERATOR 1
#define REFERENCE_TAGS UINT64_C(3)

// What tells a code object from a later one at its address.
struct code_identity {
	uint64_t version; // From 3.12 on, each object gets a new one; else 0.
	uint64_t name, file, lines;
	int64_t first_line;
};

struct python_code {
	uint64_t address;
	struct code_identity identity;
	uint64_t reading; // The last one in which it was known to be right.
	char *name, *file;
	uint8_t *lines; // A vector.
	UT_hash_handle hh;
};

static void code_destroy(struct python_code *code)
{
	free(code->name);
	free(code->file);
	arrfree(code->lines);
	free(code);
}

void python_forget_codes(struct python *python)
{
	hash_release(python->codes, code_destroy);
	python->code_bytes = 0;
}

static struct code_identity read_identity(struct python *python, uint64_t address)
{
	const struct python_layout *layout = &python->layout;
	struct memory *memory = &python->runtime.memory;
	return (struct code_identity){
		.version = layout->code.version
				   ? memory_uint(memory, address + layout->code.version, 4)
				   : 0,
		.name = python_word(python, address + layout->code.name),
		.file = python_word(python, address + layout->code.file),
		.lines = python_word(python, address + layout->code.lines),
		.first_line = memory_int(memory, address + layout->code.first_line, 4),
	};
}

static bool load(struct python *python, struct python_code *code)
{
	free(code->name);
	free(code->file);
	code->name = python_text(python, code->identity.name);
	code->file = python_text(python, code->identity.file);
	uint64_t table = code->identity.lines + python->layout.header;
	uint64_t size = python_word(python, table);
	if (!code->name || !code->file || size > MAX_TABLE_BYTES)
		return false;
	python->code_bytes += size > arrcap(code->lines) ? size : 0;
	arrsetcap(code->lines, size + 1);
	arrsetlen(code->lines, size);
	return memory_read(&python->runtime.memory, table + BYTES_DATA, code->lines, size);
}

// Without a version, a new object can have the old one's address and even its pointers, which the
// allocator hands out again at once. So then its names are read each time.
static const struct python_code *find_code(struct python *python, uint64_t address)
{
	if (python->code_bytes > MAX_CACHE_BYTES)
		python_forget_codes(python);
	struct python_code *code;
	HASH_FIND(hh, python->codes, &address, sizeof(address), code);
	if (!code) {
		code = XCNEW(struct python_code);
		code->address = address;
		HASH_ADD(hh, python->codes, address, sizeof(address), code);
		python->code_bytes += 4 * sizeof(*code);
	}
	if (code->reading == python->runtime.memory.reading)
		return code;
	struct code_identity identity = read_identity(python, address);
	bool same = code->reading && identity.version &&
		    memcmp(&identity, &code->identity, sizeof(identity)) == 0;
	code->identity = identity;
	code->reading = same || load(python, code) ? python->runtime.memory.reading : 0;
	return code->reading ? code : NULL;
}

static bool is_code(struct python *python, uint64_t object)
{
	if (!python->code_type && python_is(python, object, "code"))
		python->code_type = python_type_of(python, object);
	return python->code_type && python_type_of(python, object) == python->code_type;
}

// In bytes. It is negative before the first instruction.
static int64_t read_offset(struct python *python, uint64_t frame, uint64_t code)
{
	const struct python_layout *layout = &python->layout;
	struct memory *memory = &python->runtime.memory;
	if (layout->minor < 11)
		return memory_int(memory, frame + layout->frame.instruction, 4) *
		       (layout->minor == 10 ? 2 : 1);
	uint64_t start = code + layout->code.bytecode;
	// Without the GIL, each thread may have a copy of the bytecode. Their count comes first.
	uint64_t copy = layout->code.thread_bytecode
				? memory_uint(memory, frame + layout->frame.bytecode_index, 4)
				: 0;
	if (copy)
		start = python_word(python,
				    python_word(python, code + layout->code.thread_bytecode) + 8 +
					    8 * copy);
	return (int64_t)(python_word(python, frame + layout->frame.instruction) - start);
}

// A frame that is being set up, or one that the interpreter adds for its own ends.
static bool is_incomplete(struct python *python, uint64_t frame, uint64_t code, int64_t offset)
{
	const struct python_layout *layout = &python->layout;
	struct memory *memory = &python->runtime.memory;
	return layout->minor >= 11 &&
	       memory_uint(memory, frame + layout->frame.owner, 1) != OWNED_BY_GENERATOR &&
	       offset < 2 * memory_int(memory, code + layout->code.first_traceable, 4);
}

const char *python_frame_site(struct python *python, uint64_t frame, struct site **ret)
{
	*ret = NULL;
	uint64_t address = python_word(python, frame + python->layout.frame.code) & ~REFERENCE_TAGS;
	if (!is_code(python, address))
		return "a frame has no code object";
	int64_t offset = read_offset(python, frame, address);
	if (is_incomplete(python, frame, address, offset))
		return NULL;
	const struct python_code *code = find_code(python, address);
	if (!code || !memory_check(&python->runtime.memory))
		return "a code object's names or lines are damaged, or too large";
	int64_t first_line = code->identity.first_line;
	unsigned line =
		offset < 0 ? (unsigned)MAX(first_line, 0)
			   : python_line_at(python->layout.minor,
					    (struct bytes){ code->lines, arrlenu(code->lines) },
					    first_line, (uint64_t)offset);
	*ret = runtime_site(&python->runtime, code->name, code->file, line);
	return NULL;
}

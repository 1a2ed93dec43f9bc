// The input damages a small heap and a stack, which at first have a function in each tier.
#include "resolve/runtime/v8/v8.h"

#include <fcntl.h>

#include "resolve/runtime/v8/heap.h"
#include "tests/fuzz/fuzz.h"

#define START 0x10000
#define WORDS 1024
#define SMI(value) ((uint64_t)(value) << 32)
#define SOURCE "a\nb\r\nc\n"

enum {
	STRING = 8,
	CONS_STRING = 9,
	MAP = 200,
	FUNCTION,
	SHARED,
	SCOPE,
	SCRIPT,
	BYTECODE,
	CODE,
	STREAM,
	ARRAY,
	UNUSED,
};

static const struct v8_layout layout = {
	.type = { MAP, SHARED, UNUSED, SCOPE, SCRIPT, UNUSED + 1, BYTECODE, UNUSED + 2, CODE,
		  STREAM, 128 },
	.frame = { -16, -8, -32, -40, -48, 4 },
	.instance_type = 8,
	.function_shared = 8,
	.position_flags = 1,
	.shared = { 8, 16, 24 },
	.scope = { 12, 3, 0, -1 },
	.script = { 8, 16, 32 },
	.bytecode = { 16, 24 },
	.code = { 32, 24, 8, 16, 32, 36, 3, 10 },
	.deoptimization = { 1, 2, 3, 4 },
	.translation = { "3301", 0, 0, true },
	.turbofan_safepoints = { 0, 8 },
	.maglev_safepoints = { 0, 8 },
};

struct heap {
	uint8_t bytes[WORDS * V8_WORD];
	size_t used;
	uint64_t pcs[3]; // In optimised code, in baseline code, and in the interpreter.
	uint64_t fp;
};

static uint64_t put(struct heap *heap, const uint64_t *words, size_t size)
{
	uint64_t address = START + heap->used;
	for (size_t i = 0; i < size / V8_WORD; i++)
		store_uint(heap->bytes + heap->used + i * V8_WORD, V8_WORD, false, words[i]);
	heap->used += size;
	return address + 1;
}

#define PUT(...) put(heap, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))
#define MAP_OF(type) PUT(START + 1, type)
#define OBJECT(type, ...) PUT(MAP_OF(type), __VA_ARGS__)

// With any bytes that follow, such as a string's characters.
static uint64_t with_bytes(struct heap *heap, uint64_t object, const char *bytes, size_t size)
{
	memcpy(heap->bytes + heap->used, bytes, size);
	heap->used += roundup(size, V8_WORD);
	return object;
}

#define BYTES(type, text)                                                                          \
	with_bytes(heap, OBJECT(type, SMI(sizeof(text) - 1)), text, sizeof(text) - 1)

// It has a prologue, a call that ends at 9, an epilogue, and a table of safepoints.
static uint64_t add_code(struct heap *heap, unsigned kind, uint64_t data, uint64_t positions)
{
	static const char instructions[] =
		"\x55\x48\x89\xe5\xe8\0\0\0\0\x48\x89\xec\x5d\x41\x5a\x41\x52\xc3"
		"\1\0\0\0\x91\0\0\0\x09\x01\x11";
	uint64_t map = MAP_OF(STREAM), code_map = MAP_OF(CODE);
	heap->used = roundup(heap->used, 32);
	uint64_t start = START + heap->used + 96;
	uint64_t code = PUT(code_map, data, positions, start, SMI(18) | kind, 0, 0, 0);
	with_bytes(heap, PUT(map, code, 0, 0), instructions, sizeof(instructions));
	return start + 9;
}

static void build(struct heap *heap)
{
	MAP_OF(MAP);
	uint64_t half = BYTES(STRING, SOURCE), name = BYTES(STRING, "f");
	uint64_t source = OBJECT(CONS_STRING, SMI(2 * strlen(SOURCE)), half, half);
	uint64_t script =
		OBJECT(SCRIPT, source, BYTES(STRING, "file:///a%20b.js?c"), 0, 0, 0, 0, 0, 0);
	uint64_t scope = OBJECT(SCOPE, SMI(1 << 12), 0, 0, name, 0, SMI(2));
	uint64_t positions = BYTES(ARRAY, "\x02\x18");
	uint64_t bytecode = OBJECT(BYTECODE, SMI(3), positions, 0x020200);
	uint64_t shared = OBJECT(SHARED, bytecode, scope, script);
	uint64_t closure = OBJECT(FUNCTION, shared);
	// A record of two frames, and one that repeats it.
	uint64_t translations = BYTES(ARRAY, "\1\0\4\4\0\0\0\0\2\0\0\0\0\1\x0d\4\4\7");
	uint64_t literals = OBJECT(ARRAY, SMI(1), shared);
	uint64_t inlinings = OBJECT(ARRAY, SMI(16), 2, 0);
	uint64_t data = OBJECT(ARRAY, SMI(11), translations, literals, 0, shared, inlinings,
			       SMI(16), 0, 0, 0, SMI(13), 0);
	heap->pcs[0] = add_code(heap, 12, data, positions);
	heap->pcs[1] = add_code(heap, 10, bytecode, BYTES(ARRAY, "\5\4\4"));
	heap->pcs[2] = add_code(heap, 2, 0, 0);
	PUT(0, SMI(23), bytecode, 0, closure, closure);
	heap->fp = PUT(0, heap->pcs[0]) - 1;
}

static size_t read_heap(void *context, struct live_addr address, void *buffer, size_t size)
{
	const struct heap *heap = context;
	struct cursor cursor = cursor_at((struct bytes){ heap->bytes, sizeof(heap->bytes) },
					 address.v - START, false);
	const uint8_t *bytes = cursor_take(&cursor, size);
	if (bytes)
		memcpy(buffer, bytes, size);
	return bytes ? size : 0;
}

static bool bind_nothing(void *context, const struct mapping *mapping, struct module *ret)
{
	(void)context, (void)mapping, (void)ret;
	return false;
}

// Returns how many frames at @pc are on line 3 of f.
static size_t step_once(struct v8 *v8, const struct heap *heap, uint64_t pc, bool exact)
{
	struct capture capture = { &arch_x86_64, clock_now(), .range_count = 1,
				   .ranges = { { START, { heap->bytes, sizeof(heap->bytes) } } } };
	regs_set(&capture.regs, arch_x86_64.fp, heap->fp);
	regs_set(&capture.regs, arch_x86_64.sp, heap->fp - 48);
	struct trace trace = { 0 };
	struct site *site = space_locate(v8->runtime.memory.space, (struct live_addr){ pc })->site;
	arrput(trace.frames, ((struct frame){ { pc }, site, .exact = exact }));
	struct runtime_step step = { &trace, trace.frames, &capture.regs,
				     &(struct stack_reader){ .capture = &capture }, .names = NULL };
	runtime_begin_steps(&v8->runtime);
	runtime_v8.step(&v8->runtime, &step);
	size_t count = 0;
	vec_each(name, step.names) {
		const struct source_frame *source = atomic_load(&(*name)->naming)->frames;
		count += source->line == 3 && strcmp(source->function, "f") == 0 &&
			 strcmp(source->file, "/a b.js") == 0;
	}
	arrfree(step.names);
	trace_release(&trace);
	return count;
}

// A word becomes a pointer or a small integer, or a byte becomes anything.
static void damage(struct heap *heap, struct cursor *input)
{
	uint64_t how = cursor_uint(input, 1) % 3;
	uint64_t at = cursor_uint(input, 2) % heap->used;
	uint64_t value = cursor_uint(input, how == 1 ? 4 : 2);
	if (how == 2)
		heap->bytes[at] = (uint8_t)value;
	else
		store_uint(heap->bytes + at - at % V8_WORD, V8_WORD, false,
			   how ? SMI(value) : START + value % WORDS * V8_WORD + 1);
}

FUZZ(input)
{
	static struct image *image;
	if (!image)
		error_destroy(
			image_open(open("/proc/self/exe", O_RDONLY), "/fuzzer", OWN_VIEW, &image));
	struct heap heap = { 0 };
	build(&heap);
	struct catalog *catalog = catalog_create();
	struct space *space = space_create(
		catalog, (struct space_source){ bind_nothing, read_heap, .context = &heap });
	space_map(space, &(struct mapping){ { START },
					    { START + sizeof(heap.bytes) },
					    .path = "",
					    .executable = true });
	struct v8 *v8 = XCNEW(struct v8);
	*v8 = (struct v8){ { &runtime_v8,
			     catalog,
			     { space, &arch_x86_64, .module = &(struct module){ .image = image } },
			     .max_frames = 100 },
			   layout,
			   .has_run = true,
			   .bytecodes = { true, { { 1, 1, 1 }, { 1, 1, 1 } } } };

	// What is cached from the sound heap must survive the damage too.
	bool warm = cursor_uint(input, 1) % 2;
	for (size_t i = 0; warm && i < ARRAY_SIZE(heap.pcs); i++)
		assert(step_once(v8, &heap, heap.pcs[i], false) == (i ? 1 : 2));
	uint64_t shift = cursor_uint(input, 1) % 18;
	while (!input->failed && input->offset < input->bytes.size)
		damage(&heap, input);
	for (size_t i = 0; i < ARRAY_SIZE(heap.pcs); i++) {
		step_once(v8, &heap, heap.pcs[i], false);
		step_once(v8, &heap, heap.pcs[i] - 9 + shift, true);
	}

	memory_release(&v8->runtime.memory);
	runtime_v8.close(&v8->runtime);
	space_destroy(space);
	catalog_destroy(catalog);
}

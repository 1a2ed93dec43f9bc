// The input is damage to a small, sound JVM: a compiled frame, an interpreted one and their thread.
#include "resolve/runtime/hotspot/hotspot.h"

#include "resolve/base/clock.h"
#include "resolve/runtime/hotspot/position.h"
#include "resolve/unwind/unwinder.h"
#include "tests/fuzz/fuzz.h"

#define CELL_BYTES UINT64_C(2048)
#define TAIL (CELL_BYTES / 2) // What follows an object's fields starts here.
#define BLOCK_BYTES 16
#define FRAME_BYTES 32
#define TID 7

// Each object has a cell of memory. The first four are the code cache.
enum cell {
	NMETHOD = 1,
	INTERPRETER,
	STUBS,
	ADAPTER,
	STACK,
	STATICS,
	HEAPS,
	SEGMENT_MAP,
	TABLES,
	QUEUE,
	METHOD,
	CONSTANTS,
	POOL,
	SYMBOL,
	CLASS,
	THREAD,
	MONITOR,
	OBJECT,
	TEXTS,
	CELLS
};

struct world {
	uint8_t bytes[CELLS * CELL_BYTES];
	struct hotspot_layout layout;
	uint64_t next_text;
};

static uint64_t at(enum cell cell)
{
	return cell * CELL_BYTES;
}

static size_t read_world(void *context, struct live_addr address, void *buffer, size_t size)
{
	const struct world *world = context;
	if (address.v > sizeof(world->bytes) || size > sizeof(world->bytes) - address.v)
		return 0;
	memcpy(buffer, world->bytes + address.v, size);
	return size;
}

static void put(struct world *world, uint64_t address, uint64_t value)
{
	store_uint(world->bytes + address, WORD, false, value);
}

static uint64_t put_text(struct world *world, const char *text)
{
	world->next_text += 32;
	memcpy(world->bytes + at(TEXTS) + world->next_text, text, strlen(text) + 1);
	return at(TEXTS) + world->next_text;
}

// Numbers below 191, as a CompressedWriteStream has them.
static void put_packed(struct world *world, uint64_t address, const uint8_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		world->bytes[address + i] = (uint8_t)(numbers[i] + (world->layout.major >= 21));
}

// Every field gets a word of its own, so that one cell can be several objects.
static void lay_out(struct hotspot_layout *layout)
{
	struct hotspot_offsets *offsets = &layout->at;
	for (size_t i = 0; i < sizeof(*offsets); i += WORD)
		memcpy((char *)offsets + i, &(uint64_t){ i + 4 * WORD }, WORD);
	for (size_t i = 0; i < sizeof(layout->statics); i += WORD)
		memcpy((char *)&layout->statics + i, &(uint64_t){ at(STATICS) + i }, WORD);
	offsets->block_size = offsets->place_size = BLOCK_BYTES;
	offsets->block_used = offsets->place_pc = offsets->codelet_name = 0;
	offsets->place_scope = offsets->codelet_size = WORD;
	offsets->heap_memory = offsets->thread_anchor = offsets->thread_locks = 0;
	offsets->const_size = offsets->pool_size = offsets->symbol_body = TAIL;
	offsets->header_class_shift = 42;
}

static void put_address(struct world *world, uint64_t blob, uint64_t field, uint64_t address)
{
	put(world, blob + field, world->layout.major >= 25 ? address - blob : address);
}

static uint64_t put_blob(struct world *world, enum cell cell, const char *name)
{
	const struct hotspot_offsets *offsets = &world->layout.at;
	uint64_t blob = at(cell) + BLOCK_BYTES;
	put(world, at(cell), 1);
	put(world, blob + offsets->blob_name, put_text(world, name));
	put(world, blob + offsets->blob_size, CELL_BYTES - BLOCK_BYTES);
	put(world, blob + offsets->blob_code_end, CELL_BYTES - BLOCK_BYTES);
	put_address(world, blob, offsets->blob_code, at(cell) + TAIL);
	return blob;
}

// Its one place is 16 bytes into its code, where the method is inlined into itself.
static void put_nmethod(struct world *world)
{
	const struct hotspot_offsets *offsets = &world->layout.at;
	uint64_t blob = put_blob(world, NMETHOD, "nmethod");
	uint64_t metadata = at(TABLES);
	uint64_t scopes = metadata + 64;
	bool is_apart = world->layout.major >= 25;
	uint64_t places = is_apart ? scopes - BLOCK_BYTES : scopes + 32;
	put(world, blob + offsets->blob_frame_size, FRAME_BYTES / WORD);
	put(world, blob + offsets->nmethod_method, at(METHOD));
	put(world, blob + offsets->nmethod_stubs, CELL_BYTES - 64);
	put(world, blob + offsets->blob_mutable, metadata);
	put(world, blob + offsets->blob_mutable_size, WORD);
	put(world, blob + offsets->nmethod_immutable, blob);
	put(world, blob + offsets->nmethod_immutable_size, scopes + 32 - blob);
	put(world, blob + offsets->nmethod_metadata, metadata - blob);
	put(world, blob + offsets->nmethod_places, places - blob);
	put(world, blob + offsets->nmethod_places_end, places + BLOCK_BYTES - blob);
	put_address(world, blob, offsets->nmethod_scopes, scopes);
	put_address(world, blob, offsets->nmethod_deopt, at(NMETHOD) + TAIL + 32);
	put(world, metadata, at(METHOD));
	put(world, places + offsets->place_pc, 16);
	put(world, places + offsets->place_scope, 4);
	put_packed(world, scopes + 1, (const uint8_t[]){ 0, 1, 2, 1, 1, 3 }, 6);
	put(world, at(NMETHOD) + TAIL + 16, 0x028541); // A safepoint.
}

static void put_code(struct world *world)
{
	const struct hotspot_layout *layout = &world->layout;
	const struct hotspot_offsets *offsets = &layout->at;
	put(world, layout->statics.code_heaps, at(HEAPS));
	put(world, at(HEAPS) + offsets->array_length, 1);
	put(world, at(HEAPS) + offsets->array_data, at(HEAPS));
	put(world, at(HEAPS), at(HEAPS));
	put(world, at(HEAPS) + offsets->space_low, at(NMETHOD));
	put(world, at(HEAPS) + offsets->space_limit, at(STACK));
	put(world, at(HEAPS) + offsets->heap_map + offsets->space_low, at(SEGMENT_MAP));
	put(world, at(HEAPS) + offsets->heap_shift, (uint64_t)__builtin_ctzll(CELL_BYTES));
	put_nmethod(world);
	put_blob(world, INTERPRETER, "Interpreter");
	put_blob(world, STUBS, "StubRoutines");
	put_blob(world, ADAPTER, "I2C/C2I adapters");
	put(world, layout->statics.call_stub_return, at(STUBS) + TAIL + 16);
	put(world, layout->statics.interpreter, at(QUEUE));
	put(world, at(QUEUE) + offsets->queue_buffer, at(INTERPRETER) + TAIL);
	put(world, at(QUEUE) + offsets->queue_end, 3 * UINT64_C(64));
	static const char *const codelets[] = { "return entry points", "method entry point",
						"exception handling" };
	static const char entry_and_exit[] = "\x58\x4c\x8d\x74\xcc\xf8\x50\x55\x48\x8b\xec\x41\x55"
					     "\x90\xc9\x5e\x48\x8b\xe3\xff\xe6";
	for (size_t i = 0; i < ARRAY_SIZE(codelets); i++) {
		uint64_t codelet = at(INTERPRETER) + TAIL + 64 * i;
		put(world, codelet + offsets->codelet_name, put_text(world, codelets[i]));
		put(world, codelet + offsets->codelet_size, 64);
		memcpy(world->bytes + codelet + 32, entry_and_exit, sizeof(entry_and_exit));
	}
}

// The method, its class and that class's one field are all called "eetop".
static void put_method(struct world *world)
{
	const struct hotspot_offsets *offsets = &world->layout.at;
	put(world, at(METHOD) + offsets->method_constants, at(CONSTANTS));
	put(world, at(CONSTANTS) + offsets->const_pool, at(POOL));
	put(world, at(CONSTANTS) + offsets->const_name, 1);
	put(world, at(CONSTANTS) + offsets->const_flags, 1);
	put(world, at(CONSTANTS) + offsets->const_code_size, WORD);
	put(world, at(CONSTANTS) + offsets->const_total, TAIL / WORD + 2);
	put(world, at(CONSTANTS) + TAIL + WORD, 0x1105);
	put(world, at(POOL) + offsets->pool_length, 2);
	put(world, at(POOL) + offsets->pool_source, 1);
	put(world, at(POOL) + offsets->pool_holder, at(CLASS));
	put(world, at(POOL) + TAIL + WORD, at(SYMBOL));
	put(world, at(SYMBOL) + offsets->symbol_length, 5);
	memcpy(world->bytes + at(SYMBOL) + TAIL, "eetop", 6);
	put(world, at(CLASS) + offsets->class_name, at(SYMBOL));
	put(world, at(CLASS) + offsets->class_pool, at(POOL));
	put(world, at(CLASS) + offsets->class_shape, 0xc0180800);
	put(world, at(CLASS) + offsets->class_fields, at(CLASS) + TAIL);
	put(world, at(CLASS) + TAIL, 7);
	if (world->layout.major >= 21) {
		put_packed(world, at(CLASS) + TAIL + 4, (const uint8_t[]){ 1, 0, 1, 1, 32, 0, 0 },
			   7);
	} else {
		put(world, at(CLASS) + TAIL + 6, 1);
		put(world, at(CLASS) + TAIL + 12, 32 << 2);
	}
}

// One object serves as the thread's, as its name and as that name's bytes.
static void put_thread(struct world *world, struct java_fields *fields)
{
	const struct hotspot_layout *layout = &world->layout;
	const struct hotspot_offsets *offsets = &layout->at;
	put(world, layout->statics.threads, at(THREAD));
	put(world, layout->statics.thread_class, at(CLASS));
	put(world, layout->statics.string_class, at(CLASS));
	put(world, at(THREAD), at(THREAD));
	put(world, at(THREAD) + offsets->list_length, 1);
	put(world, at(THREAD) + offsets->list_threads, at(THREAD));
	put(world, at(THREAD) + offsets->thread_os, at(THREAD));
	put(world, at(THREAD) + offsets->os_tid, TID);
	put(world, at(THREAD) + offsets->thread_object, at(OBJECT) + 40);
	put(world, at(THREAD) + offsets->thread_entering, at(MONITOR));
	put(world, at(THREAD) + offsets->thread_waiting, at(MONITOR));
	put(world, at(MONITOR) + offsets->monitor_object, at(OBJECT) + 40);
	put(world, at(MONITOR) + offsets->monitor_owner, 1);
	static const uint64_t words[] = { MONITOR * CELL_BYTES | 2, CLASS * CELL_BYTES, 2, 0x6261,
					  THREAD * CELL_BYTES,	    OBJECT * CELL_BYTES };
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		put(world, at(OBJECT) + WORD * i, words[i]);
	*fields = (struct java_fields){ .thread_name = 40,
					.thread_native = 32,
					.thread_blocker = 40,
					.string_value = 40,
					.string_coder = 48 };
}

static struct capture put_stack(struct world *world)
{
	uint64_t fp = at(STACK) + 128;
	put(world, at(STACK) + FRAME_BYTES - 2 * WORD, fp);
	put(world, at(STACK) + FRAME_BYTES - WORD, at(INTERPRETER) + TAIL + 20);
	put(world, fp - 8 * WORD, at(CONSTANTS) + TAIL + 3);
	put(world, fp - 3 * WORD, at(METHOD));
	put(world, fp - WORD, fp + 2 * WORD);
	put(world, fp, fp + 64);
	put(world, fp + WORD, at(STUBS) + TAIL + 16);
	struct capture capture = { .arch = &arch_x86_64,
				   .regs.pc = at(NMETHOD) + TAIL + 8,
				   .ranges = { { at(STACK),
						 { world->bytes + at(STACK), CELL_BYTES } } },
				   .range_count = 1 };
	regs_set(&capture.regs, RSP, at(STACK));
	return capture;
}

// Each piece changes a register, a byte or a word.
static void damage(struct world *world, struct regs *regs, struct cursor *input)
{
	uint64_t kind = cursor_uint(input, 1);
	uint64_t address = cursor_uint(input, 2) % (sizeof(world->bytes) - WORD);
	uint64_t value = kind & 4 ? cursor_uint(input, 8) : cursor_uint(input, 2);
	if (kind % 4 == 0)
		regs->pc = value;
	else if (kind % 4 == 1)
		regs_set(regs, address % 16, value);
	else if (kind % 4 == 2)
		world->bytes[address] = (uint8_t)value;
	else
		put(world, address - address % WORD, value);
}

static void destroy(void *data)
{
	struct runtime *runtime = data;
	memory_release(&runtime->memory);
	runtime_hotspot.close(runtime);
}

static void read_all(struct runtime *runtime, struct unwinder *unwinder, struct capture *capture,
		     bool is_sound)
{
	struct trace trace = { 0 };
	capture->time = clock_now();
	unwinder_walk(unwinder, runtime->memory.space, capture, &trace);
	assert(arrlenu(trace.frames) <= runtime->max_frames);
	struct runtime_wait wait = runtime_describe_wait(runtime, TID, 0, &trace);
	struct runtime_thread *threads = runtime_list_threads(runtime);
	if (is_sound) {
		assert(arrlen(trace.frames) == 6 &&
		       trace.frames[3].site->naming->frames->line == 6);
		assert(strcmp(wait.object, "monitor of eetop") == 0);
		assert(arrlen(threads) == 1 && strcmp(threads->name, "ab") == 0);
	}
	arrfree(threads);
	trace_release(&trace);
}

FUZZ(input)
{
	static struct world world;
	uint64_t choices = cursor_uint(input, 1);
	world = (struct world){ .layout.major = 17 + 4 * (unsigned)(choices % 3) };
	struct jvm *jvm = XCNEW(struct jvm);
	lay_out(&world.layout);
	put_code(&world);
	put_method(&world);
	put_thread(&world, &jvm->fields);
	struct capture capture = put_stack(&world);

	struct catalog *catalog = catalog_create();
	struct space *space = space_create(
		catalog, (struct space_source){ .read = read_world, .context = &world });
	space_map(space, &(struct mapping){ { at(NMETHOD) },
					    { at(STACK) },
					    .path = "",
					    .executable = true,
					    .bound = true });
	struct runtime *runtime = &jvm->runtime;
	*runtime = (struct runtime){ &runtime_hotspot,
				     catalog,
				     { space, &arch_x86_64, .module = NULL },
				     .max_frames = 100 };
	jvm->layout = world.layout;
	jvm->code_turnover.address = jvm->class_turnover.address = at(STATICS) + TAIL;
	jvm->stub_list = at(STATICS) + TAIL + WORD;
	jvm->is_ready = true;
	space_set_runtime(space, NULL, (struct image_tables){ runtime, destroy });
	struct unwinder *unwinder = unwinder_create(
		catalog, &(struct unwind_settings){ .max_frames = runtime->max_frames });

	// Damage may come before anything is cached, or after.
	if (choices & 0x80)
		read_all(runtime, unwinder, &capture, true);
	capture.held_tid = choices & 0x40 ? TID : 0;
	uint64_t flags = cursor_uint(input, 1);
	jvm->flags = (struct jvm_flags){ flags & 1, flags & 2,	flags & 4,
					 flags & 8, flags & 16, flags & 32 };
	if (flags & 64)
		jvm->fields = (struct java_fields){ 0 };
	while (!input->failed && input->offset < input->bytes.size)
		damage(&world, &capture.regs, input);
	read_all(runtime, unwinder, &capture, false);
	if (flags & 128)
		hotspot_layout_read(&runtime->memory,
				    (struct hotspot_tables){ at(THREAD), at(OBJECT), at(HEAPS) },
				    &(struct hotspot_layout){ 0 });

	unwinder_destroy(unwinder);
	space_destroy(space);
	catalog_destroy(catalog);
}

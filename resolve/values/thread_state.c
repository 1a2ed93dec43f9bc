#include "resolve/values/thread_state.h"

#include <inttypes.h>

#include "resolve/base/containers.h"

#define MAX_FRAME_BYTES (UINT64_C(128) << 10)
#define MAX_STACK_BYTES (UINT64_C(1) << 20)
#define UNKNOWN_FRAME_BYTES 4096
#define LOWEST_PAGE_SIZE 4096

void thread_state_set_registers(struct thread_state *state, size_t index, const struct regs *regs,
				uint64_t trusted)
{
	if (index >= MAX_FRAMES_WITH_VALUES)
		return;
	while (arrlenu(state->frames) <= index)
		arrput(state->frames, (struct frame_state){ 0 });
	state->frames[index].regs = *regs;
	state->frames[index].regs.known &= trusted;
}

static void keep_range(struct memory_copy *copy, const struct capture *capture, uint64_t start,
		       uint64_t end)
{
	struct stack_reader reader = { .capture = capture };
	while (start < end && arrlenu(copy->bytes) < MAX_STACK_BYTES &&
	       stack_reader_seek(&reader, start, 1)) {
		uint64_t skipped = start - reader.recent.start;
		uint64_t size = MIN(reader.recent.bytes.size - skipped, end - start);
		memory_copy_add(copy, start,
				(struct bytes){ reader.recent.bytes.data + skipped, size });
		start += size;
	}
}

static void keep_frame(struct memory_copy *copy, const struct capture *capture,
		       const struct frame_state *frame)
{
	const struct arch *arch = capture->arch;
	if (!regs_known(&frame->regs, arch->sp))
		return;
	uint64_t sp = frame->regs.value[arch->sp];
	uint64_t end = frame->cfa >= sp ? frame->cfa : sp + UNKNOWN_FRAME_BYTES;
	// Only a frame that has called nothing has more registers than a callee preserves.
	if (sp == capture->regs.value[arch->sp] ||
	    frame->regs.known & ~(arch->preserved | REG_BIT(arch->sp)))
		keep_range(copy, capture, sp - MIN(sp, arch->red_zone), sp);
	// Scalars lie at either end of a frame that holds a large array.
	uint64_t half = MIN(end - sp, MAX_FRAME_BYTES) / 2;
	keep_range(copy, capture, sp, end - sp > MAX_FRAME_BYTES ? sp + half : end);
	if (end - sp > MAX_FRAME_BYTES)
		keep_range(copy, capture, end - half, end);
}

void thread_state_keep_memory(struct thread_state *state, const struct space *space,
			      const struct capture *capture)
{
	if (capture->from_core) {
		state->core = space;
		return;
	}
	vec_each(frame, state->frames)
		keep_frame(&state->memory, capture, frame);
	struct memory_copy now = { 0 };
	if (capture->held_tid)
		memory_copy_add_pointees(
			&now, space, capture,
			(struct bytes){ state->memory.bytes, arrlenu(state->memory.bytes) });
	memory_copy_add_all(&state->memory, capture->pointees ?: &now);
	memory_copy_release(&now);
}

// What no process can have changed.
static struct bytes find_constant(const struct thread_state *state, uint64_t address)
{
	vec_each(frame, state->frames) {
		const struct image *image = frame->module ? frame->module->image : NULL;
		if (!image)
			continue;
		struct link_addr at =
			module_link_addr(frame->module, (struct live_addr){ address });
		const struct segment *segment = image_segment_at(image, at);
		if (segment && !segment->writable && image_intact(image))
			return image_bytes_at(image, at);
	}
	return (struct bytes){ 0 };
}

size_t thread_state_read(const struct thread_state *state, uint64_t address, uint8_t *buffer,
			 size_t size)
{
	size_t done = 0;
	while (done < size) {
		uint64_t at = address + done;
		// A core has whole pages, and none is smaller than this.
		size_t part = MIN(size - done, LOWEST_PAGE_SIZE - at % LOWEST_PAGE_SIZE);
		if (!state->core ||
		    !space_read(state->core, (struct live_addr){ at }, buffer + done, part)) {
			struct bytes found = memory_copy_find(&state->memory, at);
			found = found.size ? found : find_constant(state, at);
			if (!found.size)
				break;
			part = MIN(part, found.size);
			memcpy(buffer + done, found.data, part);
		}
		done += part;
	}
	return done;
}

static void add_register(struct variable **list, struct strings *pool, const char *name,
			 uint64_t value)
{
	arrput(*list, ((struct variable){ .name = name,
					  .value = strings_format(pool, "0x%" PRIx64, value) }));
}

const struct variable *registers_list(const struct arch *arch, const struct regs *regs,
				      struct variable_store *store)
{
	struct variable *list = NULL;
	const char *name = arch->register_names;
	for (unsigned reg = 0; *name; reg++) {
		size_t length = strcspn(name, " ");
		if (regs_known(regs, reg))
			add_register(&list, &store->pool,
				     strings_add_bytes(&store->pool, name, length),
				     regs->value[reg]);
		name += length + (name[length] == ' ');
	}
	add_register(&list, &store->pool, "pc", regs->pc);
	return variable_store_keep(store, list);
}

void thread_state_destroy(struct thread_state *state)
{
	if (!state)
		return;
	arrfree(state->frames);
	memory_copy_release(&state->memory);
	variable_store_release(&state->store);
	free(state);
}

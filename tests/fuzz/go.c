// The memory is that of a real Go program, which lies beside the fuzzer. The input says which of
// its words are spoilt: for good, or for one reading, as in a race.
#include "resolve/runtime/go/go.h"

#include <fcntl.h>
#include <libgen.h>
#include <spawn.h>
#include <stdio.h>

#include "resolve/base/clock.h"
#include "resolve/base/scoped.h"
#include "resolve/runtime/registry.h"
#include "tests/fuzz/fuzz.h"

#define MAX_PATCHES 16
#define MAX_FRAMES 64

enum patch_kind {
	PATCH_SET,
	PATCH_ADD,
	PATCH_FLIP,
	PATCH_FAIL,
	PATCH_KINDS
};

struct patch {
	uint64_t read, offset; // They pick the address: at that offset in the read of that number.
	uint64_t address, value;
	enum patch_kind kind;
	bool lasts;
};

static struct {
	int memory_fd;
	struct image *image;
	struct patch patches[MAX_PATCHES];
	size_t patch_count;
	uint64_t reads;
} target;

static void await_lines(FILE *output, int count)
{
	for (int c; count && (c = fgetc(output)) != EOF;)
		count -= c == '\n';
	assert(!count);
}

// It ends with us, since its input does.
static void start_target(void)
{
	SCOPED(free_pointer) char *own = realpath("/proc/self/exe", NULL);
	SCOPED(free_pointer) char *path = xasprintf("%s/goroutines", dirname(own));
	int input[2], output[2];
	int failure = pipe2(input, O_CLOEXEC) ?: pipe2(output, O_CLOEXEC);
	assert(!failure);
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
	pid_t pid;
	failure = posix_spawn(&pid, path, &actions, NULL, (char *[]){ path, NULL }, environ);
	assert(!failure);
	posix_spawn_file_actions_destroy(&actions);
	dprintf(input[1], "collect\ncollect\n");
	await_lines(fdopen(output[0], "r"), 3);
	SCOPED(free_pointer) char *memory = xasprintf("/proc/%d/mem", pid);
	target.memory_fd = open(memory, O_RDONLY | O_CLOEXEC);
	error_destroy(image_open(open(path, O_RDONLY | O_CLOEXEC), path, OWN_VIEW, &target.image));
	assert(target.memory_fd >= 0 && target.image);
}

static size_t read_spoilt(void *context, struct live_addr address, void *buffer, size_t size)
{
	(void)context;
	ssize_t length = pread(target.memory_fd, buffer, size, (off_t)address.v);
	for (size_t i = 0; i < target.patch_count && length >= 8; i++) {
		struct patch *patch = &target.patches[i];
		if (patch->read == target.reads)
			patch->address = address.v + patch->offset % ((size_t)length / 8) * 8;
		else if (!patch->lasts)
			continue;
		if (!patch->address || patch->address - address.v > (size_t)length - 8)
			continue;
		uint8_t *word = (uint8_t *)buffer + (patch->address - address.v);
		uint64_t old = load_uint(word, 8, false);
		store_uint(word, 8, false,
			   patch->kind == PATCH_SET ? patch->value
			   : patch->kind == PATCH_ADD
				   ? old + (uint64_t)sign_extend(patch->value, 16)
				   : old ^ UINT64_C(1) << patch->value % 64);
		length = patch->kind == PATCH_FAIL ? 0 : length;
	}
	target.reads++;
	return (size_t)MAX(length, 0);
}

static bool bind_program(void *context, const struct mapping *mapping, struct module *ret)
{
	(void)context;
	(void)mapping;
	*ret = (struct module){ .image = target.image, .path = target.image->path };
	return true;
}

static void take_patches(struct cursor *input)
{
	target.reads = 0;
	for (target.patch_count = 0; target.patch_count < MAX_PATCHES; target.patch_count++) {
		struct patch *patch = &target.patches[target.patch_count];
		uint64_t choices = cursor_uint(input, 1);
		*patch = (struct patch){ .kind = choices / 2 % PATCH_KINDS, .lasts = choices % 2 };
		patch->read = cursor_uint(input, 2) % 512;
		patch->offset = cursor_uint(input, 2);
		patch->value = cursor_uint(input, 8);
		if (input->failed)
			break;
	}
}

static struct runtime *open_runtime(struct catalog *catalog, struct space *space)
{
	struct live_addr entry = { target.image->entry.v };
	const struct segment *code = image_segment_at(target.image, target.image->entry);
	space_map(space, &(struct mapping){ { code->start.v },
					    { code->start.v + code->memory_size },
					    code->offset,
					    .inode = 1,
					    .path = target.image->path,
					    .executable = true });
	const struct location *at = space_locate(space, entry);
	SCOPED(trace_release) struct trace trace = { 0 };
	arrput(trace.frames, ((struct frame){ entry, at->site, .module = at->module }));
	return runtime_detect(catalog, space, &trace, MAX_FRAMES);
}

FUZZ(input)
{
	if (!target.image)
		start_target();
	take_patches(input);
	struct catalog *catalog = catalog_create();
	struct space *space =
		space_create(catalog, (struct space_source){ bind_program, .read = read_spoilt });
	struct runtime *runtime = open_runtime(catalog, space);
	assert(runtime && runtime->type == &runtime_go);

	struct task_request request = { .deadline = clock_now() + SECOND, .limit = 30 };
	struct task_list list = runtime_list_tasks(runtime, &request);
	runtime_settle_tasks(runtime, &request, NULL, &list);
	assert(target.patch_count || list.out_of_time ||
	       (arrlen(list.tasks) > 20 && !list.problem));
	vec_each(task, list.tasks) {
		assert(task->state && arrlen(task->trace->frames) <= MAX_FRAMES);
		assert(0 <= task->waited && task->waited <= task->waited_by_runtime);
		vec_each(frame, task->trace->frames)
			assert(frame->site->image == target.image);
	}
	task_groups_free(task_groups_list(list.tasks));
	task_list_release(&list);
	space_destroy(space);
	catalog_destroy(catalog);
}

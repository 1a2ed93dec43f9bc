// Recognises a Go program and its release, and checks that its runtime is as we expect.
#include "resolve/runtime/go/go.h"

#include <stdio.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/runtime/go/listing.h"
#include "resolve/runtime/go/variables.h"

#define OLDEST 18
#define NEWEST 27
#define REMEDY "the program's own /debug/pprof/goroutine has them, if it serves that"

static struct runtime *go_open(const struct runtime *base)
{
	const struct image *image = base->memory.module->image;
	struct go_release release;
	Elf *elf = image_begin_elf(image);
	bool is_go = gotab_release_name(image, elf, &release);
	elf_end(elf);
	if (!is_go)
		return NULL;
	struct go_program *program = XCNEW(struct go_program);
	program->runtime = *base;
	if (string_starts_with(release.name, "go1.")) {
		const char *version = release.name + strlen("go");
		program->minor = strtoul(version + strlen("1."), NULL, 10);
		snprintf(program->runtime.version, sizeof(program->runtime.version), "%.*s",
			 (int)strcspn(version, " -"), version);
	}
	return &program->runtime;
}

static void go_close(struct runtime *runtime)
{
	free(go_program_of(runtime)->problem);
	free(runtime);
}

static bool read_layout(struct go_program *program)
{
	struct memory *memory = &program->runtime.memory;
	const struct module *module = memory->module;
	if (!go_open_table(module->image, &program->table) || !program->table.module_data.v)
		return false;
	uint64_t start = go_find_types(program);
	struct bytes types = image_bytes_at(module->image,
					    module_link_addr(module, (struct live_addr){ start }));
	return go_layout_read(memory, go_layout_find_type(memory->arch, types, start),
			      &program->layout);
}

static bool is_known_release(const struct go_program *program)
{
	return program->minor >= OLDEST && program->minor <= NEWEST;
}

// Why its goroutines cannot be read, or NULL.
static char *examine(struct go_program *program)
{
	const char *version = program->runtime.version;
	if (!is_known_release(program))
		return xasprintf("the goroutines of %s%s are not shown: livestack reads Go 1.%d to "
				 "1.%d; " REMEDY,
				 version[0] ? "Go " : "this release of Go", version, OLDEST,
				 NEWEST);
	if (!read_layout(program) || !(program->wait_reasons = go_find_wait_reasons(program)))
		return xasprintf("the goroutines of Go %s are not shown: its runtime's tables "
				 "cannot be read, or are not those of its release; " REMEDY,
				 version);
	// Tracebacks leave this one out by giving it the ID of wrappers.
	struct go_function function;
	if (gotab_find_name(&program->table, "runtime.deferreturn", &function))
		program->wrapper_id = function.id;
	return NULL;
}

static bool has_memory(struct go_program *program)
{
	struct memory *memory = &program->runtime.memory;
	uint8_t byte;
	return space_read(memory->space,
			  (struct live_addr){ program->table.module_data.v + memory->module->bias },
			  &byte, 1);
}

static void go_list_tasks(struct runtime *runtime, const struct task_request *request,
			  struct task_list *ret)
{
	struct go_program *program = go_program_of(runtime);
	// The tables are read from memory, which a program that is starting has yet to relocate.
	bool has_failed = program->problem;
	if (!program->wait_reasons) {
		free(program->problem);
		program->problem = examine(program);
	}
	if (!program->problem && (program->allgs = program->allgs ?: go_find_allgs(program))) {
		go_list_goroutines(program, request, ret);
	} else if (program->table.module_data.v && !has_memory(program)) {
		// It may just have ended, which says nothing against its release.
		ret->problem = "goroutines are not shown: the program's memory cannot be read";
	} else if (program->problem) {
		ret->problem =
			strings_add(catalog_epoch_strings(runtime->catalog), program->problem);
		ret->is_unreadable = has_failed || !is_known_release(program);
	} else {
		ret->problem = "goroutines are not shown: the runtime has not made its list of "
			       "them yet, or that is damaged";
	}
}

static void go_settle_tasks(struct runtime *runtime, const struct task_request *request,
			    const struct thread_trace *threads, struct task_list *list)
{
	if (go_program_of(runtime)->allgs)
		go_settle_goroutines(go_program_of(runtime), request, threads, list);
}

// These are the packages that a goroutine waits in.
static bool go_is_library_function(const char *function, const char *file)
{
	const char *extension = strrchr(file, '.');
	if (!extension || !string_has_word(".go .s", extension))
		return false;
	SCOPED(free_pointer) char *package = xstrndup(function, strcspn(function, "./"));
	return string_has_word(
		"bufio bytes compress context crypto database encoding fmt internal io "
		"iter log net os reflect runtime sync syscall time",
		package);
}

const struct runtime_type runtime_go = {
	.name = "go",
	.title = "Go",
	.language = "go",
	.is_library_function = go_is_library_function,
	.gives_way = true,
	.open = go_open,
	.close = go_close,
	.list_tasks = go_list_tasks,
	.settle_tasks = go_settle_tasks,
};

// Recognises Node.js and its release.
#include "resolve/runtime/v8/v8.h"

#include "resolve/image/exports.h"
#include "resolve/runtime/v8/builtins.h"
#include "resolve/runtime/v8/frames.h"

#define REMEDY "run node with --perf-basic-prof to name its compiled functions"

// It is the first std::string of what process.versions shows, and is set while the process starts.
static void read_version(struct runtime *runtime)
{
	struct memory *memory = &runtime->memory;
	uint64_t metadata =
		exports_find(memory->module->image, "_ZN4node11per_process8metadataE").start.v;
	char text[sizeof(runtime->version)] = "";
	if (metadata)
		memory_string(memory, memory_word(memory, metadata + memory->module->bias), text,
			      sizeof(text));
	memcpy(runtime->version, text, strspn(text, "0123456789."));
}

static char *set_up(struct v8 *v8)
{
	struct runtime *runtime = &v8->runtime;
	const struct image *image = runtime->memory.module->image;
	unsigned version = v8_layout_version(image);
	const char *problem = NULL;
	if (image->arch != &arch_x86_64 || !v8_layout_is_known(version))
		problem = "livestack reads those of node 18, 20, 22, 24 and 26 on x86_64";
	else if (!v8_layout_find(image, version, &v8->layout) || !v8_builtins_find(v8))
		problem = "this build does not have the layout of its release";
	return problem ? xasprintf("the JavaScript frames of V8 %u.%u are not shown: %s; " REMEDY,
				   version / 100, version % 100, problem)
		       : NULL;
}

// A second mapping of the builtins is a module too, but nothing else lies at its bias.
static bool is_only_builtins(const struct memory *memory)
{
	const struct module *module = memory->module;
	uint64_t function = exports_find(module->image, "_ZN2v82V810GetVersionEv").start.v;
	return function &&
	       space_locate(memory->space, (struct live_addr){ function + module->bias })->module !=
		       module;
}

static struct runtime *v8_open(const struct runtime *base)
{
	if (!exports_find(base->memory.module->image, "v8dbg_SmiTag").start.v ||
	    is_only_builtins(&base->memory))
		return NULL;
	struct v8 *v8 = XCNEW(struct v8);
	v8->runtime = *base;
	memory_begin(&v8->runtime.memory);
	read_version(&v8->runtime);
	v8->runtime.note = set_up(v8);
	return &v8->runtime;
}

static enum runtime_step_result step_with_version(struct runtime *runtime,
						  struct runtime_step *step)
{
	struct v8 *v8 = v8_of(runtime);
	enum runtime_step_result result = v8_step(runtime, step);
	step->relies_on_hold = v8->relies_on_hold;
	if (!v8->has_run && arrlen(step->names)) {
		v8->has_run = true;
		read_version(runtime);
	}
	return result;
}

static void v8_close(struct runtime *runtime)
{
	v8_forget(v8_of(runtime));
	free(runtime);
}

const struct runtime_type runtime_v8 = {
	.name = "node",
	.title = "Node.js",
	.language = "javascript",
	.library_files = "?(node:*|*/node_modules/*)", // Built-in functions have no file.
	.launcher = "node",
	.library = "libnode",
	.advice = { "?(lib)node?(js)?(.so*)",
		    "leave out --frames native and --unwinder, or run node with --perf-basic-prof",
		    "for WebAssembly, run node with --perf-basic-prof" },
	.open = v8_open,
	.close = v8_close,
	.step = step_with_version,
};

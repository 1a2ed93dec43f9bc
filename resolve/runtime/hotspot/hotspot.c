#include "resolve/runtime/hotspot/hotspot.h"

#include "resolve/image/exports.h"
#include "resolve/runtime/hotspot/frames.h"
#include "resolve/runtime/hotspot/interpreter.h"
#include "resolve/runtime/hotspot/methods.h"
#include "resolve/runtime/hotspot/monitors.h"
#include "resolve/runtime/hotspot/threads.h"

// The library may still be running its constructors, so its tables wait for jvm_prepare().
static struct runtime *hotspot_open(const struct runtime *base)
{
	if (!exports_find(base->memory.module->image, "gHotSpotVMStructs").start.v)
		return NULL;
	struct jvm *jvm = XCNEW(struct jvm);
	jvm->runtime = *base;
	return &jvm->runtime;
}

static void hotspot_close(struct runtime *runtime)
{
	struct jvm *jvm = jvm_of(runtime);
	blobs_forget(jvm);
	methods_forget(jvm);
	interpreter_forget(jvm);
	arrfree(jvm->heaps);
	arrfree(jvm->threads);
	free(jvm);
}

const struct runtime_type runtime_hotspot = {
	.name = "jvm",
	.title = "Java",
	.language = "java",
	.open = hotspot_open,
	.close = hotspot_close,
	.step = hotspot_step,
	.mark_plumbing = hotspot_mark_plumbing,
	.list_threads = hotspot_list_threads,
	.describe_wait = hotspot_describe_wait,
};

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

// A JVM that has no threads yet may not have settled its tables or its flags either.
static void hotspot_attach(struct runtime *runtime)
{
	struct jvm *jvm = jvm_of(runtime);
	struct memory *memory = &runtime->memory;
	if (!hotspot_layout_read(memory, hotspot_tables_find(memory), &jvm->layout))
		java_threads_read(jvm);
	if (arrlen(jvm->threads) && jvm_prepare(jvm))
		jvm_read_turnovers(jvm);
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
	.library_files = "@(java|javax|jdk|sun)/*.java",
	.advice = { "@(java|libjvm.so)",
		    "on JDK 17, 21 or 25, leave out --frames native and --unwinder; "
		    "else run jcmd PID Compiler.perfmap",
		    NULL },
	.open = hotspot_open,
	.close = hotspot_close,
	.attach = hotspot_attach,
	.launcher = "libjli.so",
	.library = "libjvm.so",
	.step = hotspot_step,
	.mark_plumbing = hotspot_mark_plumbing,
	.list_threads = hotspot_list_threads,
	.describe_wait = hotspot_describe_wait,
};

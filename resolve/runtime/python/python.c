// Recognises CPython and its release.
#include "resolve/runtime/python/python.h"

#include <stdio.h>

#include "resolve/image/exports.h"
#include "resolve/runtime/python/asyncio.h"
#include "resolve/runtime/python/code.h"
#include "resolve/runtime/python/functions.h"
#include "resolve/runtime/python/stack.h"
#include "resolve/runtime/python/threads.h"

#define COOKIE "xdebugpy"
#define READABLE "livestack reads 64-bit CPython 3.8 to 3.15"

static bool exports(const struct image *image, const char *name)
{
	return exports_find(image, name).start.v;
}

// As PY_VERSION_HEX, which the target states from 3.11 on; else 0.
static uint64_t read_stated_version(struct python *python)
{
	struct memory *memory = &python->runtime.memory;
	char cookie[sizeof(COOKIE)] = "";
	if (python->address && memory_read(memory, python->address, cookie, strlen(COOKIE)) &&
	    strcmp(cookie, COOKIE) == 0)
		return python_word(python, python->address + strlen(COOKIE));
	uint64_t constant = exports_find(memory->module->image, "Py_Version").start.v;
	return constant ? memory_word(memory, constant + memory->module->bias) : 0;
}

// Whether the constants of @image have a string such as "3.10.12", which then becomes the version.
static bool find_version_text(struct runtime *runtime, unsigned major, unsigned minor)
{
	const struct image *image = runtime->memory.module->image;
	char start[16] = "";
	size_t length = 1 + (size_t)snprintf(start + 1, sizeof(start) - 1, "%u.%u.", major, minor);
	vec_each(segment, image->segments) {
		struct bytes bytes = image_bytes_at(image, segment->start);
		if (segment->writable || !bytes.data)
			continue;
		const uint8_t *found = memmem(bytes.data, bytes.size, start, length);
		struct cursor cursor = cursor_at(
			bytes, found ? (uint64_t)(found + 1 - bytes.data) : UINT64_MAX, false);
		const char *text = cursor_string(&cursor);
		if (text && strlen(text) < sizeof(runtime->version) &&
		    !text[strspn(text, "0123456789.abrc+")]) {
			memcpy(runtime->version, text, strlen(text) + 1);
			return true;
		}
	}
	return false;
}

// Sets the version's text, and returns the minor number of a Python 3; else 0.
static unsigned find_release(struct python *python)
{
	struct runtime *runtime = &python->runtime;
	unsigned stated = (unsigned)read_stated_version(python);
	if (stated) {
		static const char *const levels[16] = { [0xa] = "a", [0xb] = "b", [0xc] = "rc" };
		const char *level = levels[stated >> 4 & 15];
		snprintf(runtime->version, sizeof(runtime->version), "%u.%u.%u%s%.*u", stated >> 24,
			 stated >> 16 & 255, stated >> 8 & 255, level ?: "", level ? 1 : 0,
			 level ? stated & 15 : 0);
		return stated >> 24 == 3 ? stated >> 16 & 255 : 0;
	}
	// Each of these came with its release, and spares the search for the others' strings.
	const struct image *image = runtime->memory.module->image;
	unsigned newest = exports(image, "PyIter_Send")			? 10
			  : exports(image, "PyFrame_GetCode")		? 9
			  : exports(image, "PyCode_NewWithPosOnlyArgs") ? 8
			  : exports(image, "Py_GetVersion")		? 7
									: 12;
	for (unsigned minor = newest; minor >= 5; minor--) {
		if (find_version_text(runtime, 3, minor))
			return minor;
	}
	if (newest >= PYTHON_OLDEST && newest <= 10) {
		snprintf(runtime->version, sizeof(runtime->version), "3.%u", newest);
		return newest;
	}
	find_version_text(runtime, 2, 7);
	return 0;
}

static char *set_up(struct python *python)
{
	struct runtime *runtime = &python->runtime;
	unsigned minor = find_release(python);
	const char *version = runtime->version[0] ? runtime->version : "of an unknown release";
	if (minor < PYTHON_OLDEST || minor > PYTHON_NEWEST || runtime->memory.arch->word_size != 8)
		return xasprintf("the Python frames of %sPython %s are not shown: " READABLE,
				 runtime->memory.arch->word_size == 8 ? "" : "32-bit ", version);
	bool laid_out =
		python_layout_find(&runtime->memory, minor, python->address, &python->layout);
	python_list_functions(python);
	if (!laid_out || !python->address)
		return xasprintf("the Python frames of Python %s are not shown: this build does "
				 "not have the layout of its release",
				 version);
	return NULL;
}

static struct runtime *python_open(const struct runtime *base)
{
	const struct module *module = base->memory.module;
	const struct image *image = module->image;
	bool is_pypy = exports(image, "pypy_setup_home");
	// A program that has Python linked in need not export any of it.
	uint64_t section = is_pypy ? 0 : exports_find_section(image, ".PyRuntime").v;
	if (!is_pypy && !section && !exports(image, "PyEval_EvalFrameEx"))
		return NULL;
	struct python *python = XCNEW(struct python);
	python->runtime = *base;
	memory_begin(&python->runtime.memory);
	uint64_t address = exports_find(image, "_PyRuntime").start.v ?: section;
	python->address = address ? address + module->bias : 0;
	python->runtime.note =
		is_pypy ? xstrdup("the Python frames of PyPy are not shown: " READABLE)
			: set_up(python);
	return &python->runtime;
}

static void python_close(struct runtime *runtime)
{
	struct python *python = python_of(runtime);
	python_forget_codes(python);
	arrfree(python->functions);
	arrfree(python->states);
	arrfree(python->interpreters);
	free(python);
}

const struct runtime_type runtime_python = {
	.name = "python",
	.title = "Python",
	.language = "python",
	.unread_label = "[Python frames not read]",
	.library_files = "@(*/lib*/python3*/*|<frozen *)",
	.has_gil = true,
	.open = python_open,
	.close = python_close,
	.interprets = python_interprets,
	.read_stack = python_read_stack,
	.anchor = python_anchor,
	.mark_plumbing = python_mark_plumbing,
	.list_threads = python_list_threads,
	.list_tasks = python_list_tasks,
	.describe_wait = python_describe_wait,
};

#include "ui/load/frames.h"

#include <limits.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/core/loaded.h"
#include "ui/load/variables.h"
#include "ui/report/dump/dump.h"

struct listed_module {
	struct module module;
	size_t index; // Among the snapshot's absent files.
};

static const char *detail_word(unsigned index)
{
	return dump_detail_text((enum name_detail)index);
}

static const char *via_word(unsigned index)
{
	return frame_via_text((enum frame_via)index);
}

static struct build_id read_build_id(struct field field)
{
	struct build_id id = { 0 };
	const char *hex = field_text(field);
	size_t length = hex ? strlen(hex) : 0;
	if (hex && (length % 2 || length / 2 > BUILD_ID_MAX || strspn(hex, HEX_DIGITS) < length)) {
		field_reject(&field, "pairs of hex digits");
		return id;
	}
	for (size_t at = 0; at < length; at += 2)
		id.bytes[id.size++] =
			(uint8_t)strtol((char[]){ hex[at], hex[at + 1], '\0' }, NULL, 16);
	return id;
}

// Interned. A core may not know it.
static const char *read_path(const struct field *owner, const char *key)
{
	const char *path = field_text(field_member(owner, key));
	return path ? path : strings_add(owner->reading->pool, "");
}

// Each frame searches the list, so its length is bounded.
static struct module *add_module(const struct field *source, struct snapshot *snapshot,
				 struct module module, struct absent_file listing)
{
	if (arrlen(snapshot->absent) >= MAX_LOADED_FILES)
		field_reject(source, "one of fewer modules");
	struct listed_module *listed = XNEW(struct listed_module);
	*listed = (struct listed_module){ module, arrlenu(snapshot->absent) };
	listing.module = &listed->module;
	arrput(snapshot->absent, listing);
	return &listed->module;
}

void modules_read(struct field modules, struct snapshot *snapshot)
{
	field_each(saved, &modules) {
		struct module module = { .path = read_path(&saved, "path"),
					 .bias = field_address(field_member(&saved, "bias")),
					 .note = field_text(field_member(&saved, "note")) };
		struct absent_file listing = {
			.build_id = read_build_id(field_member(&saved, "build_id")),
			.detail = field_choice(field_member(&saved, "names"), detail_word,
					       DETAIL_DWARF + 1),
			.link_base = field_address(field_member(&saved, "link_base")),
		};
		add_module(&saved, snapshot, module, listing);
	}
}

void modules_release(struct snapshot *snapshot)
{
	vec_each(listing, snapshot->absent)
		free((void *)listing->module);
}

struct absent_file *modules_listing(const struct snapshot *snapshot, const struct module *module)
{
	return &snapshot->absent[((const struct listed_module *)module)->index];
}

// NULL for code that has no file.
static struct module *read_module(const struct field *frame, uint64_t pc, struct snapshot *snapshot)
{
	const char *path = read_path(frame, "module");
	if (!path[0] && !field_member(frame, "address").value)
		return NULL;
	uint64_t bias = pc - field_address(field_required(frame, "address"));
	vec_each(listing, snapshot->absent) {
		if (listing->module->path == path && listing->module->bias == bias)
			return (struct module *)listing->module;
	}
	return add_module(frame, snapshot, (struct module){ .path = path, .bias = bias },
			  (struct absent_file){ 0 });
}

static struct source_frame read_source(const struct field *frame)
{
	const char *function = field_text(field_member(frame, "function"));
	return (struct source_frame){
		.function = function ? function : "??",
		.file = field_text(field_member(frame, "file")),
		.line = (unsigned)field_number(field_member(frame, "line"), UINT_MAX),
	};
}

static uint64_t read_size(const struct field *frame, const char *key)
{
	return (uint64_t)field_number(field_member(frame, key), INT64_MAX);
}

static const char *read_language(const struct field *frame)
{
	struct field field = field_required(frame, "language");
	const char *language = field_text(field) ?: "";
	if (!language[0] || language[strspn(language, "abcdefghijklmnopqrstuvwxyz")])
		field_reject(&field, "a word in lower case");
	return language;
}

// @levels holds the functions that are inlined at @saved, and then its own.
static struct frame read_frame(const struct field *saved, struct snapshot *snapshot,
			       const struct source_frame *levels, size_t count)
{
	struct frame frame = { .via = field_choice(field_member(saved, "via"), via_word,
						   VIA_TAIL_CALL + 1),
			       .exact = field_flag(field_member(saved, "exact")),
			       .is_plumbing = field_flag(field_member(saved, "plumbing")),
			       .site = XCNEW(struct site) };
	const char *region = field_text(field_member(saved, "region"));
	const char *symbol = field_text(field_member(saved, "function"));
	if (field_flag(field_member(saved, "kernel"))) {
		frame.site->kind = SITE_KERNEL;
		frame.via = VIA_KERNEL;
		frame.pc.v = read_size(saved, "offset");
		region = field_text(field_member(saved, "module"));
		region = region ? region : "[kernel]";
	} else if (frame.via == VIA_RUNTIME) {
		frame.site->kind = SITE_RUNTIME;
		region = read_language(saved);
	} else if (frame.via == VIA_UNKNOWN) {
		frame.site->kind = SITE_LABEL;
	} else {
		frame.pc.v = field_address(field_required(saved, "pc"));
		frame.module = read_module(saved, frame.pc.v, snapshot);
		frame.site->kind = frame.module ? SITE_NATIVE : SITE_GENERATED;
	}
	uint64_t address = frame.pc.v - (frame.module ? frame.module->bias : 0);
	uint64_t start = address - read_size(saved, "offset");
	frame.site->module = region ? region : symbol ? "[jit]" : ANONYMOUS_CODE;
	frame.site->address.v = address - !frame.exact;
	frame.site->naming = naming_new(
		symbol, (struct link_range){ { start }, { start + read_size(saved, "size") } },
		levels, count);
	return frame;
}

static void site_destroy(struct site *site)
{
	free((void *)atomic_load(&site->naming));
	free(site->tail_calls);
	free(site);
}

static void read_frames(struct field frames, struct snapshot *snapshot, struct trace *trace,
			bool nested);

// @saved is the first entry of the last frame of @trace.
static void read_tail_calls(struct field saved, struct snapshot *snapshot, struct trace *trace)
{
	struct field field = field_member(&saved, "tail_calls");
	if (!field_count(&field))
		return;
	struct trace read = { 0 };
	read_frames(field, snapshot, &read, true);
	struct frame *caller = &arrlast(trace->frames);
	const struct module *callee = caller > trace->frames ? caller[-1].module : NULL;
	struct tail_calls *calls = XCNEW(struct tail_calls);
	caller->tail_calls = caller->site->tail_calls = calls;
	vec_each(frame, read.frames) {
		if (calls->count < MAX_TAIL_CALLS && frame->module &&
		    (frame->module == callee || frame->module == caller->module)) {
			calls->calls[calls->count++] =
				(struct tail_call){ frame->site, frame->module == callee,
						    frame->exact };
		} else {
			field_reject(
				&field,
				"at most 8 functions, in the modules of the frames around them");
			site_destroy(frame->site);
		}
	}
	trace_release(&read);
}

static void read_frames(struct field frames, struct snapshot *snapshot, struct trace *trace,
			bool nested)
{
	struct source_frame levels[MAX_INLINE_DEPTH];
	size_t count = 0;
	struct variable *variables = NULL;
	field_each(saved, &frames) {
		variables_read(&saved, &variables);
		levels[count++] = read_source(&saved);
		struct field inlined = field_member(&saved, "inlined");
		if (!field_flag(inlined)) {
			arrput(trace->frames, read_frame(&saved, snapshot, levels, count));
			arrlast(trace->frames).variables =
				variable_store_keep(&trace->store, TAKE(variables));
			if (!nested)
				read_tail_calls(field_element(&frames, saved.index + 1 - count),
						snapshot, trace);
			count = 0;
		} else if (count == MAX_INLINE_DEPTH || saved.index + 1 == field_count(&frames)) {
			field_reject(&inlined, "false, since some frame must hold those before it");
		}
	}
	arrfree(variables);
}

void frames_read(struct field frames, struct snapshot *snapshot, struct trace *trace)
{
	read_frames(frames, snapshot, trace, false);
}

void frames_read_one(struct field frame, struct snapshot *snapshot, struct trace *trace)
{
	struct source_frame source = read_source(&frame);
	arrput(trace->frames, read_frame(&frame, snapshot, &source, 1));
}

void frames_release(struct trace *trace)
{
	vec_each(frame, trace->frames) {
		for (size_t i = 0; frame->tail_calls && i < frame->tail_calls->count; i++)
			site_destroy(frame->tail_calls->calls[i].site);
		site_destroy(frame->site);
	}
}

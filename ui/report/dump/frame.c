#include "ui/report/dump/frame.h"

#include <inttypes.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/report/dump/variables.h"
#include "ui/report/json.h"
#include "ui/report/text.h"

#define MAX_NAME_COLUMN 56 // One long name should not push all the others apart.
#define MAX_SOURCE_COLUMN 28
#define VARIABLE_INDENT 4
#define INLINED "(inlined)"

// A frame's names, which the namer may be replacing meanwhile.
struct named_frame {
	const struct frame *frame;
	const struct naming *naming; // NULL if the namer has not got to it.
	uint64_t address; // The pc less the bias.
	size_t inlined;
};

static struct named_frame look_up(const struct frame *frame)
{
	const struct naming *naming = frame->via == VIA_UNKNOWN ? NULL : frame->site->naming;
	return (struct named_frame){ frame, naming,
				     frame->pc.v - (frame->module ? frame->module->bias : 0),
				     naming ? naming->count - 1 : 0 };
}

static struct source_frame level_of(const struct named_frame *named, size_t level)
{
	struct source_frame source =
		named->naming ? named->naming->frames[level] : (struct source_frame){ 0 };
	if (level == named->inlined)
		source.function = named->naming ? named->naming->symbol : NULL;
	return source;
}

static char *name_text(const struct named_frame *named, size_t level)
{
	const char *name = level_of(named, level).function;
	if (!name || level < named->inlined || named->frame->via == VIA_RUNTIME)
		return xstrdup(name ? name : "??");
	struct link_range range = named->naming->range;
	return xasprintf("%s+0x%" PRIx64 "/0x%" PRIx64, name, named->address - range.start.v,
			 range.end.v - range.start.v);
}

static char *source_text(const struct named_frame *named, size_t level)
{
	struct source_frame source = level_of(named, level);
	if (!source.file)
		return xstrdup("");
	const char *name = source_file_name(source.file);
	return source.line ? xasprintf("%s:%u", name, source.line) : xstrdup(name);
}

struct pc_text {
	char text[20];
};

static struct pc_text pc_text(const struct frame *frame)
{
	struct pc_text pc = { "(kernel)" };
	if (frame->via == VIA_RUNTIME)
		snprintf(pc.text, sizeof(pc.text), "(%.17s)", frame->site->module);
	else if (frame->via == VIA_TAIL_CALL)
		pc = (struct pc_text){ "(tail call)" };
	else if (frame->site->kind != SITE_KERNEL)
		snprintf(pc.text, sizeof(pc.text), "0x%" PRIx64, frame->pc.v);
	return pc;
}

static void widen(int *column, int width, int limit)
{
	if (width <= limit)
		*column = MAX(*column, width);
}

void frame_columns_fit(struct frame_columns *columns, const struct frame *frame)
{
	struct named_frame named = look_up(frame);
	columns->pc = MAX(columns->pc, (int)strlen(pc_text(frame).text));
	for (size_t level = 0; level <= named.inlined; level++) {
		SCOPED(free_pointer) char *name = name_text(&named, level);
		SCOPED(free_pointer) char *source = source_text(&named, level);
		widen(&columns->name, text_length(name), MAX_NAME_COLUMN);
		widen(&columns->source, text_length(source), MAX_SOURCE_COLUMN);
	}
	if (named.inlined)
		columns->pc = MAX(columns->pc, (int)strlen(INLINED));
}

static void write_module(FILE *stream, const struct named_frame *named)
{
	const struct frame *frame = named->frame;
	if (frame->via == VIA_UNKNOWN) {
		fputs("(the link register was not captured)", stream);
		return;
	}
	if (!frame->module) {
		text_print(stream, frame->site->module);
	} else {
		const char *name = lbasename(frame->module->path);
		SCOPED(free_pointer)
		char *text = xasprintf("[%s+0x%" PRIx64 "]", name, named->address);
		text_print(stream, text);
	}
	if (frame->via > VIA_CFI && frame->via != VIA_KERNEL && frame->via != VIA_TAIL_CALL)
		fprintf(stream, " (via %s)", frame_via_text(frame->via));
}

static bool is_standard(const struct frame *frame, size_t level)
{
	const struct naming *naming = frame->module ? frame->site->naming : NULL;
	return naming && level < naming->count &&
	       source_is_standard(&naming->frames[level], lbasename(frame->module->path),
				  level + 1 < naming->count);
}

void frames_fold_library(struct frame *frames)
{
	vec_each(frame, frames) {
		frame->folds_library = !frame->variables;
		bool inside =
			!frame->variables && frame < &arrlast(frames) && is_standard(frame + 1, 0);
		const struct naming *naming = frame->site->naming;
		for (size_t level = 0; inside && (!level || level < naming->count); level++)
			inside = is_standard(frame, level);
		frame->is_plumbing |= inside;
	}
}

void frame_write_text(FILE *stream, const struct frame *frame, const struct frame_columns *columns)
{
	struct named_frame named = look_up(frame);
	for (size_t level = 0; level <= named.inlined; level++) {
		bool inlined = level < named.inlined;
		if (frame->folds_library && is_standard(frame, level) &&
		    is_standard(frame, level + 1))
			continue;
		SCOPED(free_pointer) char *name = name_text(&named, level);
		SCOPED(free_pointer) char *source = source_text(&named, level);
		fprintf(stream, "%*s%-*s ", columns->index, "", columns->pc,
			inlined ? INLINED : pc_text(frame).text);
		bool has_module = !inlined && frame->via != VIA_RUNTIME;
		text_print_padded(stream, name, has_module || source[0] ? columns->name : 0);
		if (source[0] || (has_module && columns->source))
			fputs("  ", stream);
		text_print_padded(stream, source, has_module ? columns->source : 0);
		if (has_module) {
			fputs("  ", stream);
			write_module(stream, &named);
		}
		fputc('\n', stream);
		variables_write_text(stream, frame->variables, named.inlined - level,
				     columns->index + VARIABLE_INDENT);
	}
}

void frame_write_resolved_text(FILE *stream, const struct frame *frame)
{
	struct frame_columns columns = { 0 };
	frame_columns_fit(&columns, frame);
	frame_write_text(stream, frame, &columns);
}

static json_t *level_json(const struct named_frame *named, size_t level)
{
	const struct frame *frame = named->frame;
	struct source_frame source = level_of(named, level);
	bool inlined = level < named->inlined;
	json_t *object = json_object();
	if (frame->site->kind == SITE_KERNEL) {
		json_object_set_new(object, "kernel", json_true());
		json_put_text(object, "module", frame->site->module);
	} else if (frame->via == VIA_RUNTIME) {
		json_put_text(object, "language", frame->site->module);
	} else if (frame->module) {
		json_put_address(object, "pc", frame->pc.v);
		json_put_text(object, "module", frame->module->path);
		json_put_address(object, "address", named->address);
	} else if (frame->site->kind != SITE_LABEL) {
		json_put_address(object, "pc", frame->pc.v);
		json_put_text(object, "region", frame->site->module);
	}
	json_put_text(object, "function", source.function);
	if (source.function && !inlined && frame->via != VIA_RUNTIME) {
		struct link_range range = named->naming->range;
		json_put_number(object, "offset", (int64_t)(named->address - range.start.v));
		json_put_number(object, "size", (int64_t)(range.end.v - range.start.v));
	}
	json_put_text(object, "file", source.file);
	if (source.line)
		json_put_number(object, "line", source.line);
	json_object_set_new(object, "inlined", json_boolean(inlined));
	if (frame->is_plumbing)
		json_object_set_new(object, "plumbing", json_true());
	if (frame->exact)
		json_object_set_new(object, "exact", json_true());
	json_put_text(object, "via", frame_via_text(frame->via));
	variables_put_json(object, frame->variables, named->inlined - level);
	return object;
}

void frame_write_json(FILE *stream, const struct frame *frame)
{
	struct named_frame named = look_up(frame);
	for (size_t level = 0; level <= named.inlined; level++) {
		fputs(level ? ", " : "", stream);
		json_write(stream, level_json(&named, level));
	}
}

void frame_write_place(FILE *stream, const struct frame *frame)
{
	struct named_frame named = look_up(frame);
	SCOPED(free_pointer) char *source = source_text(&named, 0);
	text_print(stream, level_of(&named, 0).function ?: "??");
	fputs(source[0] ? " " : "", stream);
	text_print(stream, source);
}

json_t *frame_place_json(const struct frame *frame)
{
	struct named_frame named = look_up(frame);
	json_t *object = level_json(&named, 0);
	json_object_del(object, "inlined");
	return object;
}

void frame_write_resolved_json(FILE *stream, const struct frame *frame)
{
	struct named_frame named = look_up(frame);
	json_t *frames = json_array();
	for (size_t level = 0; level <= named.inlined; level++) {
		json_t *entry = level_json(&named, level);
		json_object_del(entry, "pc");
		json_object_del(entry, "via");
		json_array_append_new(frames, entry);
	}
	json_t *object = json_object();
	json_put_address(object, "address", frame->pc.v);
	json_object_set_new(object, "frames", frames);
	json_write_line(stream, object);
}

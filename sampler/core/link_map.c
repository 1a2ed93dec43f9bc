#include "sampler/core/link_map.h"

#include <elf.h>
#include <limits.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/core/headers.h"

#define MAX_NAMESPACES 16
#define MAX_DYNAMIC_ENTRIES 4096

// The words of struct r_debug_extended and of struct link_map, in <link.h>.
enum {
	DEBUG_FIRST_LINK = 1,
	DEBUG_NEXT_NAMESPACE = 5
};
enum {
	LINK_BIAS,
	LINK_NAME,
	LINK_DYNAMIC,
	LINK_NEXT,
	LINK_PREVIOUS
};

struct link {
	const struct arch *arch;
	uint64_t bias;
	struct live_addr dynamic;
};

struct path {
	char text[PATH_MAX];
};

static struct live_addr follow(const struct core *core, struct live_addr record, unsigned word)
{
	return (struct live_addr){ core_read_word(core, record, word) };
}

// The dynamic linker's own name lies in the program's text, which the core may leave out.
static struct path read_path(const struct core *core, const struct module *program,
			     struct live_addr address)
{
	struct path path = { "" };
	if (core_read(core, address, path.text, sizeof(path.text) - 1) || !program)
		return path;
	struct bytes bytes = image_bytes_at(program->image, module_link_addr(program, address));
	if (bytes.size)
		memcpy(path.text, bytes.data, MIN(bytes.size, sizeof(path.text) - 1));
	return path;
}

static bool place_program(const void *context, const struct image *image, uint64_t *ret)
{
	const struct core_startup *startup = context;
	SCOPED(headers_release) struct headers headers = headers_in_image(image);
	*ret = startup->entry.v - image->entry.v;
	uint64_t file_start = image->segments[0].start.v - image->segments[0].offset + *ret;
	return !(headers.fixed && *ret) && headers.table_count == startup->program_header_count &&
	       file_start + headers.table_offset == startup->program_headers.v;
}

static bool place_library(const void *context, const struct image *image, uint64_t *ret)
{
	const struct link *link = context;
	SCOPED(headers_release) struct headers headers = headers_in_image(image);
	// In 64 bits, so that a library that was moved down gets a negative bias on any target.
	*ret = link->dynamic.v - headers.dynamic.start.v;
	return arch_wrap(link->arch, *ret) == link->bias;
}

// Those at the start of the segment that has @address. Sets @bias if there are any.
static struct headers find_headers(const struct core *core, struct live_addr address,
				   uint64_t *bias)
{
	const struct core_segment *segment = core_segment_at(core, address);
	struct headers headers =
		segment ? headers_in_core(core, segment->start) : (struct headers){ 0 };
	if (headers.segments)
		*bias = segment->start.v + headers.segments[0].offset - headers.segments[0].start.v;
	return headers;
}

// The path that the NT_FILE note has for the module, or else @own, which may be relative. Its last
// segment is the least likely to have been moved.
static const char *listed_path(const struct core *core, const struct segment *segments,
			       uint64_t bias, const char *own)
{
	for (ptrdiff_t i = arrlen(segments); i--;) {
		uint64_t address = segments[i].start.v + bias;
		const struct mapping *there = vec_floor(core->notes.files, address);
		if (there && address < there->end.v && !maps_is_shared_memory(there->path) &&
		    there->offset + (address - there->start.v) == segments[i].offset)
			return there->path;
	}
	return own;
}

static void add_segment(struct loaded_file *file, const struct core_segment *segment)
{
	arrput(file->code, ((struct live_range){ segment->start, segment->end }));
}

static struct loaded_file load_program(const struct finder *finder)
{
	const struct core *core = finder->core;
	const struct core_startup *startup = &core->notes.startup;
	const struct core_segment *first = core_segment_at(core, startup->program_headers);
	struct loaded_file file = { .module.bias = first ? first->start.v : 0 };
	SCOPED(headers_release)
	struct headers headers = find_headers(core, startup->program_headers, &file.module.bias);
	file.build_id = headers.build_id;
	struct path path = read_path(core, NULL, startup->program_path);
	struct wanted_file wanted = {
		.path = listed_path(core, headers.segments, file.module.bias,
				    path.text[0] ? path.text : core->notes.name.text),
		.is_program = true,
		.build_id = headers.build_id,
		.place = place_program,
		.context = startup,
	};
	finder_find(finder, &wanted, &file.module);
	const struct image *image = file.module.image;
	loaded_file_add_segments(&file, core->arch, image ? image->segments : headers.segments);
	if (!file.code && first && first->executable)
		add_segment(&file, first);
	return file;
}

// Without its headers, a library's code is taken to be the nearest below its dynamic section.
static void guess_code(struct loaded_file *file, const struct core *core, struct live_addr dynamic)
{
	const struct core_segment *segment = core_segment_at(core, dynamic);
	for (; segment && segment > core->segments && segment[-1].end.v == segment->start.v;
	     segment--) {
		if (segment[-1].executable && !segment[-1].writable) {
			add_segment(file, segment - 1);
			return;
		}
	}
}

static struct loaded_file load_library(const struct finder *finder, const struct link *link,
				       const char *path)
{
	const struct core *core = finder->core;
	// Most libraries are linked at 0, and so start at their bias.
	SCOPED(headers_release)
	struct headers headers = headers_in_core(core, (struct live_addr){ link->bias });
	if (headers.dynamic.start.v + link->bias != link->dynamic.v) {
		headers_release(&headers);
		headers = (struct headers){ 0 };
	}
	struct loaded_file file = { .module.bias = link->bias, .build_id = headers.build_id };
	struct wanted_file wanted = {
		.path = listed_path(core, headers.segments, link->bias, path),
		.build_id = headers.build_id,
		.place = place_library,
		.context = link,
	};
	finder_find(finder, &wanted, &file.module);
	const struct image *image = file.module.image;
	loaded_file_add_segments(&file, core->arch, image ? image->segments : headers.segments);
	if (!file.code)
		guess_code(&file, core, link->dynamic);
	return file;
}

// The dynamic linker leaves the address of its r_debug in the program's DT_DEBUG.
static struct live_addr find_debug(const struct core *core, const struct module *program)
{
	SCOPED(headers_release) struct headers headers = headers_in_image(program->image);
	struct live_addr dynamic = { headers.dynamic.start.v + program->bias };
	for (unsigned i = 0; headers.dynamic.end.v && i < MAX_DYNAMIC_ENTRIES; i++) {
		uint64_t tag = core_read_word(core, dynamic, 2 * (uint64_t)i);
		if (tag == DT_DEBUG)
			return follow(core, dynamic, 2 * i + 1);
		if (tag == DT_NULL)
			break;
	}
	return (struct live_addr){ 0 };
}

static void add_namespace(const struct finder *finder, const struct module *program,
			  struct live_addr debug, struct loaded_file **files)
{
	const struct core *core = finder->core;
	const struct core_segment *vdso = core_segment_at(core, core->notes.startup.vdso);
	struct live_addr previous = { 0 };
	// Each entry must point back at the one before it, which a list that loops cannot do.
	for (struct live_addr at = follow(core, debug, DEBUG_FIRST_LINK);
	     at.v && follow(core, at, LINK_PREVIOUS).v == previous.v &&
	     arrlen(*files) < MAX_LOADED_FILES;
	     previous = at, at = follow(core, at, LINK_NEXT)) {
		struct link link = { core->arch, core_read_word(core, at, LINK_BIAS),
				     follow(core, at, LINK_DYNAMIC) };
		struct path path = read_path(core, program, follow(core, at, LINK_NAME));
		bool is_program =
			image_segment_at(program->image, module_link_addr(program, link.dynamic));
		bool is_vdso = vdso && core_segment_at(core, link.dynamic) == vdso;
		if (path.text[0] && !is_program && !is_vdso)
			arrput(*files, load_library(finder, &link, path.text));
	}
}

static bool has_namespaces(const struct core *core, struct live_addr debug)
{
	uint8_t version[4];
	return core_read(core, debug, version, sizeof(version)) == sizeof(version) &&
	       load_uint(version, sizeof(version), core->arch->big_endian) >= 2;
}

struct loaded_file *link_map_list(const struct finder *finder)
{
	const struct core *core = finder->core;
	struct loaded_file *files = NULL;
	arrput(files, load_program(finder));
	struct module program = files[0].module;
	if (!program.image)
		return files;
	struct live_addr debug = find_debug(core, &program);
	for (int i = 0; debug.v && i < MAX_NAMESPACES; i++) {
		add_namespace(finder, &program, debug, &files);
		if (!has_namespaces(core, debug))
			break;
		debug = follow(core, debug, DEBUG_NEXT_NAMESPACE);
	}
	return files;
}

#include "sampler/core/file_note.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/core/headers.h"

#define MAX_EMBEDDED_TRIES 1024

// Mappings of one file that follow each other, from one of an ELF header.
struct run {
	const struct core *core;
	const struct mapping *first, *end;
};

// How many of them start at or below @address.
static size_t count_up_to(const struct run *run, uint64_t address)
{
	return sorted_rank(run->first, (size_t)(run->end - run->first), sizeof(*run->first),
			   address);
}

static const struct mapping *run_find(const struct run *run, uint64_t address)
{
	size_t rank = count_up_to(run, address);
	return rank && address < run->first[rank - 1].end.v ? &run->first[rank - 1] : NULL;
}

static bool is_executable(const struct core *core, uint64_t address)
{
	const struct core_segment *segment = core_segment_at(core, (struct live_addr){ address });
	return segment && segment->executable;
}

// False if the file was mapped as data: its segments are then not each in its place.
static bool place_segments(const struct run *run, const struct segment *segments, uint64_t *ret)
{
	const struct mapping *first = run->first;
	*ret = first->start.v + segments[0].offset - segments[0].start.v;
	vec_each(segment, segments) {
		uint64_t address = segment->start.v + *ret;
		const struct mapping *there = run_find(run, address);
		const struct core_segment *memory =
			core_segment_at(run->core, (struct live_addr){ address });
		if (!segment->file_size)
			continue;
		// Text that was copied to huge pages is no longer the file's.
		if (there ? there->offset + (address - there->start.v) !=
				    first->offset + segment->offset
			  : !(segment->executable && is_executable(run->core, address)))
			return false;
		if (segment->executable && memory && !memory->executable)
			return false;
	}
	return true;
}

static bool place_image(const void *run, const struct image *image, uint64_t *ret)
{
	return place_segments(run, image->segments, ret);
}

// The same file may be loaded again right after itself.
static void end_run_after(struct run *run, const struct segment *segments, uint64_t bias)
{
	const struct segment *last = &arrlast(segments);
	size_t count = count_up_to(run, last->start.v + last->memory_size + bias - 1);
	run->end = run->first + MAX(count, 1);
}

// gcore does not tell the permissions of what it leaves out.
static bool may_hold_code(const struct run *run)
{
	for (const struct mapping *mapping = run->first; mapping < run->end; mapping++) {
		const struct core_segment *segment = core_segment_at(run->core, mapping->start);
		if (!segment || segment->executable)
			return true;
	}
	return false;
}

static void add_executable_mappings(struct loaded_file *file, const struct run *run)
{
	for (const struct mapping *mapping = run->first; mapping < run->end; mapping++) {
		if (is_executable(run->core, mapping->start.v))
			arrput(file->code, ((struct live_range){ mapping->start, mapping->end }));
	}
}

static bool is_program(const struct core *core, const struct mapping *mapping)
{
	const struct mapping *head =
		vec_floor(core->notes.files, core->notes.startup.program_headers.v);
	return head && head->path == mapping->path;
}

// Shortens @run to the mappings that it has dealt with. The result has no code if they have none.
static struct loaded_file load_run(const struct finder *finder, struct run *run)
{
	const struct core *core = finder->core;
	const struct mapping *first = run->first;
	SCOPED(headers_release) struct headers headers = headers_in_core(core, first->start);
	struct loaded_file file = { .module.bias = first->start.v,
				    .listed_as = first->offset ? NULL : first->path,
				    .build_id = headers.build_id };
	if (headers.segments && !place_segments(run, headers.segments, &file.module.bias)) {
		run->end = first + 1;
		return file;
	}
	if (headers.segments)
		end_run_after(run, headers.segments, file.module.bias);
	else if (maps_is_shared_memory(first->path) || !may_hold_code(run))
		return file;
	struct wanted_file wanted = {
		.path = first->path,
		.is_program = !first->offset && is_program(core, first),
		.offset = first->offset,
		.build_id = headers.build_id,
		.place = place_image,
		.context = run,
	};
	finder_find(finder, &wanted, &file.module);
	const struct image *image = file.module.image;
	const struct segment *segments = image ? image->segments : headers.segments;
	if (segments) {
		end_run_after(run, segments, file.module.bias);
		loaded_file_add_segments(&file, core->arch, segments);
		vec_each(code, file.code)
			file.moved |= !run_find(run, code->start.v);
	} else if (!first->offset) {
		add_executable_mappings(&file, run);
	}
	return file;
}

static bool place_piece(const struct mapping *piece, const struct image *image, uint64_t *ret)
{
	vec_each(segment, image->segments) {
		if (segment->executable && piece->offset - segment->offset < segment->file_size) {
			*ret = piece->start.v - piece->offset + segment->offset - segment->start.v;
			return true;
		}
	}
	return false;
}

// Part of a file's code, mapped by itself as V8 does. The whole file is among @files.
static struct loaded_file load_piece(const struct mapping *piece, const struct loaded_file *files)
{
	struct loaded_file file = { 0 };
	vec_each(whole, files) {
		if (whole->listed_as == piece->path)
			file = (struct loaded_file){ whole->module, .build_id = whole->build_id };
	}
	if (file.module.image && place_piece(piece, file.module.image, &file.module.bias))
		arrput(file.code, ((struct live_range){ piece->start, piece->end }));
	return file;
}

static void keep_if_code(struct loaded_file **files, struct loaded_file file)
{
	if (file.code)
		arrput(*files, file);
}

// A library may start at any page of a larger file. Without one there, the result has no code.
static struct loaded_file load_embedded(const struct finder *finder, struct run *run,
					unsigned *tries)
{
	struct loaded_file file =
		++*tries > MAX_EMBEDDED_TRIES ? (struct loaded_file){ 0 } : load_run(finder, run);
	if (!file.code)
		run->end = run->first + 1;
	return file;
}

// The start of such a file may be mapped next to the library, and must not swallow it.
static struct loaded_file load_whole(const struct finder *finder, struct run *run, unsigned *tries)
{
	struct loaded_file file = load_run(finder, run);
	if (!file.code || file.module.image || file.build_id.size)
		return file;
	for (const struct mapping *at = run->first + 1; at < run->end; at++) {
		struct run rest = { run->core, at, run->end };
		struct loaded_file inner = at->offset ? load_embedded(finder, &rest, tries)
						      : (struct loaded_file){ 0 };
		if (inner.code) {
			arrfree(file.code);
			run->end = rest.end;
			return inner;
		}
	}
	return file;
}

struct loaded_file *file_note_list(const struct finder *finder)
{
	const struct core *core = finder->core;
	const struct mapping *end = core->notes.files + arrlen(core->notes.files);
	const struct mapping *same_file_end = core->notes.files;
	const struct mapping **pieces = NULL;
	struct loaded_file *files = NULL;
	unsigned embedded_tries = 0;
	struct run run = { core, core->notes.files, NULL };
	for (; run.first < end && arrlen(files) < MAX_LOADED_FILES; run.first = run.end) {
		while (same_file_end < end && same_file_end->path == run.first->path)
			same_file_end++;
		run.end = same_file_end;
		bool whole = !run.first->offset;
		struct loaded_file file = whole ? load_whole(finder, &run, &embedded_tries)
						: load_embedded(finder, &run, &embedded_tries);
		keep_if_code(&files, file);
		if (!whole && !file.code && may_hold_code(&run) &&
		    arrlen(pieces) < MAX_LOADED_FILES)
			arrput(pieces, run.first);
	}
	vec_each(piece, pieces)
		keep_if_code(&files, load_piece(*piece, files));
	arrfree(pieces);
	return files;
}

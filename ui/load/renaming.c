#include "ui/load/renaming.h"

#include <inttypes.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/image/by_id.h"
#include "resolve/unwind/tail_calls.h"
#include "ui/cli/message.h"
#include "ui/load/frames.h"

struct sought_file {
	struct build_id id;
	const char *path;
	struct found_image found; // The image is the catalog's.
	bool lacks_names; // Some frame in it still has none.
	UT_hash_handle hh;
};

static struct found_image search(struct resolver *resolver, const char *path,
				 const struct build_id *id)
{
	struct debug_search local = { .dirs = resolver->search.dirs };
	struct found_image found = image_find_by_id(&local, path, id);
	if (found.image || !resolver->search.server)
		return found;
	free(found.problem);
	message("asking debuginfod for the debug information of %s", lbasename(path));
	return image_find_by_id(&resolver->search, path, id);
}

// NULL if there is no build ID to seek it by.
static struct sought_file *seek(struct renaming *renaming, const char *path,
				const struct build_id *id)
{
	struct sought_file *file;
	HASH_FIND(hh, renaming->files, id->bytes, id->size, file);
	if (file || !id->size)
		return file;
	file = XNEW(struct sought_file);
	*file = (struct sought_file){ .id = *id, .path = path };
	HASH_ADD(hh, renaming->files, id.bytes, id->size, file);
	file->found = search(renaming->resolver, file->path, id);
	if (file->found.image)
		file->found.image = (struct image *)catalog_add_image(renaming->resolver->catalog,
								      file->found.image);
	return file;
}

const struct image *renaming_find(struct renaming *renaming, const char *path,
				  const struct build_id *id)
{
	const struct sought_file *file = seek(renaming, path, id);
	return file ? file->found.image : NULL;
}

static const struct image *image_of(struct renaming *renaming, const struct absent_file *listing)
{
	return renaming_find(renaming, listing->module->path, &listing->build_id);
}

// The frame's place in the file that was found, or NULL.
static struct site *site_now(struct renaming *renaming, const struct snapshot *snapshot,
			     const struct frame *frame)
{
	if (!frame->module)
		return NULL;
	const struct absent_file *listing = modules_listing(snapshot, frame->module);
	const struct image *image = image_of(renaming, listing);
	return image ? (frame->via == VIA_TAIL_CALL ? catalog_tail_call : catalog_site)(
			       renaming->resolver->catalog, image,
			       image_carry_over(image, listing->link_base, frame->site->address))
		     : NULL;
}

// A vector of all frames of @snapshot, and of their tail calls. They share their sites with those.
static struct frame *list_frames(const struct snapshot *snapshot)
{
	struct frame *frames = NULL;
	struct trace **traces = snapshot_list_traces(snapshot);
	vec_each(trace, traces) {
		vec_each(frame, (*trace)->frames) {
			struct frame calls[MAX_TAIL_CALLS];
			for (size_t i = tail_calls_list(*trace, frame, calls); i--;)
				arrput(frames, calls[i]);
			arrput(frames, *frame);
		}
	}
	arrfree(traces);
	return frames;
}

static struct site *variable_at(struct renaming *renaming, const struct snapshot *snapshot,
				struct live_addr address)
{
	vec_each(listing, snapshot->absent) {
		const struct image *image = image_of(renaming, listing);
		if (!image)
			continue;
		struct link_addr place = image_carry_over(
			image, listing->link_base, module_link_addr(listing->module, address));
		const struct segment *segment = image_segment_at(image, place);
		if (segment && segment->writable)
			return catalog_variable(renaming->resolver->catalog, image, place);
	}
	return NULL;
}

// A lock that had no symbol was saved as "mutex 0x55d0c8a04060".
static void request_variable(struct renaming *renaming, const struct snapshot *snapshot,
			     struct wait *wait)
{
	SCOPED(free_pointer) char *address = xasprintf(" 0x%" PRIx64, wait->address);
	const char *end = wait->object && wait->address ? strrchr(wait->object, ' ') : NULL;
	if (!end || strcmp(end, address) != 0)
		return;
	wait->variable = variable_at(renaming, snapshot, (struct live_addr){ wait->address });
	if (!wait->variable)
		return;
	wait->object = strings_add_bytes(catalog_strings(renaming->resolver->catalog), wait->object,
					 (size_t)(end - wait->object));
	wait->is_worded = false;
	namer_add(renaming->resolver->namer, wait->variable);
}

void renaming_request(struct renaming *renaming, struct snapshot *snapshot)
{
	struct frame *frames = list_frames(snapshot);
	vec_each(frame, frames) {
		struct site *site = site_now(renaming, snapshot, frame);
		if (site)
			namer_add(renaming->resolver->namer, site);
	}
	arrfree(frames);
	vec_each(thread, snapshot->threads)
		request_variable(renaming, snapshot, &thread->wait);
}

// The symbol and the lines each come from the better source, if that has them.
static struct naming *merge(const struct site *saved, const struct site *found,
			    bool found_is_better)
{
	const struct naming *fresh = found->naming;
	const struct naming *better = found_is_better ? fresh : saved->naming;
	const struct naming *other = found_is_better ? saved->naming : fresh;
	const struct naming *symbol = better->symbol ? better : other;
	const struct naming *lines = naming_has_lines(better) ? better : other;
	uint64_t shift = symbol == fresh ? saved->address.v - found->address.v : 0;
	struct link_range range = { { symbol->range.start.v + shift },
				    { symbol->range.end.v + shift } };
	return naming_new(symbol->symbol, range, lines->frames, lines->count);
}

static void replace_naming(struct site *site, const struct naming *naming)
{
	free((void *)atomic_exchange(&site->naming, naming));
}

static enum name_detail detail_now(const struct renaming *renaming, const struct image *image)
{
	return namer_status(renaming->resolver->namer, image).detail;
}

static void rename_frame(struct renaming *renaming, struct snapshot *snapshot, struct frame *frame)
{
	const struct site *found = site_now(renaming, snapshot, frame);
	struct absent_file *listing =
		frame->module ? modules_listing(snapshot, frame->module) : NULL;
	// Variables belong to the inlined functions that were saved with them.
	if (found && !frame->variables) {
		enum name_detail detail = detail_now(renaming, found->image);
		replace_naming(frame->site, merge(frame->site, found, detail >= listing->detail));
		listing->detail = MAX(listing->detail, detail);
	}
	const struct naming *naming = frame->site->naming;
	if (listing && listing->build_id.size && !naming->symbol)
		seek(renaming, listing->module->path, &listing->build_id)->lacks_names = true;
	if (renaming->resolver->options->no_lines && frame->via != VIA_RUNTIME)
		replace_naming(frame->site,
			       naming_new(naming->symbol, naming->range,
					  &(struct source_frame){ .function = "??" }, 1));
}

void renaming_apply(struct renaming *renaming, struct snapshot *snapshot)
{
	struct frame *frames = list_frames(snapshot);
	vec_each(frame, frames)
		rename_frame(renaming, snapshot, frame);
	arrfree(frames);
}

void renaming_report(const struct renaming *renaming)
{
	hash_each(file, renaming->files) {
		const char *name = lbasename(file->path);
		struct names_status status = { .problem = file->found.problem };
		if (file->found.image)
			status = namer_status(renaming->resolver->namer, file->found.image);
		if (status.problem)
			message("%s: %s", name, status.problem);
		if (file->lacks_names && status.detail < DETAIL_SYMBOLS)
			message("%s: some frames have no name; put the file with build ID %s in a "
				"--debug-dir as %s.debug, or set DEBUGINFOD_URLS",
				name, build_id_format(&file->id).hex, name);
	}
}

static void sought_file_destroy(struct sought_file *file)
{
	free(file->found.problem);
	free(file);
}

void renaming_release(struct renaming *renaming)
{
	hash_release(renaming->files, sought_file_destroy);
}

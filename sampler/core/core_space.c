#include "sampler/core/core_space.h"

#include "resolve/base/containers.h"
#include "resolve/space/jit_list.h"
#include "resolve/space/memory_image.h"
#include "sampler/core/file_note.h"
#include "sampler/core/link_map.h"
#include "sampler/core/moved_files.h"

static size_t read_memory(void *context, struct live_addr address, void *buffer, size_t size)
{
	const struct core_space *core_space = context;
	return core_read(core_space->core, address, buffer, size);
}

static void bind_vdso(const struct core_space *core_space, const struct mapping *mapping,
		      struct module *ret)
{
	*ret = (struct module){ .bias = mapping->start.v, .path = VDSO_NAME };
	int fd = memory_image_copy(core_space->space, mapping);
	struct image *image = NULL;
	if (fd >= 0)
		error_destroy(image_open(fd, VDSO_NAME, OWN_VIEW, &image));
	if (!image || image->arch != core_space->core->arch) {
		image_destroy(image);
		ret->note = "the core does not hold it";
		return;
	}
	ret->bias += image->segments[0].offset - image->segments[0].start.v;
	ret->image = catalog_add_image(core_space->catalog, image);
}

// A mapping's inode is its file's place in the list, counted from 1.
static bool bind_module(void *context, const struct mapping *mapping, struct module *ret)
{
	const struct core_space *core_space = context;
	if (mapping->inode) {
		const struct loaded_file *file = &core_space->files[mapping->inode - 1];
		*ret = file->module;
		return !file->moved || !ret->image ||
		       space_match_code(core_space->space, ret->image, ret->bias, mapping->start,
					mapping->end) != MEMORY_DIFFERS;
	}
	if (!image_name_is_vdso(mapping->path))
		return false;
	bind_vdso(core_space, mapping, ret);
	return true;
}

static void map_segments(struct core_space *core_space)
{
	struct live_addr vdso = core_space->core->notes.startup.vdso;
	vec_each(segment, core_space->core->segments) {
		struct mapping mapping = { .start = segment->start,
					   .end = segment->end,
					   .path = vdso.v && vdso.v == segment->start.v ? VDSO_NAME
											: "",
					   .readable = segment->readable,
					   .executable = segment->executable };
		space_map(core_space->space, &mapping);
	}
}

static void map_files(struct core_space *core_space)
{
	vec_each(file, core_space->files) {
		uint64_t place = (uint64_t)(file - core_space->files) + 1;
		vec_each(code, file->code) {
			struct mapping mapping = { .start = code->start,
						   .end = code->end,
						   .inode = place,
						   .path = file->module.path,
						   .readable = true,
						   .executable = true };
			if (code->start.v < code->end.v)
				space_map(core_space->space, &mapping);
		}
	}
}

void core_space_open(const struct finder *finder, struct core_space *ret)
{
	*ret = (struct core_space){
		.core = finder->core,
		.catalog = finder->catalog,
		.files = finder->core->notes.files ? file_note_list(finder) : link_map_list(finder),
		.space = space_create(finder->catalog, (struct space_source){ .bind = bind_module,
									      .read = read_memory,
									      .context = ret }),
	};
	if (finder->core->notes.files)
		moved_files_add(finder, &ret->files);
	map_segments(ret);
	map_files(ret);
}

void core_space_close(struct core_space *core_space)
{
	space_destroy(core_space->space);
	loaded_files_free(core_space->files);
}

bool core_space_add_generated_code(struct core_space *core_space)
{
	if (core_space->jit_sought)
		return false;
	core_space->jit_sought = true;
	struct jit_list *list = space_jit_list(core_space->space);
	vec_each(file, core_space->files) {
		if (file->module.image)
			jit_list_add_image(list, file->module.image, file->module.bias);
	}
	space_forget_locations(core_space->space);
	return jit_list_read(list, false);
}

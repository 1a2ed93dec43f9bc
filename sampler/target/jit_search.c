#include "sampler/target/jit_search.h"

#include "resolve/base/scoped.h"
#include "resolve/space/jit_list.h"
#include "sampler/target/binder.h"

#define SEARCH_PACE ((struct pace){ .share = 20, .burst = 20 * MILLISECOND })

struct file_key {
	uint64_t device, inode, place;
};

struct searched_file {
	struct file_key key;
	UT_hash_handle hh;
};

void jit_search_clear(struct jit_search *search)
{
	hash_release(search->searched, free);
	*search = (struct jit_search){ 0 };
}

static void search_file(struct proc_handle *proc, struct space *space,
			const struct mapping *mapping)
{
	// With a catalog of its own, a file that no stack runs through does not stay open.
	struct catalog *scratch = catalog_create();
	struct module module = mapping->module ? *mapping->module : (struct module){ 0 };
	if (!module.image)
		binder_bind(proc, scratch, space, mapping, &module);
	if (module.image)
		jit_list_add_image(space_jit_list(space), module.image, module.bias);
	catalog_destroy(scratch);
}

// Only the files that are mapped now are remembered.
static void search_new_files(struct jit_search *search, struct proc_handle *proc,
			     struct space *space)
{
	struct searched_file *before = TAKE(search->searched);
	const struct maptree *maps = space_maps(space);
	for (const struct mapping *at = maptree_first_from(maps, (struct live_addr){ 0 }); at;
	     at = maptree_first_from(maps, at->end)) {
		bool has_image = at->module && at->module->image;
		if (!at->executable ||
		    !(has_image || (at->inode && !maps_is_shared_memory(at->path))))
			continue;
		struct searched_file *file;
		struct file_key key = { at->device, at->inode, at->start.v };
		HASH_FIND(hh, before, &key, sizeof(key), file);
		if (!file)
			search_file(proc, space, at);
		file = XNEW(struct searched_file);
		file->key = key;
		HASH_ADD(hh, search->searched, key, sizeof(key), file);
	}
	hash_release(before, free);
}

bool jit_search_follow(struct jit_search *search, struct proc_handle *proc, struct space *space)
{
	if (proc->mem_fd < 0 || !pacer_is_due(&search->pacer, clock_now()))
		return false;
	int64_t cpu_before = clock_thread_cpu();
	if (search->generation != space_generation(space))
		search_new_files(search, proc, space);
	bool changed = jit_list_read(space_jit_list(space), true);
	if (changed)
		space_forget_locations(space);
	search->generation = space_generation(space);
	pacer_charge(&search->pacer, SEARCH_PACE, clock_thread_cpu() - cpu_before);
	return changed;
}

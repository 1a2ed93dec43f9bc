#include "resolve/space/space.h"

#include "resolve/base/containers.h"
#include "resolve/space/jit_list.h"

#define MAX_DATA_MAPPINGS 8 // Between a module's code and one of its variables.
#define CACHE_BITS 12
#define FIRST_CACHE_BITS 6 // Most processes of a machine are only ever seen in one wait.
#define MAX_MOVED_PIECES 1024
#define COMPARED_CHUNK 4096
#define COMPARED_CHUNKS 256 // Larger code is compared at this many places.

struct cache_slot {
	uint32_t generation;
	struct location location;
};

struct module_key {
	uint64_t image, path, bias;
};

struct known_module {
	struct module module; // First, so that a module leads back here.
	struct module_key key;
	bool mapped;
	UT_hash_handle hh;
};

struct space {
	struct catalog *catalog;
	struct space_source source;
	struct maptree tree;
	struct maptree displaced; // Code of files that other memory has taken the place of.
	struct live_addr program_start, program_end; // Of its segments, once they have been sought.
	uint64_t address_mask;
	struct known_module *modules; // A hash map.
	bool sweep_due; // Since the last one, a module has been added or the maps were replaced.
	bool has_new_files;
	struct jitmap jitmap;
	struct jit_list jit_list;
	struct image_tables runtime;
	const struct module *runtime_module;
	uint32_t generation; // Never 0, so that an unused slot does not match.
	struct site *anonymous; // Of code that has no name, in this generation; or NULL.
	struct cache_slot *cache; // NULL until it is used.
	unsigned cache_bits, misses;
};

struct space *space_create(struct catalog *catalog, struct space_source source)
{
	struct space *space = XCNEW(struct space);
	space->catalog = catalog;
	space->source = source;
	space->jit_list.memory =
		(struct jit_memory){ .read = source.read, .context = source.context };
	space_forget_locations(space);
	return space;
}

struct runtime *space_runtime(const struct space *space)
{
	return space->runtime.data;
}

void space_set_runtime(struct space *space, const struct module *module,
		       struct image_tables runtime)
{
	if (space->runtime.data)
		space->runtime.destroy(space->runtime.data);
	space->runtime = runtime;
	space->runtime_module = module;
}

void space_forget_runtime(struct space *space)
{
	space_set_runtime(space, NULL, (struct image_tables){ 0 });
	hash_each(known, space->modules)
		known->module.runtime_sought = false;
	space->has_new_files = true;
}

bool space_take_new_files(struct space *space)
{
	bool any = space->has_new_files;
	space->has_new_files = false;
	return any;
}

pid_t space_inner_tid(const struct space *space, pid_t tid)
{
	return space->source.inner_tid ? space->source.inner_tid(space->source.context, tid) : tid;
}

static void known_module_destroy(struct known_module *known)
{
	image_drop(known->module.image);
	free(known);
}

void space_destroy(struct space *space)
{
	if (!space)
		return;
	space_forget_runtime(space);
	maptree_clear(&space->tree);
	maptree_clear(&space->displaced);
	jitmap_clear(&space->jitmap);
	jit_list_clear(&space->jit_list);
	hash_release(space->modules, known_module_destroy);
	free(space->cache);
	free(space);
}

void space_forget_locations(struct space *space)
{
	// Shared, so that a cache cannot take a new space for an old one at the same address.
	static atomic_uint last;
	do
		space->generation = ++last;
	while (!space->generation);
	space->anonymous = NULL;
}

// Huge pages are anonymous, or belong to a file that has no name: a memfd, or one on hugetlbfs.
static bool may_be_copy_of(const struct mapping *mapping, const struct mapping *old)
{
	return old->inode && old->executable && !maps_is_shared_memory(old->path) &&
	       !mapping_same_file(mapping, old) &&
	       (!mapping->inode || mapping->path[maps_path_length(mapping->path)]);
}

void space_map(struct space *space, const struct mapping *mapping)
{
	const struct mapping *old = maptree_find(&space->tree, mapping->start);
	if (old && may_be_copy_of(mapping, old))
		maptree_insert(&space->displaced, old);
	maptree_insert(&space->tree, mapping);
	space->has_new_files |= mapping->executable && mapping->path[0] == '/' && !mapping->bound;
	if (mapping->reported_at && mapping->executable)
		jit_list_note_mapping(&space->jit_list, mapping);
	while (space->address_mask < mapping->end.v - 1)
		space->address_mask = space->address_mask << 1 | 1;
	space_forget_locations(space);
}

void space_replace_maps(struct space *space, const struct mapping *mappings, int64_t now)
{
	struct maptree old = space->tree;
	space->tree = (struct maptree){ 0 };
	space->sweep_due = true;
	maptree_clear(&space->displaced);
	space->program_end.v = 0;
	space_forget_locations(space);
	vec_each(found, mappings) {
		struct mapping mapping = *found;
		const struct mapping *before = maptree_find(&old, mapping.start);
		if (before && mapping_same_place(before, &mapping) &&
		    !(before->module && before->module->gone)) {
			mapping.since = before->since;
			// What failed to bind gets another try with its neighbours known.
			mapping.bound = before->module && before->module->image &&
					(mapping.inode || image_name_is_vdso(mapping.path));
			mapping.module = mapping.bound ? before->module : NULL;
		} else if (mapping.inode) {
			mapping.since = now;
		}
		space_map(space, &mapping);
	}
	maptree_clear(&old);
}

void space_date_maps(struct space *space, int64_t now)
{
	for (struct mapping *at = maptree_first_from(&space->tree, (struct live_addr){ 0 }); at;
	     at = maptree_first_from(&space->tree, at->end))
		at->since = at->inode ? now : 0;
	space_forget_locations(space);
}

static void mark_mapped(const struct maptree *tree)
{
	for (const struct mapping *at = maptree_first_from(tree, (struct live_addr){ 0 }); at;
	     at = maptree_first_from(tree, at->end)) {
		if (at->module)
			((struct known_module *)at->module)->mapped = true;
	}
}

void space_sweep(struct space *space)
{
	if (!space->sweep_due)
		return;
	space->sweep_due = false;
	mark_mapped(&space->tree);
	mark_mapped(&space->displaced);
	hash_each(entry, space->jit_list.entries) {
		if (entry->module)
			((struct known_module *)entry->module)->mapped = true;
	}
	hash_each(known, space->modules) {
		if (known->mapped) {
			known->mapped = false;
		} else {
			if (&known->module == space->runtime_module)
				space_forget_runtime(space);
			HASH_DEL(space->modules, known);
			known_module_destroy(known);
		}
	}
}

const struct maptree *space_maps(const struct space *space)
{
	return &space->tree;
}

uint64_t space_address_mask(const struct space *space)
{
	return space->address_mask;
}

struct jit_list *space_jit_list(struct space *space)
{
	return &space->jit_list;
}

struct jitmap *space_jitmap(struct space *space)
{
	return &space->jitmap;
}

bool space_read(const struct space *space, struct live_addr address, void *buffer, size_t size)
{
	return space->source.read(space->source.context, address, buffer, size) == size;
}

enum memory_match space_match_build_id(const struct space *space, const struct image *image,
				       uint64_t bias)
{
	struct build_id id = { .size = image->build_id.size };
	if (!image->build_id_at.v ||
	    !space_read(space, (struct live_addr){ image->build_id_at.v + bias }, id.bytes,
			id.size))
		return MEMORY_UNKNOWN;
	return build_id_equal(&id, &image->build_id) ? MEMORY_MATCHES : MEMORY_DIFFERS;
}

enum memory_match space_match_code(const struct space *space, const struct image *image,
				   uint64_t bias, struct live_addr start, struct live_addr end)
{
	enum memory_match match = MEMORY_UNKNOWN;
	vec_each(segment, image->segments) {
		uint64_t from = MAX(start.v, segment->start.v + bias);
		uint64_t to = MIN(end.v, segment->start.v + bias + segment->file_size);
		uint64_t stride = MAX((to - from) / COMPARED_CHUNKS, COMPARED_CHUNK);
		for (uint64_t at = from; segment->executable && at < to; at += stride) {
			uint8_t in_memory[COMPARED_CHUNK];
			size_t size = MIN(sizeof(in_memory), to - at);
			struct bytes in_file =
				image_bytes_at(image, (struct link_addr){ at - bias });
			if (!space_read(space, (struct live_addr){ at }, in_memory, size))
				return MEMORY_UNKNOWN;
			if (in_file.size < size || memcmp(in_memory, in_file.data, size) != 0)
				return MEMORY_DIFFERS;
			match = MEMORY_MATCHES;
		}
	}
	return match;
}

static struct module *intern_module(struct space *space, const struct module *wanted)
{
	struct module_key key = { (uintptr_t)wanted->image, (uintptr_t)wanted->path, wanted->bias };
	struct known_module *known;
	HASH_FIND(hh, space->modules, &key, sizeof(key), known);
	if (!known) {
		known = XNEW(struct known_module);
		*known = (struct known_module){ .key = key, .module = *wanted };
		image_hold(wanted->image);
		space->sweep_due = true;
		HASH_ADD(hh, space->modules, key, sizeof(key), known);
	}
	known->module.gone = false;
	return &known->module;
}

static struct module *bind_file(struct space *space, struct mapping *mapping)
{
	struct module module = { 0 };
	if (!mapping->module && space->source.bind(space->source.context, mapping, &module))
		mapping->module = intern_module(space, &module);
	return mapping->module;
}

// Whether @copy holds code of @module. @own is what its own bytes made of it, or NULL.
static bool is_copy_of(const struct space *space, const struct mapping *copy,
		       const struct module *own, const struct module *module)
{
	return module && module->image &&
	       (!own || !own->image ||
		build_id_equal(&own->image->build_id, &module->image->build_id)) &&
	       space_match_code(space, module->image, module->bias, copy->start, copy->end) ==
		       MEMORY_MATCHES;
}

// The next mapping that is no part of @copy, which may have been made in pieces.
static struct mapping *neighbour_of(struct space *space, const struct mapping *copy, bool above)
{
	const struct mapping *at = copy;
	for (int i = 0; i < MAX_MOVED_PIECES; i++) {
		struct mapping *next = above ? maptree_first_from(&space->tree, at->end)
					     : maptree_last_below(&space->tree, at->start);
		if (!next || (next->inode && !maps_is_shared_memory(next->path) &&
			      !mapping_same_file(next, copy)))
			return next;
		at = next;
	}
	return NULL;
}

// With its data moved too, nothing in the maps leads to the program's file.
static struct module *find_program(struct space *space, const struct mapping *copy,
				   const struct module *own)
{
	struct module program = { 0 };
	if ((space->program_end.v &&
	     (copy->end.v <= space->program_start.v || copy->start.v >= space->program_end.v)) ||
	    !space->source.bind_program ||
	    !space->source.bind_program(space->source.context, &program))
		return NULL;
	space->program_start.v = UINT64_MAX;
	vec_each(segment, program.image->segments) {
		uint64_t start = segment->start.v + program.bias;
		space->program_start.v = MIN(space->program_start.v, start);
		space->program_end.v = MAX(space->program_end.v, start + segment->file_size);
	}
	return is_copy_of(space, copy, own, &program) ? intern_module(space, &program) : NULL;
}

// Code that was copied to huge pages is still its module's, provided that the bytes match.
static struct module *find_original(struct space *space, struct mapping *copy,
				    const struct module *own)
{
	// perf tells of no neighbours but code, so what was here before counts as one.
	struct mapping *neighbours[] = { maptree_find(&space->displaced, copy->start),
					 neighbour_of(space, copy, false),
					 neighbour_of(space, copy, true) };
	for (size_t i = 0; i < ARRAY_SIZE(neighbours); i++) {
		if (neighbours[i] &&
		    is_copy_of(space, copy, own, bind_file(space, neighbours[i]))) {
			// An earlier capture may have seen another module's copy here.
			copy->since = MAX(copy->since, neighbours[i]->since);
			return neighbours[i]->module;
		}
	}
	return find_program(space, copy, own);
}

static struct module *module_of(struct space *space, struct mapping *mapping)
{
	if (mapping->bound)
		return mapping->module;
	mapping->bound = true;
	// A copy that starts with the ELF header passes for a file, but one without symbols.
	struct module *own = bind_file(space, mapping);
	if (!(own && own->image && own->image->has_sections))
		mapping->module = find_original(space, mapping, own) ?: own;
	return mapping->module;
}

static struct site *loose_site(struct space *space, const struct module *module,
			       struct live_addr address)
{
	struct jit_symbol symbol;
	if (module) {
		struct link_addr offset = module_link_addr(module, address);
		return catalog_loose_site(space->catalog, SITE_NATIVE, lbasename(module->path),
					  NULL, (struct link_range){ offset, offset });
	}
	if (jitmap_find(&space->jitmap, address, &symbol))
		return catalog_loose_site(
			space->catalog, SITE_GENERATED, "[jit]", symbol.name,
			(struct link_range){ { symbol.start.v }, { symbol.end.v } });
	if (!space->anonymous)
		space->anonymous =
			catalog_loose_site(space->catalog, SITE_GENERATED, ANONYMOUS_CODE, NULL,
					   (struct link_range){ 0 });
	return space->anonymous;
}

static struct module *generated_module(struct space *space, struct jit_entry *entry)
{
	struct image *image = entry->opened ? NULL : jit_list_open(&space->jit_list, entry);
	if (image)
		entry->module = intern_module(
			space, &(struct module){ .image = catalog_add_image(space->catalog, image),
						 .path = JIT_MODULE,
						 .generated = true });
	return entry->module;
}

static struct location locate(struct space *space, struct live_addr address)
{
	struct location location = { .address = address };
	struct mapping *mapping = maptree_find(&space->tree, address);
	if (!mapping || !mapping->executable)
		return location;
	struct module *module = module_of(space, mapping);
	location.since = mapping->since;
	struct jit_entry *entry =
		module && module->image ? NULL : jit_list_find(&space->jit_list, address);
	if (entry && generated_module(space, entry)) {
		module = entry->module;
		location.since = MAX(location.since, entry->since);
	}
	location.module = module;
	if (module && module->image)
		location.site = catalog_site(space->catalog, module->image,
					     module_link_addr(module, address));
	else
		location.site = loose_site(space, module, address);
	return location;
}

const struct location *space_locate(struct space *space, struct live_addr address)
{
	if (!space->cache ||
	    (space->cache_bits < CACHE_BITS && space->misses >> space->cache_bits)) {
		space->cache_bits = space->cache ? CACHE_BITS : FIRST_CACHE_BITS;
		free(space->cache);
		space->cache = XCNEWVEC(struct cache_slot, 1 << space->cache_bits);
	}
	// Fibonacci hashing.
	struct cache_slot *slot =
		&space->cache[address.v * UINT64_C(0x9e3779b97f4a7c15) >> (64 - space->cache_bits)];
	if (slot->generation != space->generation || slot->location.address.v != address.v) {
		space->misses++;
		*slot = (struct cache_slot){ space->generation, locate(space, address) };
	}
	return &slot->location;
}

uint32_t space_generation(const struct space *space)
{
	return space->generation;
}

// Only code is bound to a module, and a module's data lies just above its code or just below.
const struct module *space_find_data(struct space *space, struct live_addr address)
{
	for (int above = 0; above < 2; above++) {
		struct live_addr from = address;
		const struct mapping *at = maptree_find(&space->tree, address);
		for (unsigned i = 0; i < MAX_DATA_MAPPINGS && !(at && at->executable && at->inode);
		     i++) {
			at = (above ? maptree_first_from : maptree_last_below)(&space->tree, from);
			from = !at ? from : above ? at->end : at->start;
		}
		const struct module *module =
			at && at->executable ? space_locate(space, at->start)->module : NULL;
		if (module && module->image &&
		    image_segment_at(module->image, module_link_addr(module, address)))
			return module;
	}
	return NULL;
}

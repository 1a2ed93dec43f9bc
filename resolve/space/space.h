// One address space: what is mapped where, and the site of each code address.
#pragma once

#include "resolve/catalog.h"
#include "resolve/space/jitmap.h"
#include "resolve/space/maptree.h"

// An image at one address. It holds its file, and outlasts its unloading until space_sweep().
struct module {
	const struct image *image; // NULL if it could not be read; addresses are then file offsets.
	uint64_t bias;
	const char *path;
	const char *note; // How it was obtained, or why not; NULL if there is nothing to say.
	int64_t checked_at; // It was still in place at this time.
	bool gone;
	bool generated; // It is from the JIT list.
	bool runtime_sought;
};

// Where a space's files and memory come from: a live process or a core file.
struct space_source {
	// Fill in the image, bias, path and note for a mapping of a file. False if it is no module.
	bool (*bind)(void *context, const struct mapping *mapping, struct module *ret);
	// Returns how many bytes could be read.
	size_t (*read)(void *context, struct live_addr address, void *buffer, size_t size);
	void *context;
	// May be NULL. Fill in the program's module without the help of a mapping.
	bool (*bind_program)(void *context, struct module *ret);
	// Optional: the ID by which the process itself knows one of its threads.
	pid_t (*inner_tid)(void *context, pid_t tid);
};

struct location {
	struct live_addr address;
	struct site *site; // NULL if there is no code at the address.
	struct module *module; // NULL for code that has no file.
	int64_t since; // As in struct mapping.
};

struct space;

struct space *space_create(struct catalog *catalog, struct space_source source);
void space_destroy(struct space *space);

// A mapping that has just been made.
void space_map(struct space *space, const struct mapping *mapping);

// All mappings (a vector) as of @now. Those that are new hold for no capture before then.
void space_replace_maps(struct space *space, const struct mapping *mappings, int64_t now);

// Its files hold for no capture before @now.
void space_date_maps(struct space *space, int64_t now);

// Free the modules that are mapped no more. Earlier frames of this space must not be used after it.
void space_sweep(struct space *space);

const struct maptree *space_maps(const struct space *space);

// A mask of the bits that addresses in this space use.
uint64_t space_address_mask(const struct space *space);

// Call space_forget_locations() after changing either.
struct jit_list *space_jit_list(struct space *space);
struct jitmap *space_jitmap(struct space *space);
void space_forget_locations(struct space *space);

// Changes whenever an address may have come to mean something else. No two spaces share one.
uint32_t space_generation(const struct space *space);

// Cached. The result lasts until the next call.
const struct location *space_locate(struct space *space, struct live_addr address);

// The runtime that was found in one of the modules, or NULL. It is destroyed with that module.
struct runtime *space_runtime(const struct space *space);
void space_set_runtime(struct space *space, const struct module *module,
		       struct image_tables runtime);
// After an exec, any module may be one again.
void space_forget_runtime(struct space *space);
// Whether the code of a file has been mapped since the last call.
bool space_take_new_files(struct space *space);
pid_t space_inner_tid(const struct space *space, pid_t tid);

// The module that has a segment at @address, which need not be code; or NULL.
const struct module *space_find_data(struct space *space, struct live_addr address);

// Read exactly @size bytes of memory as it is now.
bool space_read(const struct space *space, struct live_addr address, void *buffer, size_t size);

enum memory_match {
	MEMORY_MATCHES,
	MEMORY_DIFFERS,
	MEMORY_UNKNOWN
};

// Whether the build ID of @image is in memory where @bias puts it.
enum memory_match space_match_build_id(const struct space *space, const struct image *image,
				       uint64_t bias);

// Whether the code of @image is in memory between @start and @end, where @bias puts it.
enum memory_match space_match_code(const struct space *space, const struct image *image,
				   uint64_t bias, struct live_addr start, struct live_addr end);

static inline struct link_addr module_link_addr(const struct module *module,
						struct live_addr address)
{
	return (struct link_addr){ address.v - module->bias };
}

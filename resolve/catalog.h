// Every image that has been seen in any process, and the distinct code addresses of this epoch.
#pragma once

#include <stdatomic.h>

#include "resolve/base/strings.h"
#include "resolve/image/image_cache.h"
#include "resolve/image/naming.h"

enum site_kind {
	SITE_NATIVE, // Code of a file. It has no image if the file could not be read.
	SITE_GENERATED, // Code that has no file, as from a JIT compiler.
	SITE_KERNEL,
	SITE_RUNTIME, // A line in a runtime's own language, which is the site's module.
	SITE_LABEL, // Stands for time that has no stack.
	SITE_VARIABLE, // Data, such as a lock: only its symbol is sought.
	SITE_TAIL_CALL, // The last byte of a jump to another function; or a function's entry, if it
			// is not known by which jump that was left.
};

#define ANONYMOUS_CODE "[anon]" // The module of generated code that nothing names.
#define MAX_TAIL_CALLS 8

// The functions that a call went through, by jumps, to get to one callee.
struct tail_calls {
	struct tail_calls *next; // For another callee.
	const struct image *callee_image;
	struct link_addr callee;
	size_t count;
	struct tail_call {
		struct site *site;
		bool in_callee; // In the callee's module, and not the caller's.
		bool at_entry;
	} calls[MAX_TAIL_CALLS]; // Innermost first.
};

// A place in the code. Stacks are made of these, so each is unwound and named only once.
struct site {
	const struct image *image; // NULL for code without one, which is named at once.
	const char *module; // Empty for a label such as "[kernel]".
	struct link_addr address; // Inside the instruction: a return address less one.
	uint32_t id; // Counts from 0 in each epoch.
	enum site_kind kind;
	_Atomic(const struct naming *) naming; // NULL until the namer gets to it.
	const struct site_rules *rules; // The unwinder's.
	// What tail_calls.c has found: where its function starts, and what its call leads to.
	struct link_addr function, called;
	struct tail_calls *tail_calls;
	struct epoch *epoch; // NULL if it is in no catalog.
	bool queued; // It has been given to the namer.
};

// Free the names of a site that is in no catalog. The namer must be done with it.
void site_release(struct site *site);

// One thread adds to it and closes its files. Others may read the images and sites that they are
// handed.
struct catalog;

struct catalog *catalog_create(void);
void catalog_destroy(struct catalog *catalog);

// These last as long as the catalog, so add only what is bounded, or once for each image.
struct strings *catalog_strings(struct catalog *catalog);

struct image_cache *catalog_images(struct catalog *catalog);

// Sites, and these strings, last until the next epoch begins and all holds on theirs are dropped.
struct strings *catalog_epoch_strings(struct catalog *catalog);
struct epoch *catalog_epoch(const struct catalog *catalog);
uint64_t catalog_epoch_number(const struct catalog *catalog);

// Whether it has lasted ten minutes, or has very many sites.
bool catalog_epoch_is_over(struct catalog *catalog, int64_t now);

// Start with no sites. Returns the last epoch, which the caller drops. Spaces must then forget
// their locations, and the unwinder its rules.
struct epoch *catalog_begin_epoch(struct catalog *catalog, int64_t now);

// This epoch's site for one of an earlier epoch.
struct site *catalog_carry_over(struct catalog *catalog, const struct site *site);

// From any thread. Both accept NULL.
struct epoch *epoch_hold(struct epoch *epoch);
void epoch_drop(struct epoch *epoch);

// The image that was opened from the same file as @fd, if that is unchanged; else NULL.
const struct image *catalog_find_image(struct catalog *catalog, int fd, const char *path);

// Takes @image. Returns it, or an earlier copy of the same build.
const struct image *catalog_add_image(struct catalog *catalog, struct image *image);

struct site *catalog_site(struct catalog *catalog, const struct image *image,
			  struct link_addr address);

struct site *catalog_tail_call(struct catalog *catalog, const struct image *image,
			       struct link_addr address);

// A place in the data of @image, such as a lock.
struct site *catalog_variable(struct catalog *catalog, const struct image *image,
			      struct link_addr address);

// Code that has no image. @symbol may be NULL; otherwise it covers @range. All generated code
// without a symbol should share the empty range, since nothing shows where its functions start.
struct site *catalog_loose_site(struct catalog *catalog, enum site_kind kind, const char *module,
				const char *symbol, struct link_range range);

struct site *catalog_runtime_site(struct catalog *catalog, const char *language,
				  struct source_frame source);

// Stands for time that has no stack, under a name such as "[kernel]".
struct site *catalog_label(struct catalog *catalog, const char *label);

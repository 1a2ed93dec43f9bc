#include "resolve/unwind/tail_calls.h"

#include "resolve/arch/jumps.h"
#include "resolve/base/containers.h"
#include "resolve/image/exports.h"
#include "resolve/image/fdes.h"
#include "resolve/image/plt.h"

#define MAX_SCANNED_BYTES 16384 // For one call.
#define MAX_FUNCTIONS 32 // The same.
#define MAX_CALLEES 64 // That are remembered for one call site.
#define NO_ADDRESS 1 // In a site, where 0 means that it has not been sought.

struct function {
	const struct image *image;
	struct link_range range;
};

// For the paths of jumps from the function that was called to the one that has the next frame.
struct search {
	const struct image *image; // The callee's.
	uint64_t callee; // The start of its function.
	unsigned functions;
	uint64_t scanned;
	bool in_doubt; // Some jump could not be followed.
	unsigned paths;
	size_t depth, found_depth;
	struct step {
		struct function function;
		struct link_addr jump_end;
	} path[MAX_TAIL_CALLS], found[MAX_TAIL_CALLS]; // Outermost first.
};

static bool is_callee(const struct search *search, struct function function)
{
	return function.image == search->image && function.range.start.v == search->callee;
}

// The function that starts at @entry. It has no image if there is none.
static struct function function_at(const struct image *image, struct link_addr entry)
{
	struct function function = { image, fde_look_up(image, entry) };
	bool starts = function.range.end.v &&
		      entry.v - function.range.start.v <= image->arch->local_entry_offset;
	return starts ? function : (struct function){ 0 };
}

// Only the callee's file is asked: we cannot tell which other one would define the name.
static struct function exported_function(const struct search *search, const char *name)
{
	const struct image *image = search->image;
	struct link_addr *versions = exports_list_versions(image, name);
	struct function only = { 0 };
	bool differ = false;
	vec_each(entry, versions) {
		uint8_t descriptor[8];
		if (image->arch->has_descriptors &&
		    image_read(image, *entry, descriptor, sizeof(descriptor)))
			entry->v = load_uint(descriptor, sizeof(descriptor), true);
		differ |= entry->v != versions[0].v;
		if (!is_callee(search, only))
			only = function_at(image, *entry);
	}
	arrfree(versions);
	return differ && !is_callee(search, only) ? (struct function){ 0 } : only;
}

// Where a call or a jump to @target arrives, through a stub if need be.
static struct function arrival(const struct search *search, const struct image *image,
			       struct link_addr target)
{
	Elf *elf = image_begin_elf(image);
	struct plt_entry stub;
	struct function function = { 0 };
	if (!plt_find(image, elf, target, &stub))
		function = function_at(image, target);
	else if (stub.target)
		function = exported_function(search, stub.target);
	elf_end(elf);
	return function;
}

static bool is_on_path(const struct search *search, struct function function)
{
	for (size_t i = 0; i < search->depth; i++) {
		const struct function *earlier = &search->path[i].function;
		if (earlier->image == function.image &&
		    earlier->range.start.v == function.range.start.v)
			return true;
	}
	return false;
}

static bool leads_into_callee(const struct search *search, const struct image *image,
			      struct link_addr target)
{
	return image == search->image && fde_look_up(image, target).start.v == search->callee;
}

static void follow_jumps(struct search *search, struct function function)
{
	uint64_t size = function.range.end.v - function.range.start.v;
	struct code code = { image_bytes_at(function.image, function.range.start),
			     function.range.start };
	search->scanned += size;
	if (search->scanned > MAX_SCANNED_BYTES || ++search->functions > MAX_FUNCTIONS ||
	    search->depth == MAX_TAIL_CALLS || code.bytes.size < size ||
	    is_on_path(search, function)) {
		search->in_doubt = true;
		return;
	}
	code.bytes.size = size;
	struct jumps jumps = jumps_find(function.image->arch, code);
	search->in_doubt |= jumps.has_computed || jumps.undecodable;
	struct step *step = &search->path[search->depth++];
	vec_each(jump, jumps.leaving) {
		*step = (struct step){ function, jump->end };
		struct function next = arrival(search, function.image, jump->target);
		if (is_callee(search, next) ||
		    leads_into_callee(search, function.image, jump->target)) {
			search->paths++;
			search->found_depth = search->depth;
			memcpy(search->found, search->path, sizeof(search->found));
		} else if (next.image) {
			follow_jumps(search, next);
		} else {
			search->in_doubt = true;
		}
	}
	search->depth--;
	arrfree(jumps.leaving);
}

static void add_call(struct catalog *catalog, const struct search *search, struct function function,
		     struct link_addr address, struct tail_calls *calls)
{
	calls->calls[calls->count++] =
		(struct tail_call){ catalog_tail_call(catalog, function.image, address),
				    function.image == search->image,
				    address.v == function.range.start.v };
}

// Code that is built with -fno-plt, as Rust's is, calls a library through the GOT. 0 for others.
static uint64_t slot_called_from(const struct site *site)
{
	const struct arch *arch = site->image->arch;
	struct link_addr start = { site->address.v + 1 - CALL_BYTES };
	return arch->call_slot
		       ? arch->call_slot((struct code){ image_bytes_at(site->image, start), start })
		       : 0;
}

static struct function function_called(const struct search *search, const struct site *caller)
{
	if (caller->called.v != NO_ADDRESS)
		return arrival(search, caller->image, caller->called);
	Elf *elf = image_begin_elf(caller->image);
	const char *name = plt_name_slot(elf, (struct link_addr){ slot_called_from(caller) });
	struct function function = name ? exported_function(search, name) : (struct function){ 0 };
	elf_end(elf);
	return function;
}

static struct tail_calls *search_between(struct catalog *catalog, const struct site *callee,
					 const struct site *caller)
{
	struct tail_calls *calls = XCNEW(struct tail_calls);
	*calls = (struct tail_calls){ .callee_image = callee->image, .callee = callee->function };
	struct search search = { .image = callee->image, .callee = callee->function.v };
	struct function called = function_called(&search, caller);
	if (!called.image || is_callee(&search, called))
		return calls;
	follow_jumps(&search, called);
	if (search.paths == 1 && !search.in_doubt) {
		for (const struct step *step = search.found + search.found_depth;
		     step-- > search.found;)
			add_call(catalog, &search, step->function,
				 (struct link_addr){ step->jump_end.v - 1 }, calls);
	} else if (search.paths || search.in_doubt) {
		// All that is certain is which function was called.
		add_call(catalog, &search, called, called.range.start, calls);
	}
	if (!image_intact(caller->image) || !image_intact(callee->image))
		calls->count = 0;
	return calls;
}

static uint64_t called_from(struct site *site)
{
	if (!site->called.v) {
		const struct arch *arch = site->image->arch;
		struct link_addr start = { site->address.v + 1 - arch->direct_call_size };
		site->called.v =
			arch->call_target(
				arch, (struct code){ image_bytes_at(site->image, start), start })
				?: NO_ADDRESS;
	}
	return site->called.v;
}

static uint64_t function_of(struct site *site)
{
	if (!site->function.v)
		site->function.v = fde_look_up(site->image, site->address).start.v ?: NO_ADDRESS;
	return site->function.v;
}

static const struct tail_calls *calls_between(struct catalog *catalog, struct site *callee,
					      struct site *caller)
{
	bool is_known = called_from(caller) != NO_ADDRESS ||
			(caller->image != callee->image && slot_called_from(caller));
	if (!is_known || function_of(callee) == NO_ADDRESS ||
	    (caller->called.v == callee->function.v && caller->image == callee->image))
		return NULL;
	unsigned count = 0;
	struct tail_calls *calls = caller->tail_calls;
	for (; calls &&
	       (calls->callee_image != callee->image || calls->callee.v != callee->function.v);
	     calls = calls->next)
		count++;
	if (!calls && count < MAX_CALLEES) {
		calls = search_between(catalog, callee, caller);
		calls->next = caller->tail_calls;
		caller->tail_calls = calls;
	}
	return calls && calls->count ? calls : NULL;
}

void tail_calls_find(struct catalog *catalog, struct trace *trace)
{
	for (ptrdiff_t i = 1; i < arrlen(trace->frames); i++) {
		struct frame *caller = &trace->frames[i];
		const struct frame *callee = caller - 1;
		// A chain of frame pointers may have passed over the function that was called.
		if (!caller->exact && (caller->via == VIA_CFI || caller->via == VIA_CODE) &&
		    caller->site->image && callee->site->image)
			caller->tail_calls = calls_between(catalog, callee->site, caller->site);
	}
}

static bool is_same_function(const struct site *left, const struct site *right)
{
	const struct naming *a = left->naming;
	const struct naming *b = right->naming;
	return a && b && a->symbol && b->symbol && left->image == right->image &&
	       strcmp(a->frames[a->count - 1].function, b->frames[b->count - 1].function) == 0;
}

size_t tail_calls_list(const struct trace *trace, const struct frame *caller,
		       struct frame ret[MAX_TAIL_CALLS])
{
	const struct tail_calls *calls = tail_calls_of(trace, caller);
	size_t count = 0;
	for (size_t i = 0; calls && i < calls->count; i++) {
		const struct tail_call *call = &calls->calls[i];
		struct module *module = call->in_callee ? caller[-1].module : caller->module;
		if (call->site->image &&
		    is_same_function(call->site, i ? call[-1].site : caller[-1].site))
			continue;
		ret[count++] = (struct frame){ .pc.v = call->site->address.v + !call->at_entry +
						       module->bias,
					       .site = call->site,
					       .module = module,
					       .via = VIA_TAIL_CALL,
					       .exact = call->at_entry };
	}
	return count;
}

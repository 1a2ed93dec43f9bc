#include "ui/load/saved_names.h"

#include "resolve/image/by_id.h"
#include "ui/cli/message.h"
#include "ui/load/renaming.h"

// A saved site, and the same place in the file that was found.
struct renamed_site {
	struct saved_image *image;
	struct site *saved;
	const struct site *found;
};

static bool may_gain(const struct saved_image *saved, const struct options *options)
{
	bool wants_lines = !options->no_lines && !saved->image->use->symbols_suffice;
	return saved->names.detail < (wants_lines ? DETAIL_GO_TABLE : DETAIL_SYMBOLS);
}

static void request(struct renaming *renaming, struct saved_image *saved,
		    struct renamed_site **renamed)
{
	struct resolver *resolver = renaming->resolver;
	vec_each(entry, saved->sites) {
		struct site *site = *entry;
		if (site->queued && !may_gain(saved, resolver->options))
			continue;
		const struct image *image =
			renaming_find(renaming, saved->image->path, &saved->image->build_id);
		if (!image)
			return;
		if (saved->image->use->symbols_suffice)
			image->use->symbols_suffice = true;
		struct site *found = (site->kind == SITE_VARIABLE    ? catalog_variable
				      : site->kind == SITE_TAIL_CALL ? catalog_tail_call
								     : catalog_site)(
			resolver->catalog, image,
			image_carry_over(image, saved->image->segments[0].start.v, site->address));
		namer_add(resolver->namer, found);
		arrput(*renamed, ((struct renamed_site){ saved, site, found }));
	}
}

// Its strings stay those of the site that was found, which the catalog keeps.
static void apply(const struct renamed_site *site, struct namer *namer)
{
	const struct naming *found = site->found->naming;
	bool is_better = namer_status(namer, site->found->image).detail > site->image->names.detail;
	if ((site->saved->queued && !is_better) || (!found->symbol && !naming_has_lines(found)) ||
	    naming_says_less(found, site->saved->naming))
		return;
	uint64_t shift = site->saved->address.v - site->found->address.v;
	struct link_range range = { { found->range.start.v + shift },
				    { found->range.end.v + shift } };
	naming_destroy(
		atomic_exchange(&site->saved->naming,
				naming_new(found->symbol, range, found->frames, found->count)));
}

static void take_status(const struct renamed_site *site, struct namer *namer, struct strings *pool)
{
	struct names_status status = namer_status(namer, site->found->image);
	if (status.detail > site->image->names.detail)
		site->image->names =
			(struct names_status){ status.detail, strings_add(pool, status.problem) };
}

static void drop_lines(struct site *site)
{
	const struct naming *naming = site->naming;
	struct source_frame frame = { .function = naming->frames[naming->count - 1].function };
	naming_destroy(atomic_exchange(&site->naming,
				       naming_new(naming->symbol, naming->range, &frame, 1)));
}

void saved_names_improve(struct saved_sites *sites, struct resolver *resolver)
{
	struct renaming renaming = { .resolver = resolver };
	struct renamed_site *renamed = NULL;
	hash_each(saved, sites->images)
		request(&renaming, saved, &renamed);
	message_await_names(resolver->namer, &resolver->search, NEVER, -1);
	vec_each(site, renamed)
		apply(site, resolver->namer);
	vec_each(site, renamed)
		take_status(site, resolver->namer, &sites->strings);
	arrfree(renamed);
	renaming_report(&renaming);
	renaming_release(&renaming);

	// The live view needs threads that block signals, which those of this namer do not.
	resolver_renew_namer(resolver);
	hash_each(saved, sites->images) {
		namer_set_status(resolver->namer, saved->image, saved->names);
		for (size_t i = 0; resolver->options->no_lines && i < arrlenu(saved->sites); i++)
			drop_lines(saved->sites[i]);
	}
}

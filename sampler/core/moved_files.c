// The note lists the copy's memfd, or nothing. The dynamic linker still knows the file.
#include "sampler/core/moved_files.h"

#include "resolve/base/containers.h"
#include "sampler/core/link_map.h"

// A piece of a listed file's code.
struct claim {
	struct live_range range;
	size_t file;
};

// A sorted vector.
static struct claim *list_claims(const struct loaded_file *files)
{
	struct claim *claims = NULL;
	vec_each(file, files) {
		vec_each(code, file->code)
			arrput(claims, ((struct claim){ *code, (size_t)(file - files) }));
	}
	vec_sort(claims, compare_leading_key);
	return claims;
}

// The last one that overlaps @range, or NULL.
static const struct claim *find_claim(const struct claim *claims, struct live_range range)
{
	const struct claim *claim = vec_floor(claims, range.end.v - 1);
	return claim && claim->range.end.v > range.start.v ? claim : NULL;
}

static bool has_unexplained_code(const struct core *core, const struct loaded_file *files,
				 const struct claim *claims)
{
	vec_each(segment, core->segments) {
		// x86-64's vsyscall page is in the kernel's half.
		if (!segment->executable || segment->start.v == core->notes.startup.vdso.v ||
		    segment->start.v > INT64_MAX)
			continue;
		const struct claim *claim =
			find_claim(claims, (struct live_range){ segment->start, segment->end });
		if (!claim || !files[claim->file].module.image)
			return true;
	}
	return false;
}

// Whether @linked is a better account of its addresses than @listed. A build ID must not be lost.
static bool supersedes(const struct loaded_file *linked, const struct loaded_file *listed)
{
	return !listed->module.image && linked->module.path != listed->module.path &&
	       (!listed->build_id.size || build_id_equal(&listed->build_id, &linked->build_id));
}

void moved_files_add(const struct finder *finder, struct loaded_file **files)
{
	struct claim *claims = list_claims(*files);
	struct loaded_file *linked =
		has_unexplained_code(finder->core, *files, claims) ? link_map_list(finder) : NULL;
	vec_each(file, linked) {
		const struct claim *claim = file->code ? find_claim(claims, file->code[0]) : NULL;
		struct loaded_file *listed = claim ? &(*files)[claim->file] : NULL;
		if (!file->code || (listed && !supersedes(file, listed)))
			continue;
		file->moved = true;
		if (listed) {
			arrfree(listed->code);
			*listed = *file;
		} else {
			arrput(*files, *file);
		}
		file->code = NULL;
	}
	loaded_files_free(linked);
	arrfree(claims);
}

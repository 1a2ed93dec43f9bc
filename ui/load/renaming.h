// Names restored snapshots anew, from the files that their build IDs lead to now.
#pragma once

#include "sampler/dump/snapshot.h"
#include "ui/cli/resolver.h"

// Set the resolver, and zero the rest.
struct renaming {
	struct resolver *resolver;
	struct sought_file *files; // A hash map, by build ID.
};

// The file with that @id, which was at @path; NULL if none is found. @path must outlast @renaming.
const struct image *renaming_find(struct renaming *renaming, const char *path,
				  const struct build_id *id);

// Find the files, and give the namer its work.
void renaming_request(struct renaming *renaming, struct snapshot *snapshot);

// Once the namer is done. A saved name or line stays unless a better source has one.
void renaming_apply(struct renaming *renaming, struct snapshot *snapshot);

// Say on standard error which files would have given more.
void renaming_report(const struct renaming *renaming);

void renaming_release(struct renaming *renaming);

#include "resolve/image/naming.h"

#include "resolve/base/containers.h"

struct naming *naming_new(const char *symbol, struct link_range range,
			  const struct source_frame *frames, size_t count)
{
	struct naming *naming = xmalloc(sizeof(*naming) + count * sizeof(frames[0]));
	*naming = (struct naming){ .symbol = symbol, .range = range, .count = count };
	memcpy(naming->frames, frames, count * sizeof(frames[0]));
	return naming;
}

void naming_strings_drop(struct naming_strings *strings)
{
	if (!strings || --strings->holds)
		return;
	strings_release(&strings->pool);
	free(strings);
}

void naming_destroy(const struct naming *naming)
{
	while (naming) {
		const struct naming *replaced = naming->replaced;
		naming_strings_drop(naming->strings);
		free((void *)naming);
		naming = replaced;
	}
}

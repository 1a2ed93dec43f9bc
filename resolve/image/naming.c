#include "resolve/image/naming.h"

#include "resolve/base/containers.h"
#include "resolve/base/strings.h"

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

bool source_is_standard(const struct source_frame *source, const char *module, bool inlined)
{
	if (string_starts_with(module, "libstdc++.so") || string_starts_with(module, "libc++.so") ||
	    string_starts_with(module, "libstd-") ||
	    string_starts_with(source->function, "std::") ||
	    string_starts_with(source->function, "__gnu_cxx::"))
		return true;
	const char *file = source->file ?: "";
	// An inlined function may lack its namespace, so its file tells.
	const char *headers = inlined ? strstr(file, "/include/") : NULL;
	return (headers && strstr(headers, "c++/")) ||
	       ((string_starts_with(file, "/rustc/") ||
		 string_starts_with(file, "/usr/src/rustc-")) &&
		strstr(file, "/library/"));
}

const char *source_file_name(const char *path)
{
	const char *name = lbasename(path);
	const char *slash = name > path && string_starts_with(name, "__init__.")
				    ? memrchr(path, '/', (size_t)(name - 1 - path))
				    : NULL;
	return slash ? slash + 1 : name;
}

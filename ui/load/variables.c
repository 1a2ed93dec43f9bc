#include "ui/load/variables.h"

#include "resolve/base/containers.h"

static void read_list(struct field saved_list, bool is_argument, struct variable **list)
{
	field_each(saved, &saved_list) {
		struct variable variable = {
			.name = field_text(field_required(&saved, "name")) ?: "",
			.type = field_text(field_member(&saved, "type")),
			.value = field_text(field_member(&saved, "value")),
			.is_argument = is_argument,
		};
		if (!variable.value)
			variable.missing = field_text(field_required(&saved, "missing")) ?: "";
		arrput(*list, variable);
	}
}

void variables_read(const struct field *frame, struct variable **list)
{
	vec_each(inlined, *list)
		inlined->depth++;
	read_list(field_member(frame, "arguments"), true, list);
	read_list(field_member(frame, "locals"), false, list);
}

struct variable *registers_read(const struct field *thread)
{
	struct variable *list = NULL;
	struct field saved = field_member(thread, "registers");
	if (saved.value && !json_is_object(saved.value))
		field_reject(&saved, "an object");
	for (void *at = json_object_iter(saved.value); at;
	     at = json_object_iter_next(saved.value, at)) {
		const char *name = json_object_iter_key(at);
		const char *value = field_text(field_member(&saved, name)) ?: "";
		arrput(list, ((struct variable){ .name = name, .value = value }));
	}
	return list;
}

bool holdings_include(const struct field *dump, const char *what)
{
	struct field holds = field_member(dump, "holds");
	field_each(entry, &holds) {
		if (strcmp(field_text(entry) ?: "", what) == 0)
			return true;
	}
	return false;
}

#include "ui/report/dump/variables.h"

#include "resolve/base/containers.h"
#include "ui/report/json.h"
#include "ui/report/text.h"

#define REGISTERS_PER_LINE 4
#define REGISTER_NAME_WIDTH 3
#define REGISTER_VALUE_WIDTH 18

static void write_variable(FILE *stream, const struct variable *variable, int indent)
{
	fprintf(stream, "%*s%s ", indent, "", variable->is_argument ? "arg  " : "local");
	text_print(stream, variable->name);
	fputs(variable->value ? " = " : " = <", stream);
	text_print(stream, variable->value ?: variable->missing);
	fputs(variable->value ? "\n" : ">\n", stream);
}

void variables_write_text(FILE *stream, const struct variable *variables, size_t depth, int indent)
{
	for (int arguments = 1; arguments >= 0; arguments--) {
		vec_each(variable, variables) {
			if (variable->depth == depth && variable->is_argument == arguments)
				write_variable(stream, variable, indent);
		}
	}
}

void variables_put_json(json_t *frame, const struct variable *variables, size_t depth)
{
	vec_each(variable, variables) {
		if (variable->depth != depth)
			continue;
		json_t *object = json_object();
		json_put_text(object, "name", variable->name);
		json_put_text(object, "type", variable->type);
		json_put_text(object, "value", variable->value);
		json_put_text(object, "missing", variable->missing);
		const char *key = variable->is_argument ? "arguments" : "locals";
		if (!json_object_get(frame, key))
			json_object_set_new(frame, key, json_array());
		json_array_append_new(json_object_get(frame, key), object);
	}
}

void registers_write_text(FILE *stream, const struct variable *registers)
{
	if (registers)
		fputs("  registers:\n", stream);
	for (size_t i = 0; i < arrlenu(registers); i++) {
		bool ends_line = (i + 1) % REGISTERS_PER_LINE == 0 || i + 1 == arrlenu(registers);
		fputs(i % REGISTERS_PER_LINE ? "  " : "    ", stream);
		text_print_padded(stream, registers[i].name, REGISTER_NAME_WIDTH);
		fputc(' ', stream);
		text_print_padded(stream, registers[i].value, ends_line ? 0 : REGISTER_VALUE_WIDTH);
		fputs(ends_line ? "\n" : "", stream);
	}
}

void registers_put_json(json_t *thread, const struct variable *registers)
{
	if (!registers)
		return;
	json_t *object = json_object();
	vec_each(entry, registers)
		json_put_text(object, entry->name, entry->value);
	json_object_set_new(thread, "registers", object);
}

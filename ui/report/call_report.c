#include "ui/report/call_report.h"

#include <fcntl.h>
#include <inttypes.h>

#include "resolve/arch/syscall_arguments.h"
#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/report/dump/dump_stack.h"
#include "ui/report/json.h"
#include "ui/report/text.h"
#include "ui/report/time_text.h"

static char *format_descriptor(const struct call_argument *argument)
{
	int fd = (int)argument->value;
	SCOPED(free_pointer)
	char *number = argument->kind == ARGUMENT_DIRECTORY && fd == AT_FDCWD ? xstrdup("AT_FDCWD")
									      : xasprintf("%d", fd);
	return argument->text ? xasprintf("%s<%s>", number, argument->text) : TAKE(number);
}

static char *format_argument(const struct call_argument *argument)
{
	uint64_t value = argument->value;
	switch ((enum argument_kind)argument->kind) {
	case ARGUMENT_PATH:
	case ARGUMENT_TEXT:
	case ARGUMENT_SOCKET_ADDRESS:
		if (argument->text)
			return xasprintf("\"%s\"", argument->text);
		break;
	case ARGUMENT_DESCRIPTOR:
	case ARGUMENT_DIRECTORY:
		return format_descriptor(argument);
	case ARGUMENT_INT:
		return xasprintf("%d", (int)value);
	case ARGUMENT_SIZE:
		return xasprintf("%" PRIu64, value);
	case ARGUMENT_MODE:
		return xasprintf("%#o", (unsigned)value);
	case ARGUMENT_FLAGS:
		value = (uint32_t)value;
		break;
	case ARGUMENT_WORD:
		break;
	case ARGUMENT_REST:
		return xstrdup("...");
	}
	return xasprintf("%#" PRIx64, value);
}

// The numbers are the same in every ABI that one kernel runs.
static char *format_error(int error)
{
	const char *name = strerrorname_np(error);
	return name ? xstrdup(name) : xasprintf("E%d", error);
}

static void write_result(FILE *stream, const struct call *call)
{
	bool is_address = strstr(call->name, "map") || strcmp(call->name, "brk") == 0 ||
			  strcmp(call->name, "shmat") == 0;
	SCOPED(free_pointer) char *error = format_error(call->error);
	if (!call->returned)
		fputs("?", stream);
	else if (call->error)
		fprintf(stream, "-1 %s (%s)", error, strerror(call->error));
	else if (is_address)
		fprintf(stream, "%#" PRIx64, (uint64_t)call->result);
	else
		fprintf(stream, "%" PRId64, call->result);
}

static void write_caller(FILE *stream, const struct call *call)
{
	fprintf(stream, "  %s  process %d ", time_text_utc(call->time).text, call->pid);
	text_print(stream, call->process_name.text);
	if (call->thread.tid != call->pid) {
		fprintf(stream, "  thread %d ", call->thread.tid);
		text_print(stream, call->thread.name.text);
	}
	fputc('\n', stream);
}

void call_write_text(FILE *stream, const struct call *call)
{
	fprintf(stream, "%s(", call->name);
	for (unsigned i = 0; i < call->argument_count; i++) {
		SCOPED(free_pointer) char *text = format_argument(&call->arguments[i]);
		fputs(i ? ", " : "", stream);
		text_print(stream, text);
	}
	fputs(") = ", stream);
	write_result(stream, call);
	fputc('\n', stream);
	write_caller(stream, call);
	dump_write_stack(stream, &call->thread);
	fputc('\n', stream);
}

static void put_first_text(json_t *object, const char *key, const struct call *call,
			   enum argument_kind kind)
{
	for (unsigned i = 0; i < call->argument_count && !json_object_get(object, key); i++) {
		if ((enum argument_kind)call->arguments[i].kind == kind)
			json_put_text(object, key, call->arguments[i].text);
	}
}

static void put_arguments(json_t *object, const struct call *call)
{
	json_t *list = json_array();
	for (unsigned i = 0; i < call->argument_count; i++) {
		SCOPED(free_pointer) char *text = format_argument(&call->arguments[i]);
		SCOPED(free_pointer) char *valid = text_repair(text);
		json_array_append_new(list, json_string_nocheck(valid));
	}
	json_object_set_new(object, "arguments", list);
	put_first_text(object, "path", call, ARGUMENT_PATH);
	put_first_text(object, "directory", call, ARGUMENT_DIRECTORY);
	put_first_text(object, "file", call, ARGUMENT_DESCRIPTOR);
	put_first_text(object, "address", call, ARGUMENT_SOCKET_ADDRESS);
}

void call_write_json(FILE *stream, const struct call *call)
{
	json_t *object = json_object();
	json_put_text(object, "time", time_text_utc(call->time).text);
	json_put_number(object, "pid", call->pid);
	json_put_text(object, "process", call->process_name.text);
	json_put_number(object, "tid", call->thread.tid);
	json_put_text(object, "name", call->thread.name.text);
	json_put_text(object, "arch", call->arch->name);
	json_put_text(object, "syscall", call->name);
	put_arguments(object, call);
	if (call->returned)
		json_put_number(object, "result", call->result);
	SCOPED(free_pointer) char *error = format_error(call->error);
	if (call->returned && call->error)
		json_put_text(object, "errno", error);
	SCOPED(free_pointer) char *end = thread_snapshot_end(&call->thread);
	json_put_text(object, "end", end);
	dump_write_stack_json(stream, object, &call->thread.trace);
	fputc('\n', stream);
}

#include "ui/report/dump/dump_crash.h"

#include <inttypes.h>

#include "resolve/base/containers.h"
#include "ui/report/text.h"

static void write_cause(FILE *stream, const struct crash *crash, pid_t pid)
{
	if (!crash->cause && !crash->has_address)
		return;
	fputs("  cause: ", stream);
	text_print(stream, crash->cause ? crash->cause : "a fault");
	if (crash->code) {
		fputs(" (", stream);
		text_print(stream, crash->code);
		fputc(')', stream);
	}
	if (crash->has_address)
		fprintf(stream, ", fault address 0x%" PRIx64, crash->address);
	if (crash->sender == pid)
		fputs(" by the process itself", stream);
	else if (crash->sender)
		fprintf(stream, " by process %d", crash->sender);
	fputc('\n', stream);
}

static void write_line(FILE *stream, const char *start, const char *text)
{
	if (!text)
		return;
	fputs(start, stream);
	text_print(stream, text);
	fputc('\n', stream);
}

// What reports an error, and may be linked into the program: Rust's, a sanitizer's, a static libc.
static bool is_reporter(const struct source_frame *source, const char *module, bool inlined)
{
	static const char *const modules[] = { "libasan.so",  "libtsan.so",   "libubsan.so",
					       "libgcc_s.so", "libc++abi.so", "libclang_rt.",
					       VDSO_NAME };
	static const char *const functions[] = { "__",	    "_Unwind_",	     "core::",
						 "alloc::", "panic_abort::", "rust_" };
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		if (string_starts_with(module, modules[i]))
			return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		if (string_starts_with(source->function + (source->function[0] == '<'),
				       functions[i]))
			return true;
	}
	return image_name_is_libc(module) || source_is_standard(source, module, inlined) ||
	       string_has_word("abort raise gsignal pthread_kill", source->function);
}

// The innermost function of the program's own, or NULL if that is the innermost of all.
static const struct source_frame *find_own_function(const struct trace *trace, bool *throws)
{
	vec_each(frame, trace->frames) {
		const struct naming *naming = frame->site->naming;
		if (!naming || frame->site->kind == SITE_KERNEL || frame->site->kind == SITE_LABEL)
			continue;
		const char *module =
			frame->module ? lbasename(frame->module->path) : frame->site->module;
		for (size_t level = 0; level < naming->count; level++) {
			const struct source_frame *source = &naming->frames[level];
			*throws |=
				string_has_word("__cxa_throw __cxa_rethrow", naming->symbol ?: "");
			if (!is_reporter(source, module, level + 1 < naming->count))
				return (frame > trace->frames || level) && naming->symbol ? source
											  : NULL;
		}
	}
	return NULL;
}

static void write_place(FILE *stream, const char *start, const struct source_frame *source)
{
	fputs(start, stream);
	text_print(stream, source->function);
	if (source->file && source->line) {
		fputs(" at ", stream);
		text_print(stream, source_file_name(source->file));
		fprintf(stream, ":%u", source->line);
	}
	fputc('\n', stream);
}

void dump_write_crash(FILE *stream, const struct thread_snapshot *thread, pid_t pid)
{
	const struct crash *crash = &thread->crash;
	if (!crash->signal)
		return;
	write_cause(stream, crash, pid);
	write_line(stream, "  the address: ", crash->region);
	write_line(stream, "  the C library said: ", crash->message);
	write_line(stream, "  uncaught exception ", crash->exception);
	write_line(stream, "  its message: ", crash->exception_message);
	bool throws = false;
	const struct source_frame *own = find_own_function(&thread->trace, &throws);
	if (own)
		write_place(stream, crash->exception && throws ? "  thrown in " : "  in ", own);
}

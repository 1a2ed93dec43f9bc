#include "resolve/image/demangle.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#define MAX_DEMANGLED 16384 // Substitutions let a short name expand without bound.

struct output {
	size_t length;
	char text[MAX_DEMANGLED];
	jmp_buf overflow;
};

static void append(const char *text, size_t length, void *context)
{
	struct output *output = context;
	if (length > MAX_DEMANGLED - output->length)
		longjmp(output->overflow, 1);
	memcpy(output->text + output->length, text, length);
	output->length += length;
}

// Rust goes first, since its legacy names are valid C++ ones too.
static bool run_demanglers(const char *mangled, struct output *output)
{
	if (setjmp(output->overflow))
		return false;
	output->length = 0;
	if (rust_demangle_callback(mangled, DMGL_PARAMS, append, output))
		return true;
	output->length = 0;
	return cplus_demangle_v3_callback(mangled, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP, append,
					  output);
}

const char *demangle(struct strings *pool, const char *mangled)
{
	struct output output;
	if (mangled[0] != '_' || (mangled[1] != 'Z' && mangled[1] != 'R') ||
	    !run_demanglers(mangled, &output))
		return NULL;
	return strings_add_bytes(pool, output.text, output.length);
}

// Past the brackets that open at @text, if any do.
static const char *skip_brackets(const char *text, char open, char close)
{
	int depth = 0;
	for (const char *at = text; *text == open && *at; at++) {
		depth += (*at == open) - (*at == close);
		if (!depth)
			return at + 1;
	}
	return text;
}

const char *demangle_shorten_lambdas(struct strings *pool, const char *name)
{
	static const char call[] = "}::operator()";
	if (!strstr(name, call) || !strstr(name, "{lambda("))
		return name;
	SCOPED(free_pointer) char *text = xstrdup(name);
	size_t length = 0;
	while (*name) {
		if (string_starts_with(name, "{lambda()#")) {
			length = (size_t)(stpcpy(text + length, "{lambda") - text);
			name += strlen("{lambda()");
		} else if (string_starts_with(name, call)) {
			text[length++] = '}';
			name = skip_brackets(skip_brackets(name + strlen(call), '<', '>'), '(',
					     ')');
			name += string_starts_with(name, " const") ? strlen(" const") : 0;
		} else {
			text[length++] = *name++;
		}
	}
	return strings_add_bytes(pool, text, length);
}

static const char *demangle_prefix(struct strings *pool, const char *symbol, size_t length)
{
	SCOPED(free_pointer) char *plain = xstrndup(symbol, length);
	const char *demangled = demangle(pool, plain);
	return demangled ? demangled : strings_add(pool, plain);
}

const char *demangle_symbol(struct strings *pool, const char *symbol)
{
	return demangle_prefix(pool, symbol, strcspn(symbol + 1, "@") + 1);
}

const char *demangle_origin(struct strings *pool, const char *symbol)
{
	static const char *const suffixes[] = { ".cold",      ".part.", ".isra.",     ".constprop.",
						".lto_priv.", ".llvm.", ".localalias" };
	size_t length = strcspn(symbol + 1, "@") + 1;
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *suffix = strstr(symbol + 1, suffixes[i]);
		const char *rest = suffix ? suffix + strlen(suffixes[i]) : "";
		// What follows must be a number or another suffix: Go has main.coldStart.
		if (suffix && (!*rest || strchr(".0123456789", *rest)))
			length = MIN(length, (size_t)(suffix - symbol));
	}
	return demangle_shorten_lambdas(pool, demangle_prefix(pool, symbol, length));
}

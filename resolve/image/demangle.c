#include "resolve/image/demangle.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#define MAX_DEMANGLED 16384 // Substitutions let a short name expand without bound.
#define MAX_D_SYMBOL 4096
#define MAX_D_EXPANSION (1 << 20)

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

/**
 * libiberty's D demangler cannot be stopped, and a type may refer twice to the one before it, and
 * so on. This bounds its work from above. A reference is Q, then a distance in base 26 whose last
 * digit is in lower case. One to an identifier, which starts with its length, cannot nest.
 */
static bool d_expansion_is_bounded(const char *mangled)
{
	uint32_t work_before[MAX_D_SYMBOL + 1];
	work_before[0] = 0;
	for (size_t at = 0; mangled[at]; at++) {
		if (at == MAX_D_SYMBOL || work_before[at] > MAX_D_EXPANSION)
			return false;
		work_before[at + 1] = work_before[at] + 1;
		if (mangled[at] != 'Q')
			continue;
		size_t distance = 0;
		const char *digit = mangled + at + 1;
		for (; *digit >= 'A' && *digit <= 'Z' && distance <= at; digit++)
			distance = (distance + (size_t)(*digit - 'A')) * 26;
		distance += *digit >= 'a' && *digit <= 'z' ? (size_t)(*digit - 'a') : at + 1;
		if (distance <= at && !isdigit((unsigned char)mangled[at - distance]))
			work_before[at + 1] += work_before[at] - work_before[at - distance];
	}
	return true;
}

static const char *demangle_d(struct strings *pool, const char *mangled)
{
	SCOPED(free_pointer)
	char *name = d_expansion_is_bounded(mangled) ? dlang_demangle(mangled, DMGL_PARAMS) : NULL;
	return name && strlen(name) <= MAX_DEMANGLED ? strings_add(pool, name) : NULL;
}

bool demangle_applies(const char *symbol)
{
	return symbol[0] == '_' && symbol[1] && strchr("ZRD", symbol[1]);
}

const char *demangle(struct strings *pool, const char *mangled)
{
	struct output output;
	if (!demangle_applies(mangled))
		return NULL;
	if (mangled[1] == 'D')
		return demangle_d(pool, mangled);
	return run_demanglers(mangled, &output)
		       ? strings_add_bytes(pool, output.text, output.length)
		       : NULL;
}

const char *demangle_ada(struct strings *pool, const char *symbol)
{
	// A nested subprogram has a number after a dot. What cannot be decoded comes back in <>.
	SCOPED(free_pointer) char *stem = xstrndup(symbol, strcspn(symbol, ".@"));
	SCOPED(free_pointer) char *name = ada_demangle(stem, 0);
	return name[0] == '<' ? NULL : strings_add(pool, name);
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
	// Of the demanglers, only that of C++ knows of clones.
	const char *suffix = demangle_suffix(symbol);
	if (string_starts_with(symbol, "_D") && suffix[0] == '.')
		return strings_format(pool, "%s%s", demangle_origin(pool, symbol), suffix);
	return demangle_prefix(pool, symbol, strcspn(symbol + 1, "@") + 1);
}

const char *demangle_suffix(const char *symbol)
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
	return symbol + length;
}

const char *demangle_origin(struct strings *pool, const char *symbol)
{
	size_t length = (size_t)(demangle_suffix(symbol) - symbol);
	return demangle_shorten_lambdas(pool, demangle_prefix(pool, symbol, length));
}

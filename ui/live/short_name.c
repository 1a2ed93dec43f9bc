#include "ui/live/short_name.h"

#include <limits.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/report/text.h"

#define ELLIPSIS "…"
#define MAX_DEPTH 8
#define ALL INT_MAX

// What a name keeps. Each is tried in turn, until the name fits.
static const struct cut {
	int template_depth; // Arguments that are nested deeper become <…>.
	bool parameters;
	int components; // Of a::b::c, counted from the right.
	bool brackets; // Whether <…> and (…) stay at all.
} cuts[] = {
	{ ALL, true, ALL, true }, { 1, true, ALL, true }, { 1, true, 2, true },
	{ 1, false, 2, true },	  { 0, false, 2, true },  { 0, false, 2, false },
	{ 0, false, 1, false },
};

static void append(char **text, const char *more, size_t length)
{
	if (length)
		memcpy(arraddnptr(*text, length), more, length);
}

static bool is_word(char character)
{
	return !strchr(" ,<>()[]{}*&:", character);
}

// The length of "operator<<" or the like at @at, whose brackets open nothing; else 0.
static size_t operator_length(const char *name, const char *at)
{
	const size_t length = strlen("operator");
	if (strncmp(at, "operator", length) != 0 || (at > name && is_word(at[-1])))
		return 0;
	return length + (strncmp(at + length, "()", 2) == 0 ? 2 : strspn(at + length, "<>=-/"));
}

// Past the next unit of @name: a bracket with all inside it, an operator, an arrow or a byte.
static const char *skip_unit(const char *name, const char *at)
{
	int depth = 0;
	do {
		depth += (*at == '<' || *at == '(' || *at == '{') -
			 (*at == '>' || *at == ')' || *at == '}');
		size_t length = *at == 'o' ? operator_length(name, at) : 0;
		at += length ? length : at[0] == '-' && at[1] == '>' ? 2 : 1;
	} while (depth > 0 && *at);
	return at;
}

// Drop the directories of paths, and the namespaces of names that are inside brackets.
static char *unqualify(const char *name)
{
	static const char anonymous[] = "(anonymous namespace)::";
	char *text = NULL;
	const char *unit_end = name;
	for (const char *at = name; *at;) {
		bool inside = at < unit_end;
		unit_end = inside ? unit_end : skip_unit(name, at);
		bool directory = *at == '/' && (at - name < 8 || !operator_length(name, at - 8));
		bool qualifier = inside && strncmp(at, "::", 2) == 0 && is_word(at[-1]);
		if (strncmp(at, anonymous, strlen(anonymous)) == 0) {
			at += strlen(anonymous);
		} else if (directory || qualifier) {
			while (arrlen(text) && is_word(arrlast(text)))
				arrsetlen(text, arrlenu(text) - 1);
			at += directory ? 1 : 2;
		} else {
			arrput(text, *at++);
		}
	}
	arrput(text, '\0');
	return text;
}

static void copy_units(char **text, const char *name, const char *at, const char *end, int depth,
		       const struct cut *cut)
{
	for (const char *next; at < end; at = next) {
		next = skip_unit(name, at);
		// Rust's <Type as Trait>::method and Go's pkg.(*Type).method open no arguments.
		bool arguments = at > name && at[-1] != '.' && at[-1] != ':' && next - at > 2;
		bool angle = *at == '<' && next[-1] == '>';
		bool round = *at == '(' && next[-1] == ')';
		if (!angle && !round) {
			append(text, at, (size_t)(next - at));
		} else if (!cut->brackets && (arguments || next - at == 2)) {
			next += strncmp(next, " const", 6) == 0 ? 6 : 0;
		} else {
			arrput(*text, *at);
			if (arguments && (angle ? depth >= cut->template_depth : !cut->parameters))
				append(text, ELLIPSIS, strlen(ELLIPSIS));
			else if (cut->template_depth == ALL || depth > MAX_DEPTH)
				append(text, at + 1, (size_t)(next - at - 2));
			else
				copy_units(text, name, at + 1, next - 1, depth + 1, cut);
			arrput(*text, next[-1]);
		}
	}
}

// Where the last @count components start. A lambda's are not counted, since they name nothing.
static const char *last_components(const char *name, int count)
{
	const char **starts = NULL;
	arrput(starts, name);
	for (const char *at = name; *at; at = skip_unit(name, at)) {
		if (strncmp(at, "::", 2) == 0 && at[2] != '{' && at[2] != '<' &&
		    (at == name || at[-1] != '}'))
			arrput(starts, at + 2);
	}
	const char *start = starts[MAX(arrlen(starts) - count, 0)];
	arrfree(starts);
	return start;
}

char *name_shorten(const char *name, int width)
{
	if (text_length(name) <= width)
		return xstrdup(name);
	char *plain = unqualify(name);
	char *text = NULL;
	for (const struct cut *cut = cuts; cut < cuts + ARRAY_SIZE(cuts); cut++) {
		vec_clear(text);
		const char *start = last_components(plain, cut->components);
		copy_units(&text, start, start, start + strlen(start), 0, cut);
		arrput(text, '\0');
		if (text_length(text) <= width)
			break;
	}
	char *result = xstrdup(text[0] ? text : name);
	arrfree(plain);
	arrfree(text);
	return result;
}

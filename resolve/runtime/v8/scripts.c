#include "resolve/runtime/v8/scripts.h"

#include <ctype.h>

#include "resolve/base/scoped.h"
#include "resolve/runtime/v8/heap.h"

#define MAX_SOURCE (128 << 20) // In characters.
#define MAX_LINES (2 << 20)
#define CHUNK 65536

enum {
	SCRIPT_LINE_OFFSET = 24,
	SCRIPT_ID = 64,
};

static void script_destroy(struct v8_script *script)
{
	arrfree(script->line_starts);
	free(script);
}

void v8_forget_scripts(struct v8 *v8)
{
	hash_release(v8->scripts, script_destroy);
	vec_each(script, v8->replaced_scripts)
		script_destroy(*script);
	arrfree(v8->replaced_scripts);
	memset(v8->recent_scripts, 0, sizeof(v8->recent_scripts));
}

static struct v8_script_identity read_identity(struct v8 *v8, uint64_t script)
{
	return (struct v8_script_identity){ v8_field(v8, script, SCRIPT_ID),
					    v8_field(v8, script, v8->layout.script.source),
					    v8_field(v8, script, v8->layout.script.name) };
}

static bool has_identity(struct v8 *v8, uint64_t script, struct v8_script_identity identity)
{
	struct v8_script_identity found = read_identity(v8, script);
	return v8_type(v8, script) == v8->layout.type.script &&
	       memcmp(&found, &identity, sizeof(identity)) == 0;
}

static bool has_identity_now(struct v8 *v8, uint64_t script, struct v8_script_identity identity)
{
	memory_refresh(&v8->runtime.memory);
	return has_identity(v8, script, identity);
}

bool v8_script_is_unchanged(struct v8 *v8, struct v8_script *script)
{
	if (script->age.checked_at >= v8->sampled_at)
		return true;
	if (v8_type(v8, script->address) != v8->layout.type.script ||
	    v8_field(v8, script->address, SCRIPT_ID) != script->identity.id)
		return false;
	script->age.checked_at = v8->read_at;
	return true;
}

// The index of the first unit from @at on that may end a line, or @count.
static uint32_t skip_line(const uint16_t *units, uint32_t at, uint32_t count)
{
	// Eight at a time, as a source may have many millions.
	typedef uint16_t lanes __attribute__((vector_size(16)));
	for (; at + 8 <= count; at += 8) {
		lanes some;
		uint64_t hits[2];
		memcpy(&some, units + at, sizeof(some));
		some = (lanes)((some == '\n') | (some == '\r') | ((some | 1) == 0x2029));
		memcpy(hits, &some, sizeof(hits));
		if (hits[0] | hits[1])
			break;
	}
	while (at < count && units[at] != '\n' && units[at] != '\r' && (units[at] | 1) != 0x2029)
		at++;
	return at;
}

static void add_lines(struct v8_script *script, const uint16_t *units, uint32_t count)
{
	for (uint32_t i = 0; (i = skip_line(units, i, count)) < count; i++) {
		if (units[i] == '\n' && (i ? units[i - 1] == '\r' : script->ends_in_return))
			(void)arrpop(script->line_starts);
		arrput(script->line_starts, script->scanned + i + 1);
	}
	script->ends_in_return = units[count - 1] == '\r';
	script->scanned += count;
}

// Scan the next part of the source. False if there is none, or if it cannot be read just now.
static bool scan_more(struct v8 *v8, struct v8_script *script)
{
	if (script->length <= (int32_t)script->scanned || arrlen(script->line_starts) > MAX_LINES)
		return false;
	uint32_t count = MIN((uint32_t)script->length - script->scanned, CHUNK);
	SCOPED(free_pointer) uint16_t *units = XNEWVEC(uint16_t, count);
	struct v8_script_identity before = read_identity(v8, script->address);
	if (before.id != script->identity.id ||
	    v8_string_length(v8, before.source) != script->length ||
	    !v8_string_read(v8, before.source, script->scanned, count, units))
		return false;
	// Had the collector moved the string meanwhile, the script would point elsewhere now.
	if (!has_identity_now(v8, script->address, before))
		return false;
	size_t capacity = arrcap(script->line_starts);
	add_lines(script, units, count);
	v8->cached_bytes += (arrcap(script->line_starts) - capacity) * sizeof(uint32_t);
	return true;
}

static void decode_escapes(char *text)
{
	char *out = text;
	for (; *text; text++, out++) {
		*out = *text;
		if (text[0] == '%' && isxdigit((unsigned char)text[1]) &&
		    isxdigit((unsigned char)text[2])) {
			*out = (char)strtol((char[]){ text[1], text[2], 0 }, NULL, 16);
			text += 2;
		}
	}
	*out = '\0';
}

// A module is named by its URL, which may hold a query, a password, or the whole source.
static const char *file_of_name(struct v8 *v8, const char *name)
{
	if (!name || !name[0])
		return "<eval>";
	if (strncasecmp(name, "data:", strlen("data:")) == 0)
		return "<data URL>";
	size_t scheme = strspn(name, "abcdefghijklmnopqrstuvwxyz+-");
	if (!string_starts_with(name + scheme, "://"))
		return name;
	SCOPED(free_pointer) char *url = xstrndup(name, strcspn(name, "?#"));
	char *host = url + scheme + strlen("://");
	const char *password_end = memrchr(host, '@', strcspn(host, "/"));
	if (!string_starts_with(url, "file:///"))
		return strings_format(&v8->names, "%.*s%s", (int)(host - url), url,
				      password_end ? password_end + 1 : host);
	decode_escapes(host);
	return strings_add(&v8->names, host);
}

static struct v8_script *load(struct v8 *v8, uint64_t address)
{
	struct v8_script *script = XCNEW(struct v8_script);
	script->address = address;
	script->identity = read_identity(v8, address);
	script->age = (struct v8_age){ clock_now(), v8->read_at };
	const char *name = v8_text(v8, script->identity.name);
	script->is_file = name && (name[0] == '/' || string_starts_with(name, "file:") ||
				   string_starts_with(name, "node:"));
	if (!name || !name[0])
		name = v8_text(v8, v8_field(v8, address, v8->layout.script.source_url));
	script->file = file_of_name(v8, name);
	script->first_line = v8_smi(v8_field(v8, address, SCRIPT_LINE_OFFSET));
	script->length = v8_string_length(v8, script->identity.source);
	script->length = script->length > MAX_SOURCE ? -1 : script->length;
	if (!has_identity_now(v8, address, script->identity)) {
		script_destroy(script);
		return NULL;
	}
	if (!script->is_file)
		v8->generated_at = script->age.loaded_at;
	v8->cached_bytes += sizeof(*script);
	return script;
}

struct v8_script *v8_script_recall(const struct v8 *v8, uint64_t address)
{
	struct v8_script *script;
	HASH_FIND(hh, v8->scripts, &address, sizeof(address), script);
	return script;
}

struct v8_script *v8_script_find(struct v8 *v8, uint64_t address)
{
	if (v8_type(v8, address) != v8->layout.type.script)
		return NULL;
	struct v8_script *script = v8_script_recall(v8, address);
	if (script && has_identity(v8, address, script->identity))
		return script;
	if (script) {
		HASH_DEL(v8->scripts, script);
		arrput(v8->replaced_scripts, script);
	}
	script = load(v8, address);
	if (script)
		HASH_ADD(hh, v8->scripts, address, sizeof(address), script);
	return script;
}

unsigned v8_script_line(struct v8 *v8, struct v8_script *script, int32_t position)
{
	if (position < 0 || position > script->length)
		return 0;
	// The collector may move a young source while it is being read.
	for (int failures = 0; (int32_t)script->scanned < MIN(position + 1, script->length);) {
		if (!scan_more(v8, script) && ++failures == 2)
			return 0;
	}
	size_t before = vec_bisect(start, script->line_starts, *start <= (uint32_t)position);
	return (unsigned)MAX((int64_t)before + 1 + script->first_line, 0);
}

#include "resolve/runtime/v8/scripts.h"

#include <ctype.h>

#include "resolve/base/scoped.h"
#include "resolve/runtime/v8/heap.h"

#define MAX_SOURCE (128 << 20) // In characters.
#define MAX_LINES (2 << 20)
#define CHUNK 32768

enum {
	SCRIPT_LINE_OFFSET = 24,
	SCRIPT_ID = 64,
};

struct script_identity {
	uint64_t id, source, name;
};

struct v8_script {
	uint64_t address;
	struct script_identity identity;
	const char *file;
	int32_t first_line;
	uint64_t *line_starts; // A vector. The last is past the end of the source.
	UT_hash_handle hh;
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
}

uint64_t v8_script_id(struct v8 *v8, uint64_t script)
{
	return v8_field(v8, script, SCRIPT_ID);
}

static struct script_identity read_identity(struct v8 *v8, uint64_t script)
{
	return (struct script_identity){ v8_script_id(v8, script),
					 v8_field(v8, script, v8->layout.script.source),
					 v8_field(v8, script, v8->layout.script.name) };
}

static bool has_identity(struct v8 *v8, const struct v8_script *script)
{
	struct script_identity identity = read_identity(v8, script->address);
	return memcmp(&identity, &script->identity, sizeof(identity)) == 0;
}

// A vector; NULL if the source cannot be read.
static uint64_t *find_line_starts(struct v8 *v8, uint64_t source)
{
	int32_t length = v8_string_length(v8, source);
	if (length < 0 || length > MAX_SOURCE)
		return NULL;
	SCOPED(free_pointer) uint16_t *units = XNEWVEC(uint16_t, CHUNK);
	uint64_t *starts = NULL;
	arrput(starts, 0);
	uint64_t after_return = UINT64_MAX;
	for (uint32_t start = 0; start < (uint32_t)length; start += CHUNK) {
		uint32_t count = MIN((uint32_t)length - start, CHUNK);
		if (arrlen(starts) > MAX_LINES ||
		    !v8_string_read(v8, source, start, count, units)) {
			arrfree(starts);
			return NULL;
		}
		for (uint32_t i = 0; i < count; i++) {
			unsigned unit = units[i];
			if (unit != '\n' && unit != '\r' && (unit | 1) != 0x2029)
				continue;
			if (unit == '\n' && start + i == after_return)
				(void)arrpop(starts);
			arrput(starts, start + i + 1);
			after_return = unit == '\r' ? start + i + 1 : UINT64_MAX;
		}
	}
	arrput(starts, (uint64_t)length + 1);
	return starts;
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
	const char *name = v8_text(v8, script->identity.name);
	if (!name || !name[0])
		name = v8_text(v8, v8_field(v8, address, v8->layout.script.source_url));
	script->file = file_of_name(v8, name);
	script->first_line = v8_smi(v8_field(v8, address, SCRIPT_LINE_OFFSET));
	script->line_starts = find_line_starts(v8, script->identity.source);
	// Had the collector moved either string meanwhile, the script would point elsewhere now.
	memory_refresh(&v8->runtime.memory);
	if (v8_type(v8, address) != v8->layout.type.script || !has_identity(v8, script)) {
		script_destroy(script);
		return NULL;
	}
	v8->cached_bytes += sizeof(*script) + arrcap(script->line_starts) * sizeof(uint64_t);
	return script;
}

const struct v8_script *v8_script_find(struct v8 *v8, uint64_t address)
{
	if (v8_type(v8, address) != v8->layout.type.script)
		return NULL;
	struct v8_script *script;
	HASH_FIND(hh, v8->scripts, &address, sizeof(address), script);
	if (script && has_identity(v8, script))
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

const char *v8_script_file(const struct v8_script *script)
{
	return script->file;
}

unsigned v8_script_line(const struct v8_script *script, int32_t position)
{
	size_t count = arrlenu(script->line_starts);
	size_t rank = sorted_rank(script->line_starts, count, sizeof(uint64_t), (uint64_t)position);
	return rank < count ? (unsigned)MAX((int64_t)rank + script->first_line, 0) : 0;
}

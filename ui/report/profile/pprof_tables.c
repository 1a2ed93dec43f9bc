#include "ui/report/profile/pprof_tables.h"

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "ui/report/profile/stand_in.h"
#include "ui/report/text.h"

struct pprof_string {
	uint64_t index;
	UT_hash_handle hh;
	char text[];
};

struct function_strings {
	uint64_t name, file;
};

struct pprof_function {
	struct function_strings key;
	uint64_t id;
	UT_hash_handle hh;
};

// A segment of a file, at its link address. Processes that load it elsewhere share it.
struct pprof_mapping {
	const void *key; // The segment, or else the name of the module.
	uint64_t id;
	const struct site *site; // Any of its own.
	const struct segment *segment; // NULL for code that has no file.
	bool has_lines;
	UT_hash_handle hh;
};

uint64_t pprof_string(struct pprof *pprof, const char *text)
{
	size_t length = strlen(text);
	struct pprof_string *string;
	HASH_FIND(hh, pprof->strings, text, length, string);
	if (string)
		return string->index;
	string = xmalloc(sizeof(*string) + length + 1);
	string->index = HASH_COUNT(pprof->strings);
	memcpy(string->text, text, length + 1);
	HASH_ADD_KEYPTR(hh, pprof->strings, string->text, length, string);
	// pprof prints names to a terminal as they are.
	SCOPED(free_pointer) char *escaped = text_escape(text);
	proto_put_string(&pprof->file.top, PROFILE_STRING, escaped);
	return string->index;
}

void pprof_open(struct pprof *pprof, FILE *stream)
{
	*pprof = (struct pprof){ 0 };
	proto_file_open(&pprof->file, stream);
	pprof_string(pprof, "");
}

// It gets no system name, or pprof would cut whatever looks like a template out of its name.
static uint64_t function_id(struct pprof *pprof, const struct source_frame *source)
{
	struct function_strings key = { 0 };
	key.name = pprof_string(pprof, source->function);
	key.file = pprof_string(pprof, source->file ? source->file : "");
	struct pprof_function *function;
	HASH_FIND(hh, pprof->functions, &key, sizeof(key), function);
	if (function)
		return function->id;
	function = XNEW(struct pprof_function);
	*function = (struct pprof_function){ .key = key, .id = HASH_COUNT(pprof->functions) + 1 };
	HASH_ADD(hh, pprof->functions, key, sizeof(key), function);
	struct proto message = { 0 };
	proto_put_number(&message, FUNCTION_ID, function->id);
	proto_put_number(&message, FUNCTION_NAME, key.name);
	proto_put_number(&message, FUNCTION_FILE, key.file);
	proto_put_nested(&pprof->file.top, PROFILE_FUNCTION, &message);
	return function->id;
}

static struct pprof_mapping *mapping_of(struct pprof *pprof, const struct site *site)
{
	const struct segment *segment =
		site->image ? image_segment_at(site->image, site->address) : NULL;
	const void *key = segment ? (const void *)segment : site->module;
	struct pprof_mapping *mapping;
	HASH_FIND_PTR(pprof->mappings, &key, mapping);
	if (mapping)
		return mapping;
	mapping = XNEW(struct pprof_mapping);
	*mapping = (struct pprof_mapping){
		.key = key, .id = HASH_COUNT(pprof->mappings) + 1, .site = site, .segment = segment
	};
	HASH_ADD_PTR(pprof->mappings, key, mapping);
	return mapping;
}

static void put_line(struct pprof *pprof, struct proto *location, const struct source_frame *source)
{
	struct proto line = { 0 };
	proto_put_number(&line, LINE_FUNCTION_ID, function_id(pprof, source));
	proto_put_number(&line, LINE_NUMBER, source->line);
	proto_put_nested(location, LOCATION_LINE, &line);
}

static void put_location(struct pprof *pprof, const struct site *site, uint64_t id)
{
	const struct naming *naming = site->naming;
	struct proto location = { 0 };
	proto_put_number(&location, LOCATION_ID, id);
	proto_put_number(&location, LOCATION_ADDRESS, site->address.v);
	if (site->module[0]) {
		struct pprof_mapping *mapping = mapping_of(pprof, site);
		mapping->has_lines |= naming && naming->frames[0].line;
		proto_put_number(&location, LOCATION_MAPPING_ID, mapping->id);
	}
	for (size_t i = 0; naming && i < naming->count; i++)
		put_line(pprof, &location, &naming->frames[i]);
	if (!naming) {
		SCOPED(free_pointer) char *stand_in = stand_in_name(site);
		put_line(pprof, &location, &(struct source_frame){ .function = stand_in });
	}
	proto_put_nested(&pprof->file.top, PROFILE_LOCATION, &location);
}

uint64_t pprof_location(struct pprof *pprof, const struct site *site)
{
	while (arrlenu(pprof->locations) <= site->id)
		arrput(pprof->locations, 0);
	if (!pprof->locations[site->id]) {
		pprof->locations[site->id] = ++pprof->location_count;
		put_location(pprof, site, pprof->location_count);
	}
	return pprof->locations[site->id];
}

static void put_mapping(struct pprof *pprof, const struct pprof_mapping *mapping)
{
	const struct segment *segment = mapping->segment;
	const struct image *image = mapping->site->image;
	struct proto message = { 0 };
	proto_put_number(&message, MAPPING_ID, mapping->id);
	if (segment) {
		proto_put_number(&message, MAPPING_START, segment->start.v);
		proto_put_number(&message, MAPPING_LIMIT, segment->start.v + segment->memory_size);
		proto_put_number(&message, MAPPING_OFFSET, segment->offset);
		proto_put_number(&message, MAPPING_FILE, pprof_string(pprof, image->path));
		proto_put_number(&message, MAPPING_BUILD_ID,
				 pprof_string(pprof, build_id_format(&image->build_id).hex));
	} else {
		proto_put_number(&message, MAPPING_LIMIT, UINT64_MAX);
		proto_put_number(&message, MAPPING_FILE,
				 pprof_string(pprof, mapping->site->module));
	}
	// Even without symbols, or pprof would name each address after the nearest one.
	proto_put_number(&message, MAPPING_HAS_FUNCTIONS, true);
	proto_put_number(&message, MAPPING_HAS_FILES, mapping->has_lines);
	proto_put_number(&message, MAPPING_HAS_LINES, mapping->has_lines);
	proto_put_number(&message, MAPPING_HAS_INLINES, mapping->has_lines);
	proto_put_nested(&pprof->file.top, PROFILE_MAPPING, &message);
}

// Readers take the first mapping for the program's.
static const struct pprof_mapping *find_program(const struct pprof *pprof, const char *name)
{
	const struct pprof_mapping *program = NULL;
	hash_each(mapping, pprof->mappings) {
		const char *module = mapping->site->module;
		if (!mapping->segment || module[0] == '[' || strstr(module, ".so"))
			continue;
		if (strncmp(module, name, strlen(name)) == 0)
			return mapping;
		program = program ? program : mapping;
	}
	return program;
}

void pprof_close(struct pprof *pprof, const char *process_name)
{
	const struct pprof_mapping *program = find_program(pprof, process_name);
	if (program)
		put_mapping(pprof, program);
	hash_each(mapping, pprof->mappings) {
		if (mapping != program)
			put_mapping(pprof, mapping);
	}
	proto_file_close(&pprof->file);
	hash_release(pprof->strings, free);
	hash_release(pprof->functions, free);
	hash_release(pprof->mappings, free);
	arrfree(pprof->locations);
}

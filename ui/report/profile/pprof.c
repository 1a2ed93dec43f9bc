// pprof's gzipped profile.proto. Repeated fields may be interleaved, so each string, function and
// location is written when a sample first needs it.
#include <sys/utsname.h>

#include "resolve/base/scoped.h"
#include "ui/report/profile/formats.h"
#include "ui/report/profile/owners.h"
#include "ui/report/profile/pprof_fields.h"
#include "ui/report/profile/proto_file.h"
#include "ui/report/text.h"

struct pprof_string {
	uint64_t index;
	UT_hash_handle hh;
	char text[];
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

struct pprof {
	struct proto_file file;
	const char *hosts; // Of the whole profile, with spaces between their names.
	struct pprof_string *strings; // A hash map.
	struct pprof_mapping *mappings; // The same.
	// Vectors, by ID, of what has been written: for a place, the line that it was written for.
	const void **places, **sites;
	struct stack_frame *frames; // A vector, for scratch.
};

static const void **slot_of(const void ***written, uint32_t id)
{
	while (arrlenu(*written) <= id)
		arrput(*written, NULL);
	return &(*written)[id];
}

static uint64_t pprof_string(struct pprof *pprof, const char *text)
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

// It gets no system name, or pprof would cut whatever looks like a template out of its name.
static uint64_t function_id(struct pprof *pprof, const struct place *line)
{
	// pprof's functions have one file each, so a line in another file is a function of its own.
	const struct place *first = *slot_of(&pprof->places, line->as[BY_FUNCTION]->id);
	uint32_t id = first && first->file != line->file ? line->id : line->as[BY_FUNCTION]->id;
	if (!*slot_of(&pprof->places, id)) {
		pprof->places[id] = line;
		struct proto message = { 0 };
		proto_put_number(&message, FUNCTION_ID, id + 1);
		proto_put_number(&message, FUNCTION_NAME, pprof_string(pprof, line->name));
		proto_put_number(&message, FUNCTION_FILE,
				 pprof_string(pprof, line->file ? line->file : ""));
		proto_put_nested(&pprof->file.top, PROFILE_FUNCTION, &message);
	}
	return id + 1;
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

static uint64_t location_id(struct pprof *pprof, const struct site *site)
{
	if (*slot_of(&pprof->sites, site->id))
		return site->id + 1;
	pprof->sites[site->id] = site;
	const struct site_lines *lines = site_lines(site);
	struct proto location = { 0 };
	proto_put_number(&location, LOCATION_ID, site->id + 1);
	proto_put_number(&location, LOCATION_ADDRESS, site->address.v);
	if (site->kind != SITE_LABEL) {
		struct pprof_mapping *mapping = mapping_of(pprof, site);
		mapping->has_lines |= lines->lines[0]->line > 0;
		proto_put_number(&location, LOCATION_MAPPING_ID, mapping->id);
	}
	for (size_t i = 0; i < lines->count; i++) {
		struct proto line = { 0 };
		proto_put_number(&line, LINE_FUNCTION_ID, function_id(pprof, lines->lines[i]));
		proto_put_number(&line, LINE_NUMBER, lines->lines[i]->line);
		proto_put_nested(&location, LOCATION_LINE, &line);
	}
	proto_put_nested(&pprof->file.top, PROFILE_LOCATION, &location);
	return site->id + 1;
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
		if (!mapping->segment || !image_name_is_file(module) || strstr(module, ".so"))
			continue;
		if (strncmp(module, name, strlen(name)) == 0)
			return mapping;
		program = program ? program : mapping;
	}
	return program;
}

static void put_value_type(struct pprof *pprof, unsigned field, const char *type)
{
	struct proto message = { 0 };
	proto_put_number(&message, VALUE_TYPE_TYPE, pprof_string(pprof, type));
	proto_put_number(&message, VALUE_TYPE_UNIT, pprof_string(pprof, "nanoseconds"));
	proto_put_nested(&pprof->file.top, field, &message);
}

static void put_header(struct pprof *pprof, const struct tally *tally)
{
	struct proto *top = &pprof->file.top;
	const char *main_type = tally->query.cpu_only ? "cpu" : "wall";
	const struct recording_stats *stats = &tally->snapshot->stats;
	int64_t end = span_length(tally->query.span) ? tally_span(tally).end
						     : stats->elapsed - stats->unrecorded;
	int64_t start = stats->started_at + end - tally_length(tally);
	put_value_type(pprof, PROFILE_SAMPLE_TYPE, "cpu");
	if (!tally->query.cpu_only)
		put_value_type(pprof, PROFILE_SAMPLE_TYPE, "wall");
	proto_put_number(top, PROFILE_DEFAULT_SAMPLE_TYPE, pprof_string(pprof, main_type));
	put_value_type(pprof, PROFILE_PERIOD_TYPE, main_type);
	proto_put_number(top, PROFILE_PERIOD, (uint64_t)stats->period);
	proto_put_number(top, PROFILE_TIME, (uint64_t)start);
	proto_put_number(top, PROFILE_DURATION, (uint64_t)tally_length(tally));
	SCOPED(free_pointer)
	char *biased = stats->biased ? concat("biased: ", stats->biased, NULL) : NULL;
	if (biased)
		proto_put_number(top, PROFILE_COMMENT, pprof_string(pprof, biased));
}

// @kind is LABEL_STRING or LABEL_NUMBER.
static void put_label(struct pprof *pprof, struct proto *sample, const char *key, unsigned kind,
		      uint64_t value)
{
	struct proto label = { 0 };
	proto_put_number(&label, LABEL_KEY, pprof_string(pprof, key));
	proto_put_number(&label, kind, value);
	proto_put_nested(sample, SAMPLE_LABEL, &label);
}

static void put_owner(struct pprof *pprof, struct proto *sample, const struct thread_status *owner,
		      const struct tally *tally)
{
	put_label(pprof, sample, "process", LABEL_STRING,
		  pprof_string(pprof, owner->process_name.text));
	if (owners_name_process(tally, owner) == owner->command)
		put_label(pprof, sample, "command", LABEL_STRING,
			  pprof_string(pprof, owner->command));
	if (owner->container.text[0])
		put_label(pprof, sample, "container", LABEL_STRING,
			  pprof_string(pprof, owner->container.text));
	put_label(pprof, sample, "thread", LABEL_STRING, pprof_string(pprof, owner->name.text));
	put_label(pprof, sample, "pid", LABEL_NUMBER, (uint64_t)owner->pid);
	put_label(pprof, sample, "tid", LABEL_NUMBER, (uint64_t)owner->tid);
}

static void put_sample(struct pprof *pprof, const struct tally *tally, const struct charge *charge)
{
	struct proto sample = { 0 }, locations = { 0 }, values = { 0 };
	stack_list_frames(charge->stack, true, &pprof->frames);
	vec_each(frame, pprof->frames) {
		if (!frame->inlined)
			proto_append(&locations, location_id(pprof, frame->site));
	}
	proto_put_nested(&sample, SAMPLE_LOCATION_ID, &locations);
	proto_append(&values, (uint64_t)charge->weight.cpu);
	if (!tally->query.cpu_only)
		proto_append(&values, (uint64_t)charge->weight.wall);
	proto_put_nested(&sample, SAMPLE_VALUE, &values);
	const struct thread_time *owner = tally_thread(tally, charge->thread);
	const char *host = owner && owner->status->host ? owner->status->host : pprof->hosts;
	if (*host && !strchr(host, ' '))
		put_label(pprof, &sample, "host", LABEL_STRING, pprof_string(pprof, host));
	if (owner)
		put_owner(pprof, &sample, owner->status, tally);
	proto_put_nested(&pprof->file.top, PROFILE_SAMPLE, &sample);
	proto_file_flush(&pprof->file);
}

void profile_write_pprof(FILE *stream, const struct profile_report *report)
{
	const struct tally *tally = report->tally;
	struct utsname system = { 0 };
	uname(&system);
	struct pprof pprof = { .hosts = tally->snapshot->stats.hosts ?: system.nodename };
	proto_file_open(&pprof.file, stream);
	pprof_string(&pprof, "");
	put_header(&pprof, tally);
	vec_each(charge, tally->charges)
		put_sample(&pprof, tally, charge);
	const struct pprof_mapping *program =
		find_program(&pprof, tally->snapshot->stats.name.text);
	if (program)
		put_mapping(&pprof, program);
	hash_each(mapping, pprof.mappings) {
		if (mapping != program)
			put_mapping(&pprof, mapping);
	}
	proto_file_close(&pprof.file);
	hash_release(pprof.strings, free);
	hash_release(pprof.mappings, free);
	arrfree(pprof.places);
	arrfree(pprof.sites);
	arrfree(pprof.frames);
}

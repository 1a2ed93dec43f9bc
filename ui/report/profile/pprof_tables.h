// The strings, functions, locations and mappings of a pprof profile, each written once.
#pragma once

#include "resolve/catalog.h"
#include "ui/report/profile/protobuf.h"

// Field numbers, from profile.proto in pprof's source.
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT = 2,
	SAMPLE_LOCATION_ID = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3,
	LABEL_KEY = 1,
	LABEL_STRING = 2,
	LABEL_NUMBER = 3,
	MAPPING_ID = 1,
	MAPPING_START = 2,
	MAPPING_LIMIT = 3,
	MAPPING_OFFSET = 4,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILES = 8,
	MAPPING_HAS_LINES = 9,
	MAPPING_HAS_INLINES = 10,
	LOCATION_ID = 1,
	LOCATION_MAPPING_ID = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,
	LINE_FUNCTION_ID = 1,
	LINE_NUMBER = 2,
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
};

struct pprof {
	struct proto_file file;
	struct pprof_string *strings; // A hash map, as are the next two.
	struct pprof_function *functions;
	struct pprof_mapping *mappings;
	uint32_t *locations; // A vector, by site ID; 0 for one that is not yet written.
	uint32_t location_count;
};

void pprof_open(struct pprof *pprof, FILE *stream);

// These return the index or the ID.
uint64_t pprof_string(struct pprof *pprof, const char *text);
uint64_t pprof_location(struct pprof *pprof, const struct site *site);

// @process_name helps to tell the program from its libraries.
void pprof_close(struct pprof *pprof, const char *process_name);

// The "scope" of a JSON dump of all processes, or of a cgroup's.
#pragma once

#include <jansson.h>

#include "sampler/dump/survey.h"

json_t *survey_to_json(const struct survey *survey);

// The word for an enum survey_result, or NULL.
const char *survey_result_word(unsigned result);

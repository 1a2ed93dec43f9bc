// A wait as a JSON object.
#pragma once

#include <jansson.h>

#include "sampler/wait/wait_data.h"

json_t *wait_to_json(const struct wait *wait);

// From the values of "kind" and "owner_is". NULL or an unknown word gives 0.
enum wait_kind wait_kind_from_json(const char *name);
enum owner_state owner_state_from_json(const char *name);

// What a profile calls a site that the namer has not got to.
#pragma once

#include <inttypes.h>

#include "resolve/base/containers.h"
#include "resolve/catalog.h"

// Such as "libc.so.6+0x1a2b". The caller frees it.
static inline char *stand_in_name(const struct site *site)
{
	return xasprintf("%s+0x%" PRIx64, site->module, site->address.v);
}

// The addresses for --resolve, in the forms in which people paste them.
#pragma once

#include <stdint.h>

#include "resolve/base/error.h"
#include "resolve/base/strings.h"

struct pasted_address {
	uint64_t value; // In the file's own addresses, or else counted from @symbol.
	const char *module, *symbol; // NULL if the text names none.
	uint64_t live; // With @symbol: the address in the process.
	bool in_stack; // Then it is usually a return address.
};

// Append those of one line to the vector @ret. Their strings are in @pool.
struct error *addresses_parse(const char *line, struct strings *pool, struct pasted_address **ret);

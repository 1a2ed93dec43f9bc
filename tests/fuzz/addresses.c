#include "ui/cli/addresses.h"

#include "tests/fuzz/fuzz.h"

// Whatever names come out were in the line.
FUZZ(input)
{
	char *line = xmemdup(input->bytes.data, input->bytes.size, input->bytes.size + 1);
	struct strings pool = { 0 };
	struct pasted_address *addresses = NULL;
	error_destroy(addresses_parse(line, &pool, &addresses));
	vec_each(address, addresses) {
		assert(!address->module || (*address->module && strstr(line, address->module)));
		assert(!address->symbol || (address->in_stack && strstr(line, address->symbol)));
	}
	arrfree(addresses);
	strings_release(&pool);
	free(line);
}

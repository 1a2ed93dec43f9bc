// Rules for Go code, from its function table and from what its runtime's assembly is known to do.
#pragma once

#include "resolve/unwind/unwind_tables.h"

bool go_find_rule(struct unwind_tables *tables, const struct go_function *function,
		  const struct frame_query *query, struct rule_draft *ret);

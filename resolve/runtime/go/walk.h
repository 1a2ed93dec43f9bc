// Walks the stack of a goroutine that is not running, from where the runtime has left it.
#pragma once

#include "resolve/runtime/go/goroutine.h"
#include "resolve/runtime/go/places.h"

// Zero-initialise it. Using it again reuses its memory.
struct go_walk {
	const struct go_place **places; // A vector, innermost first.
	enum trace_end end;
};

void go_walk_stack(struct go_places *places, const struct goroutine *goroutine,
		   struct go_walk *ret);
bool go_walks_agree(const struct go_walk *a, const struct go_walk *b);

// What the function tables say of each address in goroutines' stacks, looked up once.
#pragma once

#include "resolve/runtime/go/program.h"

struct go_place {
	struct frame frame; // Without a site if there is no Go code there.
	int32_t frame_size; // -1 if the caller cannot be found from here.
	bool is_outermost;
	bool is_injected;
	bool can_be_returned_to;
	bool is_hidden; // Go's own tracebacks leave it out.
	bool starts_system_goroutine;
};

// It lasts for one listing, since sites are of an epoch. Set the first field, and zero the rest.
struct go_places {
	struct go_program *program;
	struct known_place *known;
	struct go_plugin *plugins; // A vector.
};

// Never NULL. Unless it is @exact, @pc is a return address.
const struct go_place *go_places_find(struct go_places *places, uint64_t pc, bool exact);
void go_places_release(struct go_places *places);

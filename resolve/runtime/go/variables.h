// Finds the runtime's variables by their contents, since a stripped program has no symbols.
#pragma once

#include "resolve/runtime/go/program.h"

// Where the type data starts, or 0.
uint64_t go_find_types(struct go_program *program);

// Each gives 0 if there is none, as there is no list of goroutines while the runtime starts.
uint64_t go_find_allgs(struct go_program *program);
uint64_t go_find_wait_reasons(struct go_program *program);

// The same for a variable without pointers. @head has the 24 bytes at @address.
typedef bool go_variable_test(struct go_program *program, uint64_t address, const uint8_t *head);
uint64_t go_find_numbers(struct go_program *program, go_variable_test *test);

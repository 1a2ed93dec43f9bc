/*
 * When what is read from the heap may be taken for what a sample ran.
 *
 * Scripts of one shape that are compiled and dropped in turn, which we call twins, get each other's
 * addresses, so that no check of the objects can tell which of them a sample was in. Any script
 * that is no file may have a twin. Those of files are suspected only once twins have been seen.
 */
#pragma once

#include "resolve/runtime/v8/functions.h"

// Whether an entry of @age for @function needs no check, provided that the stack bears it out.
bool v8_is_settled(struct v8 *v8, const struct v8_function *function, struct v8_age age);

// Whether an entry of @age for @function may be of a twin that came after the sample.
bool v8_may_be_later_twin(struct v8 *v8, const struct v8_function *function, struct v8_age age);

// A dead function still points to the place of its bytecode, which a twin's may have taken. That
// matters only if no frame leads to @function.
bool v8_may_be_dead_twin(const struct v8 *v8, const struct v8_function *function);

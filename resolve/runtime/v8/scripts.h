// A script's file, and the lines of its positions. Of its source, only the ends of lines are kept.
#pragma once

#include "resolve/runtime/v8/engine.h"

// NULL if no script is at @address. The result lasts until v8_forget_scripts().
const struct v8_script *v8_script_find(struct v8 *v8, uint64_t address);
void v8_forget_scripts(struct v8 *v8);

// Tells a script from a later one at its address.
uint64_t v8_script_id(struct v8 *v8, uint64_t script);

const char *v8_script_file(const struct v8_script *script);

// 0 if it is not known, as for a negative @position.
unsigned v8_script_line(const struct v8_script *script, int32_t position);

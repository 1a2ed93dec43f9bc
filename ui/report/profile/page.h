// One HTML file: the page in flamegraph/, with its style, its scripts and its data inside it.
#pragma once

#include <jansson.h>
#include <stdio.h>

// Between these two go the members of the page's data, which flamegraph/profile.js describes.
void page_begin(FILE *stream);
void page_end(FILE *stream);

// A member, with a comma after it. Frees @value.
void page_write_member(FILE *stream, const char *key, json_t *value);

// An entry of "frames". The texts are escaped already; @file and @kind may be NULL.
json_t *page_frame(const char *name, const char *module, const char *file, const char *kind);

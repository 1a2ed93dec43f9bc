// JSON values from the target's text and addresses.
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

// A key with nothing to say, which is NULL or "", is left out.
void json_put_text(json_t *object, const char *key, const char *text);
void json_put_number(json_t *object, const char *key, int64_t number);
void json_put_address(json_t *object, const char *key, uint64_t address);
void json_append_text(json_t *array, const char *text);

// All of these write ASCII, which is harmless on a terminal too, and free the JSON that they get.
void json_write(FILE *stream, json_t *value);
void json_write_line(FILE *stream, json_t *value);

// For an object too large to hold: write its first @members, and open the array @key in it.
void json_begin_array(FILE *stream, json_t *members, const char *key);

// Close that array and, after its last @members (or NULL), the object.
void json_end_array(FILE *stream, json_t *members);

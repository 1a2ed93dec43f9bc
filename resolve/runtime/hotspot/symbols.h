// The JVM's texts, in UTF-8.
#pragma once

#include "resolve/runtime/hotspot/jvm.h"

// Each of these gives a string that the caller frees, or NULL if what it finds is no such text.

// From @count code units of UTF-16.
char *java_text_from_units(const uint16_t *units, size_t count);

// The Symbol that is entry @index of the ConstantPool at @pool.
char *java_pool_symbol(struct jvm *jvm, uint64_t pool, uint64_t index);

// As in "java.lang.Thread", and without the address that ends a hidden class's name.
char *java_class_name(struct jvm *jvm, uint64_t class);

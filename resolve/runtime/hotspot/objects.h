// Objects on the Java heap. The collector may be moving them, so each one's class is checked.
#pragma once

#include "resolve/runtime/hotspot/jvm.h"

// Each function here gives 0 or NULL if there is nothing, or if it is given that.

// The object of the OopHandle or WeakHandle at @address.
uint64_t java_object_of_handle(struct jvm *jvm, uint64_t address);
// The object that the field at @offset refers to.
uint64_t java_object_follow(struct jvm *jvm, uint64_t object, uint64_t offset);

uint64_t java_object_class(struct jvm *jvm, uint64_t object);

// @class itself or the one of its superclasses that is @ancestor, or that has this @name.
bool java_class_extends(struct jvm *jvm, uint64_t class, uint64_t ancestor);
uint64_t java_class_find_ancestor(struct jvm *jvm, uint64_t class, const char *name);

// The offset of a field that @class itself declares.
uint64_t java_class_find_field(struct jvm *jvm, uint64_t class, const char *name);

// A java.lang.String, in UTF-8, which the caller frees. A very long one is cut.
char *java_object_text(struct jvm *jvm, uint64_t object);

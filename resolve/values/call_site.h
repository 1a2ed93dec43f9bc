// What a function was given, from DWARF's record of the call that its caller made.
#pragma once

#include "resolve/values/activation.h"

#define MAX_CHAIN_LENGTH 8

// The functions that lay between a call and its callee, and have left no frame.
struct call_chain {
	struct {
		Dwarf_Die function, site;
	} links[MAX_CHAIN_LENGTH]; // The outermost first.
	unsigned count;
};

// The record of the call that @caller is in.
bool call_site_find(const struct activation *caller, Dwarf_Die *ret);

/**
 * How the call at @site has led to @callee. False unless there is just one way, since another
 * would have passed other arguments. @target is that of an indirect call, or else 0.
 */
bool call_site_follow(Dwarf_Die *site, uint64_t target, const struct activation *callee,
		      struct call_chain *ret);

// The expression of an indirect call's target. NULL for a direct call.
Dwarf_Attribute *call_site_target(Dwarf_Die *site, Dwarf_Attribute *ret);

// The expression, in the caller's terms, of what was passed in the register of this DWARF number,
// or else for the @parameter.
bool call_site_value(Dwarf_Die *site, uint64_t reg, const Dwarf_Die *parameter,
		     Dwarf_Attribute *ret);

// The register that @op names as a location, or UINT64_MAX.
uint64_t operation_register(const Dwarf_Op *op);

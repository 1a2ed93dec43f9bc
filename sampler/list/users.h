// Users' names. A directory service may not answer, so each is looked up once, by a blocking call.
#pragma once

#include "sampler/target/blocking_calls.h"
#include "sampler/target/task.h"

// Zero-initialise it.
struct users {
	struct known_user *all; // A hash map.
};

// If @uid is new, add the call that looks it up to the vector @calls.
void users_request(struct users *users, uid_t uid, struct blocking_call ***calls);

// Its number, as long as it has no name.
struct task_name users_name(const struct users *users, uid_t uid);

// False, with nothing freed, if a call is still under way.
bool users_try_release(struct users *users);

#include "sampler/list/users.h"

#include <pwd.h>
#include <stdio.h>

#include "resolve/base/containers.h"

struct known_user {
	uid_t uid;
	struct task_name name;
	struct blocking_call call;
	UT_hash_handle hh;
};

static struct known_user *find_user(const struct users *users, uid_t uid)
{
	struct known_user *user;
	HASH_FIND(hh, users->all, &uid, sizeof(uid), user);
	return user;
}

static void look_up(void *argument)
{
	struct known_user *user = argument;
	char buffer[16384];
	struct passwd entry;
	struct passwd *found = NULL;
	if (getpwuid_r(user->uid, &entry, buffer, sizeof(buffer), &found) == 0 && found)
		snprintf(user->name.text, sizeof(user->name.text), "%s", found->pw_name);
}

void users_request(struct users *users, uid_t uid, struct blocking_call ***calls)
{
	if (find_user(users, uid))
		return;
	struct known_user *user = XNEW(struct known_user);
	*user = (struct known_user){ .uid = uid,
				     .call = { .function = look_up, .argument = user } };
	HASH_ADD(hh, users->all, uid, sizeof(uid), user);
	arrput(*calls, &user->call);
}

struct task_name users_name(const struct users *users, uid_t uid)
{
	const struct known_user *user = find_user(users, uid);
	if (user && !user->call.under_way && user->name.text[0])
		return user->name;
	struct task_name number;
	snprintf(number.text, sizeof(number.text), "%u", uid);
	return number;
}

bool users_try_release(struct users *users)
{
	hash_each(user, users->all) {
		if (user->call.under_way)
			return false;
	}
	hash_release(users->all, free);
	return true;
}

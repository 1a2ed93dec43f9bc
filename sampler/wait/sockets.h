// A socket's protocol and addresses, from the tables of its network namespace.
#pragma once

#include "resolve/base/pacer.h"
#include "sampler/target/task.h"

// Zero-initialise it.
struct sockets {
	struct known_socket *known; // A sorted vector.
	struct pacer readings;
};

struct socket_text {
	char full[256]; // Such as "tcp 10.0.0.2:40312 -> 10.0.0.1:5432".
	char brief[128]; // Such as "tcp :5432".
	uint64_t peer; // The inode of its other end, if that is on this machine; or 0.
};

// False for a protocol that is not TCP, UDP or Unix, and while there is no time to read the tables.
bool sockets_describe(struct sockets *sockets, const struct task *task, uint64_t inode,
		      struct socket_text *ret);
void sockets_release(struct sockets *sockets);

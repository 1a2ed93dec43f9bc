// pidfd_getfd() would be quicker, but moves the socket into our own network cgroup.
#include "sampler/wait/sockets.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>

#include "resolve/base/containers.h"
#include "resolve/base/descriptor.h"
#include "resolve/base/scoped.h"
#include "sampler/wait/unix_peer.h"

#define MAX_SOCKETS 200000
#define MAX_SEARCHED 20000 // For the other end of each local connection.
#define MAX_READING_TIME (500 * MILLISECOND)
#define TABLE_LIFE (10 * SECOND) // A socket can be bound or connected after it was seen.
#define UNIX_LISTENING 0x10000 // The kernel's __SO_ACCEPTCON.

static const struct table {
	const char *file, *protocol;
	int family;
} tables[] = {
	{ "unix", "unix", AF_UNIX }, { "udp", "udp", AF_INET },	  { "udp6", "udp", AF_INET6 },
	{ "tcp", "tcp", AF_INET },   { "tcp6", "tcp", AF_INET6 },
};

struct endpoint {
	uint32_t address[4];
	unsigned port;
};

struct known_socket {
	uint64_t inode;
	const struct table *table; // NULL if none lists it.
	bool listening, peer_sought;
	struct endpoint local, remote;
	char *path; // A Unix socket's, or NULL.
	uint64_t peer; // The inode of its other end, or 0.
};

// The words are in network order, but printed as the host's integers.
static struct endpoint parse_endpoint(const char *text)
{
	struct endpoint endpoint = { 0 };
	size_t words = strcspn(text, ":") / 8;
	for (size_t i = 0; i < MIN(words, ARRAY_SIZE(endpoint.address)); i++) {
		char word[9] = "";
		memcpy(word, text + 8 * i, 8);
		endpoint.address[i] = (uint32_t)strtoul(word, NULL, 16);
	}
	const char *colon = strchr(text, ':');
	endpoint.port = colon ? (unsigned)strtoul(colon + 1, NULL, 16) : 0;
	return endpoint;
}

// The columns are in proc_net(5). A heading, or a socket without a descriptor, gets the inode 0.
static struct known_socket parse_line(const struct table *table, char *line)
{
	struct known_socket socket = { .table = table };
	const char *columns[10];
	size_t count = table->family == AF_UNIX ? 7 : 10;
	char *rest = NULL;
	for (size_t i = 0; i < count; i++) {
		if (!(columns[i] = strtok_r(i ? NULL : line, " \n", &rest)))
			return socket;
	}
	socket.inode = strtoull(columns[count - 1], NULL, 10);
	if (table->family != AF_UNIX) {
		socket.local = parse_endpoint(columns[1]);
		socket.remote = parse_endpoint(columns[2]);
		socket.listening = strtol(columns[3], NULL, 16) == TCP_LISTEN;
	} else if (socket.inode) {
		socket.listening = strtol(columns[3], NULL, 16) & UNIX_LISTENING;
		const char *path = strtok_r(NULL, "\n", &rest);
		socket.path = path ? xstrdup(path) : NULL;
	}
	return socket;
}

static void read_table(struct sockets *sockets, const struct task *task, const struct table *table,
		       int64_t deadline)
{
	char name[32];
	snprintf(name, sizeof(name), "%d/net/%s", task->tid, table->file);
	SCOPED(close_fd) int fd = descriptor_open(task->tasks_fd, name, O_RDONLY);
	FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
	if (!stream)
		return;
	take_fd(&fd);
	char line[512];
	while (arrlen(sockets->known) < MAX_SOCKETS && clock_now() < deadline &&
	       fgets(line, sizeof(line), stream)) {
		struct known_socket socket = parse_line(table, line);
		if (socket.inode)
			arrput(sockets->known, socket);
	}
	fclose(stream);
}

static struct known_socket *find(const struct sockets *sockets, uint64_t inode)
{
	struct known_socket *socket = vec_floor(sockets->known, inode);
	return socket && socket->inode == inode ? socket : NULL;
}

static struct known_socket *find_afresh(struct sockets *sockets, const struct task *task,
					uint64_t inode)
{
	int64_t start = clock_now();
	sockets_release(sockets);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		read_table(sockets, task, &tables[i], start + MAX_READING_TIME);
	vec_sort(sockets->known, compare_leading_key);
	if (!find(sockets, inode)) {
		arrput(sockets->known, (struct known_socket){ .inode = inode });
		vec_sort(sockets->known, compare_leading_key);
	}
	pacer_charge(&sockets->readings, PACE_OF_TABLES, clock_now() - start);
	return find(sockets, inode);
}

struct endpoint_text {
	char text[INET6_ADDRSTRLEN + 16];
};

static struct endpoint_text format_endpoint(int family, const struct endpoint *endpoint)
{
	struct endpoint_text ret;
	char address[INET6_ADDRSTRLEN];
	inet_ntop(family, endpoint->address, address, sizeof(address));
	snprintf(ret.text, sizeof(ret.text), family == AF_INET6 ? "[%s]:%u" : "%s:%u", address,
		 endpoint->port);
	return ret;
}

static void describe_inet(const struct known_socket *socket, struct socket_text *ret)
{
	const struct table *table = socket->table;
	struct endpoint_text local = format_endpoint(table->family, &socket->local);
	unsigned port = socket->local.port;
	if (socket->remote.port) {
		snprintf(ret->full, sizeof(ret->full), "%s %s -> %s", table->protocol, local.text,
			 format_endpoint(table->family, &socket->remote).text);
		// The client's port is as a rule the higher one, and says nothing.
		port = MIN(port, socket->remote.port);
	} else {
		snprintf(ret->full, sizeof(ret->full), "%s %s%s", table->protocol, local.text,
			 socket->listening ? " (listening)" : "");
	}
	snprintf(ret->brief, sizeof(ret->brief), "%s :%u", table->protocol, port);
}

// Both ends of a connection within one network namespace are in its table.
static void find_inet_peer(const struct sockets *sockets, struct known_socket *socket)
{
	if (socket->peer_sought || !socket->remote.port || arrlen(sockets->known) > MAX_SEARCHED)
		return;
	socket->peer_sought = true;
	vec_each(other, sockets->known) {
		if (other->table == socket->table && other->local.port == socket->remote.port &&
		    memcmp(&other->local, &socket->remote, sizeof(other->local)) == 0 &&
		    memcmp(&other->remote, &socket->local, sizeof(other->local)) == 0)
			socket->peer = other->inode;
	}
}

static char *format_unix_end(const struct known_socket *socket, uint64_t inode)
{
	return socket && socket->path ? xstrdup(socket->path)
				      : xasprintf("socket:[%llu]", (unsigned long long)inode);
}

static void describe_unix(const struct sockets *sockets, struct known_socket *socket,
			  struct socket_text *ret)
{
	if (!socket->peer_sought && !socket->listening)
		socket->peer = unix_peer_find(socket->inode);
	socket->peer_sought = true;
	const struct known_socket *peer = find(sockets, socket->peer);
	SCOPED(free_pointer) char *near = format_unix_end(socket, socket->inode);
	SCOPED(free_pointer) char *far = format_unix_end(peer, socket->peer);
	if (socket->peer)
		snprintf(ret->full, sizeof(ret->full), "unix %s -> %s", near, far);
	else
		snprintf(ret->full, sizeof(ret->full), "unix %s%s", near,
			 socket->listening ? " (listening)" : "");
	const char *path = peer && peer->path ? peer->path : socket->path;
	snprintf(ret->brief, sizeof(ret->brief), "unix %s", path ? lbasename(path) : "socket");
}

bool sockets_describe(struct sockets *sockets, const struct task *task, uint64_t inode,
		      struct socket_text *ret)
{
	struct known_socket *socket = find(sockets, inode);
	if ((!socket || clock_now() - sockets->readings.ran_at > TABLE_LIFE) &&
	    pacer_is_due(&sockets->readings, clock_now()))
		socket = find_afresh(sockets, task, inode);
	if (!socket || !socket->table)
		return false;
	if (socket->table->family == AF_UNIX) {
		describe_unix(sockets, socket, ret);
	} else {
		find_inet_peer(sockets, socket);
		describe_inet(socket, ret);
	}
	ret->peer = socket->peer;
	return true;
}

void sockets_release(struct sockets *sockets)
{
	vec_each(socket, sockets->known)
		free(socket->path);
	arrfree(sockets->known);
}

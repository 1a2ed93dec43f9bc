#include "sampler/target/container.h"

#include <fcntl.h>
#include <stdio.h>

#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/base/strings.h"
#include "sampler/target/procfs.h"

#define ID_LENGTH 64
#define SHORT_ID_LENGTH 12 // As docker and podman list them.

static struct task_name fit(const char *prefix, const char *name)
{
	struct task_name fitted;
	SCOPED(free_pointer) char *text = xasprintf("%s%s", prefix, name);
	size_t length = strlen(text);
	const int half = (sizeof(fitted.text) - sizeof("...")) / 2;
	if (length < sizeof(fitted.text))
		memcpy(fitted.text, text, length + 1);
	else
		snprintf(fitted.text, sizeof(fitted.text), "%.*s...%.*s", half, text, half,
			 text + length - half);
	return fitted;
}

static bool has_suffix(const char *text, const char *suffix)
{
	const char *dot = strrchr(text, '.');
	return dot && strcmp(dot, suffix) == 0;
}

static bool is_id(const char *text)
{
	return strspn(text, "0123456789abcdef") == ID_LENGTH &&
	       (!text[ID_LENGTH] || strcmp(text + ID_LENGTH, ".scope") == 0);
}

static struct task_name name_by_id(const char *engine, const char *id)
{
	struct task_name name;
	snprintf(name.text, sizeof(name.text), "%s:%.*s", engine, SHORT_ID_LENGTH, id);
	return name;
}

// Under systemd's driver the engine is in the name of the directory; otherwise it is above it.
static bool read_container(const char *path, const char *parent, const char *part,
			   struct task_name *ret)
{
	static const char *const engines[][2] = { { "docker-", "docker" },
						  { "libpod-", "podman" },
						  { "cri-containerd-", "containerd" },
						  { "nerdctl-", "containerd" },
						  { "crio-", "cri-o" } };
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		const char *prefix = engines[i][0];
		if (string_starts_with(part, prefix) && is_id(part + strlen(prefix))) {
			*ret = name_by_id(engines[i][1], part + strlen(prefix));
			return true;
		}
	}
	if (is_id(part))
		*ret = name_by_id(strcmp(parent, "docker") == 0 ? "docker"
				  : strstr(path, "kubepods")	? "k8s"
								: "container",
				  part);
	else if (string_starts_with(part, "lxc.payload."))
		*ret = fit("lxc:", part + strlen("lxc.payload."));
	else if (strcmp(parent, "lxc") == 0 || strcmp(parent, "lxc.payload") == 0)
		*ret = fit("lxc:", part);
	else if (strcmp(parent, "machine.slice") == 0 && has_suffix(part, ".service"))
		*ret = fit("", part); // systemd-nspawn's, whose own units are not the host's.
	else
		return false;
	return true;
}

struct task_name container_of_cgroup(const char *path)
{
	SCOPED(free_pointer) char *parts = xstrdup(path);
	const char *parent = "", *unit = NULL;
	struct task_name name;
	for (char *rest = parts, *part; (part = strsep(&rest, "/")); parent = part) {
		if (read_container(path, parent, part, &name))
			return name;
		if (has_suffix(part, ".service") || has_suffix(part, ".scope"))
			unit = part;
	}
	return fit("", unit ?: strcmp(path, "/") == 0 ? "" : path);
}

// Each line is "ID:CONTROLLERS:PATH". Where version 2 is not in use, systemd has a tree of its own.
struct task_name container_parse(const char *cgroups)
{
	SCOPED(free_pointer) char *text = xstrdup(cgroups);
	const char *found = "/";
	for (char *rest = text, *path; (path = strsep(&rest, "\n"));) {
		strsep(&path, ":");
		const char *controllers = strsep(&path, ":");
		if (!path || *path != '/' || !path[1])
			continue;
		if (!*controllers)
			return container_of_cgroup(path);
		if (strcmp(controllers, "name=systemd") == 0 ||
		    (!found[1] && strcmp(controllers, "pids") == 0))
			found = path;
	}
	return container_of_cgroup(found);
}

struct task_name container_read(pid_t pid)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/cgroup", pid);
	SCOPED(free_pointer) char *cgroups = procfs_read_all(AT_FDCWD, path);
	return container_parse(cgroups ?: "");
}

#include "sampler/target/process.h"

#include <elf.h>
#include <poll.h>
#include <sys/auxv.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "resolve/space/jit_list.h"
#include "sampler/target/binder.h"
#include "sampler/target/procfs.h"
#include "sampler/target/refusal.h"

#define REFRESH_PACE ((struct pace){ .share = 20 })
#define CONNECT_ATTEMPTS 20

static bool bind_mapping(void *context, const struct mapping *mapping, struct module *ret)
{
	struct process *process = context;
	if (process->proc.mem_stale)
		proc_handle_connect(&process->proc);
	return binder_bind(&process->proc, process->catalog, process->space, mapping, ret);
}

static bool bind_program(void *context, struct module *ret)
{
	struct process *process = context;
	return binder_bind_program(&process->proc, process->catalog, ret);
}

// A process that has gone had the same vDSO as we have, if it was of our ABI.
static size_t read_own_vdso(const struct process *process, struct live_addr address, void *buffer,
			    size_t size)
{
	const struct mapping *mapping = maptree_find(space_maps(process->space), address);
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives it as a number.
	const char *own = (const char *)getauxval(AT_SYSINFO_EHDR);
	if (!own || !mapping || !image_name_is_vdso(mapping->path) ||
	    mapping->start.v <= UINT32_MAX)
		return 0;
	size = MIN(size, mapping->end.v - address.v);
	memcpy(buffer, own + (address.v - mapping->start.v), size);
	return size;
}

static size_t read_memory(void *context, struct live_addr address, void *buffer, size_t size)
{
	struct process *process = context;
	size_t length = proc_handle_read(&process->proc, address, buffer, size);
	return length ? length : read_own_vdso(process, address, buffer, size);
}

static pid_t inner_tid(void *context, pid_t tid)
{
	const struct proc_handle *proc = &((const struct process *)context)->proc;
	struct task task = task_at(proc->tasks_fd, tid);
	SCOPED(free_pointer)
	char *status = proc->inner_pid == proc->pid ? NULL : task_read_file(&task, "status");
	return status ? (pid_t)procfs_status_number(status, "NSpid", UINT_MAX) : tid;
}

// From memory where it can be, since the file may be on a filesystem that does not answer.
static bool read_elf_header(struct process *process, uint8_t *header, size_t size)
{
	SCOPED(free_pointer) char *exe = proc_handle_read_link(&process->proc, "exe");
	const struct maptree *maps = space_maps(process->space);
	for (const struct mapping *at = maptree_first_from(maps, (struct live_addr){ 0 });
	     exe && at; at = maptree_first_from(maps, at->end)) {
		if (!at->offset && strcmp(at->path, exe) == 0 &&
		    space_read(process->space, at->start, header, size) &&
		    memcmp(header, ELFMAG, SELFMAG) == 0)
			return true;
	}
	SCOPED(close_fd) int fd = file_follow_link(process->proc.dir_fd, "exe").fd;
	return fd >= 0 && pread(fd, header, size, 0) == (ssize_t)size &&
	       memcmp(header, ELFMAG, SELFMAG) == 0;
}

static bool read_leader(const struct process *process, struct task_stat *ret)
{
	return task_read_stat_at(process->proc.tasks_fd, process->proc.pid, ret);
}

static struct error *identify_program(struct process *process)
{
	struct task_stat stat;
	if (read_leader(process, &stat)) {
		process->name = stat.name;
		process->parent = stat.parent;
	}
	uint8_t header[sizeof(Elf32_Ehdr)];
	if (!read_elf_header(process, header, sizeof(header))) {
		process->arch = arch_host(sizeof(long));
		return NULL;
	}
	bool big_endian = header[EI_DATA] == ELFDATA2MSB;
	unsigned word_size = header[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	unsigned machine =
		(unsigned)load_uint(header + offsetof(Elf32_Ehdr, e_machine), 2, big_endian);
	process->arch = arch_find(machine, word_size, big_endian);
	if (!process->arch)
		return error_new(ENOTSUP,
				 "process %d runs a program for %s, which is not supported",
				 process->proc.pid, arch_describe(machine, word_size));
	return unwinder_check(process->unwinder, process->arch);
}

static bool read_maps(struct process *process, int64_t since)
{
	int64_t start = clock_now();
	int64_t cpu_before = clock_thread_cpu();
	SCOPED(free_pointer) char *text = procfs_read_all(process->proc.dir_fd, "maps");
	if (!text || !*text)
		return false;
	SCOPED(strings_release) struct strings paths = { 0 };
	struct mapping *mappings = maps_parse(text, &paths);
	space_replace_maps(process->space, mappings, since);
	arrfree(mappings);
	process->maps_opened_at = start;
	pacer_charge(&process->maps_read, REFRESH_PACE, clock_thread_cpu() - cpu_before);
	return true;
}

static struct error *explain_no_memory(const struct process *process, int code)
{
	pid_t pid = process->proc.pid;
	struct task_stat stat;
	if (!read_leader(process, &stat))
		return task_is_gone(errno) ? refusal_no_process(pid) : refusal_access(pid, errno);
	if (stat.is_kernel_thread)
		return error_new(
			EINVAL,
			"%d is a kernel thread, which has no user stack; see /proc/%d/stack", pid,
			pid);
	if (task_is_gone(code) || process_has_exited(process))
		return error_new(ESRCH,
				 "process %d is a zombie: it has exited, and has no stack left; "
				 "its parent has yet to wait for it",
				 pid);
	return refusal_access(pid, code);
}

static bool reach_memory(struct process *process)
{
	if (!proc_handle_connect(&process->proc))
		return false;
	errno = ESRCH;
	return !task_is_gone(process->proc.mem_refusal) && read_maps(process, 0);
}

static bool is_only_forked(const struct process *process)
{
	struct task_stat stat;
	return !read_leader(process, &stat) || stat.only_forked;
}

// After a vfork, the memory that we opened is the parent's, and an exec does not make it stale.
bool process_notice_exec(struct process *process)
{
	process->proc.mem_stale |= process->forked_by && !is_only_forked(process);
	return process->proc.mem_stale;
}

static struct error *connect_to(struct process *process, pid_t id)
{
	struct proc_handle *proc = &process->proc;
	proc->pid = procfs_process_of(id);
	if (!proc->pid)
		return refusal_no_process(id);
	if (proc->pid == getpid())
		return error_new(EINVAL, "%d is livestack itself; give the ID of another process",
				 id);
	proc->tasks_fd = procfs_open_tasks(proc->pid);
	if (proc->tasks_fd < 0)
		return refusal_no_process(id);
	process->forked_by = is_only_forked(process) ? clock_now() : 0;
	// During an exec, whichever thread we look through may end, or change its ID.
	for (unsigned attempt = 1, seen_exited = 0; !reach_memory(process); attempt++) {
		int code = errno;
		seen_exited = process_has_exited(process) ? seen_exited + 1 : 0;
		if (attempt == CONNECT_ATTEMPTS || seen_exited == 2)
			return explain_no_memory(process, code);
		poll(NULL, 0, 1);
	}
	return identify_program(process);
}

static struct space *create_space(struct process *process)
{
	return space_create(process->catalog,
			    (struct space_source){ bind_mapping, read_memory, process, bind_program,
						   inner_tid });
}

static struct process *create(struct catalog *catalog, struct unwinder *unwinder)
{
	struct process *process = XNEW(struct process);
	*process = (struct process){
		.proc = { .tasks_fd = -1,
			  .dir_fd = -1,
			  .mem_fd = -1,
			  .mem_refusal = ESRCH,
			  .view = OWN_VIEW },
		.catalog = catalog,
		.unwinder = unwinder,
	};
	process->space = create_space(process);
	return process;
}

struct error *process_open(pid_t pid, struct catalog *catalog, struct unwinder *unwinder,
			   struct process **ret)
{
	struct process *process = create(catalog, unwinder);
	struct error *error = connect_to(process, pid);
	if (error) {
		process_destroy(process);
		return error;
	}
	unwinder_attach(unwinder, process->space);
	*ret = process;
	return NULL;
}

// Their files are found anew, when the process may have gone.
static void copy_maps(struct space *space, const struct process *from)
{
	const struct maptree *maps = space_maps(from->space);
	for (const struct mapping *at = maptree_first_from(maps, (struct live_addr){ 0 }); at;
	     at = maptree_first_from(maps, at->end)) {
		struct mapping copy = *at;
		copy.module = NULL;
		copy.bound = false;
		copy.reported_at = copy.reported_at ? copy.reported_at : from->maps_read.ran_at;
		space_map(space, &copy);
	}
}

struct process *process_open_child(const struct process *parent, pid_t pid)
{
	struct process *child = create(parent->catalog, parent->unwinder);
	child->name = parent->name;
	child->arch = parent->arch;
	child->is_kernel = parent->is_kernel;
	struct proc_handle *proc = &child->proc;
	proc->pid = proc->inner_pid = pid;
	proc->view = file_view_copy(parent->proc.view);
	proc->root_prefix = xstrdup(parent->proc.root_prefix);
	proc->tasks_fd = procfs_open_tasks(pid);
	if (proc->tasks_fd >= 0)
		proc_handle_connect(proc);
	child->forked_by = clock_now();
	copy_maps(child->space, parent);
	return child;
}

struct process *process_open_bare(pid_t pid, struct catalog *catalog, struct unwinder *unwinder)
{
	struct process *process = create(catalog, unwinder);
	process->arch = arch_host(sizeof(long));
	process->proc.pid = process->proc.inner_pid = pid;
	process->proc.root_prefix = xstrdup("");
	process->proc.tasks_fd = procfs_open_tasks(pid);
	struct task_stat stat;
	if (read_leader(process, &stat)) {
		process->name = stat.name;
		process->is_kernel = stat.is_kernel_thread;
	}
	return process;
}

// The descriptor of its memory is found to be stale only by a reading.
static void probe_memory(struct process *process)
{
	uint8_t byte;
	proc_handle_read(&process->proc, (struct live_addr){ 0 }, &byte, 1);
}

void process_park(struct process *process)
{
	struct task_stat stat = { .start_time = -1 };
	read_leader(process, &stat);
	probe_memory(process);
	process->resting.start_time = stat.start_time;
	process->resting.layout = stat.layout;
	process->resting.had_other_root = process->proc.view.root_fd >= 0;
	process->resting.was_stale = process_notice_exec(process);
	proc_handle_disconnect(&process->proc);
	process->is_parked = true;
}

void process_unpark(struct process *process)
{
	struct proc_handle *proc = &process->proc;
	struct task_stat stat;
	process->is_parked = false;
	proc->tasks_fd = procfs_open_tasks(proc->pid);
	if (!read_leader(process, &stat) || stat.start_time != process->resting.start_time)
		close_fd(&proc->tasks_fd);
	else if (!process->is_kernel &&
		 (process->resting.had_other_root ? proc_handle_connect(proc)
						  : proc_handle_open_memory(proc)))
		proc->mem_stale =
			process->resting.was_stale || stat.layout != process->resting.layout;
}

void process_rest(struct process *process)
{
	process_park(process);
	struct space *space = create_space(process);
	copy_maps(space, process);
	space_destroy(process->space);
	process->space = space;
	process->jitfile = (struct jitfile){ 0 };
	jit_search_clear(&process->jit_search);
}

void process_wake(struct process *process)
{
	process_unpark(process);
	if (process->proc.dir_fd >= 0 && !process->proc.mem_stale)
		unwinder_attach(process->unwinder, process->space);
}

void process_destroy(struct process *process)
{
	if (!process)
		return;
	space_destroy(process->space);
	jit_search_clear(&process->jit_search);
	proc_handle_close(&process->proc);
	free(process);
}

pid_t *process_list_threads(const struct process *process)
{
	return procfs_list(process->proc.tasks_fd, ".");
}

size_t process_count_threads(const struct process *process)
{
	return tasks_count(process->proc.tasks_fd);
}

bool process_has_exited(const struct process *process)
{
	return tasks_have_exited(process->proc.tasks_fd, process->proc.pid);
}

static void start_new_program(struct process *process)
{
	proc_handle_connect(&process->proc);
	space_replace_maps(process->space, NULL, 0);
	space_forget_runtime(process->space);
	jitmap_clear(space_jitmap(process->space));
	process->jitfile = (struct jitfile){ 0 };
	jit_list_clear(space_jit_list(process->space));
	jit_search_clear(&process->jit_search);
	process->forked_by = 0;
	process->is_kernel = false;
	process->execs++;
}

void process_refresh(struct process *process)
{
	if (process->is_kernel)
		return;
	probe_memory(process);
	bool replaced = (process_notice_exec(process) || task_is_gone(process->proc.mem_refusal)) &&
			!process_has_exited(process);
	if (replaced)
		start_new_program(process);
	// The thread that we look through may have ended.
	if (!read_maps(process, clock_now()) && proc_handle_connect(&process->proc))
		read_maps(process, clock_now());
	if (replaced)
		error_destroy(identify_program(process));
}

bool process_refresh_if_cheap(struct process *process)
{
	if (!pacer_is_due(&process->maps_read, clock_now()))
		return false;
	process_refresh(process);
	return true;
}

void process_note_exec(struct process *process)
{
	start_new_program(process);
	error_destroy(identify_program(process));
}

bool process_is_readable(const struct process *process)
{
	return process->proc.mem_fd >= 0 && !process->proc.mem_stale;
}

const char *process_jit_problem(const struct process *process)
{
	return process->jitfile.problem ?: space_jit_list(process->space)->problem;
}

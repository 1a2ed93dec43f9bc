// A file is parsed once, however many address spaces map it.
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "resolve/base/containers.h"
#include "sampler/target/process.h"
#include "tests/unit/unit.h"

struct child {
	pid_t pid;
	struct live_addr function;
};

// Loads a library that we have not, after moving the place where it will go.
static struct child start_child(size_t displacement)
{
	int ends[2];
	assert_int_equal(pipe(ends), 0);
	struct child child = { .pid = fork() };
	if (child.pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (size_t i = 0; i < displacement; i++)
			(void)mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		child.function.v =
			(uintptr_t)dlsym(dlopen("libpanelw.so.6", RTLD_NOW), "new_panel");
		if (write(ends[1], &child.function, sizeof(child.function)) > 0)
			pause();
		_exit(0);
	}
	close(ends[1]);
	assert_int_equal(read(ends[0], &child.function, sizeof(child.function)),
			 sizeof(child.function));
	close(ends[0]);
	return child;
}

TEST(two_processes_share_an_image_and_its_sites)
{
	struct child children[] = { start_child(0), start_child(5000) };
	struct catalog *catalog = catalog_create();
	struct unwinder *unwinder = unwinder_create(catalog, &(struct unwind_settings){ 0 });
	struct process *processes[2];
	struct location found[2];
	for (int i = 0; i < 2; i++) {
		assert_null(process_open(children[i].pid, catalog, unwinder, &processes[i]));
		found[i] = *space_locate(processes[i]->space, children[i].function);
		kill(children[i].pid, SIGKILL);
		waitpid(children[i].pid, NULL, 0);
		assert_true(found[i].module && found[i].module->image);
	}
	assert_int_not_equal(found[0].module->bias, found[1].module->bias);
	assert_ptr_equal(found[0].module->image, found[1].module->image);
	assert_ptr_equal(found[0].site, found[1].site);
	for (int i = 0; i < 2; i++)
		assert_int_equal(processes[i]->proc.view.root_fd, OWN_VIEW.root_fd);
	process_destroy(processes[0]);
	process_destroy(processes[1]);
	unwinder_destroy(unwinder);
	catalog_destroy(catalog);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_processes_share_an_image_and_its_sites),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

// A machine has its CPU controller in one version of cgroups only, so these are made-up trees.
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "resolve/base/clock.h"
#include "resolve/base/containers.h"
#include "resolve/base/scoped.h"
#include "sampler/target/cpu_quota.h"
#include "tests/unit/unit.h"

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

// @files has names and contents in turn, up to a NULL. A name that ends in a slash is a directory.
static struct cpu_quota read_tree(const char *const *files)
{
	char root[] = "/tmp/livestack-cgroups-XXXXXX";
	assert_non_null(mkdtemp(root));
	SCOPED(close_fd) int root_fd = open(root, O_DIRECTORY);
	for (const char *name; (name = *files++);) {
		if (name[strlen(name) - 1] == '/') {
			assert_int_equal(mkdirat(root_fd, name, 0700), 0);
			continue;
		}
		SCOPED(close_fd) int fd = openat(root_fd, name, O_CREAT | O_WRONLY, 0600);
		assert_true(dprintf(fd, "%s", *files++) > 0);
	}
	struct cpu_quota quota = cpu_quota_read(root_fd, root);
	nftw(root, remove_entry, 4, FTW_DEPTH);
	return quota;
}

TEST(version_2_gives_the_level_that_throttles)
{
	struct cpu_quota quota = read_tree((const char *[]){
		"cgroup", "0::/pod/app/job\n", "pod/", "pod/app/", "pod/app/job/", //
		"pod/cpu.max", "50000 100000\n", //
		"pod/cpu.stat", "usage_usec 9\nnr_periods 40\nnr_throttled 30\nthrottled_usec 7\n",
		"pod/app/cpu.max", "200000 100000\n", //
		"pod/app/cpu.stat", "nr_periods 40\nnr_throttled 0\nthrottled_usec 0\n", //
		"pod/app/job/cpu.max", "max 100000\n", NULL });
	assert_int_equal(100 * quota.cpus, 50);
	assert_int_equal(quota.periods, 40);
	assert_int_equal(quota.throttled_periods, 30);
	assert_int_equal(quota.throttled_time, 7 * MICROSECOND);
}

TEST(version_1_in_a_container_that_sees_only_its_own_cgroup)
{
	struct cpu_quota quota = read_tree((const char *[]){
		"cgroup", "0::/\n3:cpuset:/other\n2:cpuacct,cpu:/docker/abc\n", "cpu/", //
		"cpu/cpu.cfs_quota_us", "25000\n", "cpu/cpu.cfs_period_us", "100000\n", //
		"cpu/cpu.stat", "nr_periods 4\nnr_throttled 3\nthrottled_time 7\n", NULL });
	assert_int_equal(100 * quota.cpus, 25);
	assert_int_equal(quota.throttled_time, 7);
}

TEST(a_cgroup_outside_our_namespace_does_not_get_our_limit)
{
	struct cpu_quota quota =
		read_tree((const char *[]){ "cgroup", "0::/../other\n", "cpu.max", "50000 100000\n",
					    "cpu.stat", "nr_periods 4\n", NULL });
	assert_int_equal(100 * quota.cpus, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(version_2_gives_the_level_that_throttles),
		cmocka_unit_test(version_1_in_a_container_that_sees_only_its_own_cgroup),
		cmocka_unit_test(a_cgroup_outside_our_namespace_does_not_get_our_limit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}

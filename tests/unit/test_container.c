#include "resolve/base/containers.h"
#include "sampler/target/container.h"
#include "tests/unit/unit.h"

#define ID "3f2a1b4c5d6e7f8091a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d5e6f708"

static void engines_and_units(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{ "0::/\n", "" },
		{ "", "" },
		{ "0::/system.slice/docker-" ID ".scope\n", "docker:3f2a1b4c5d6e" },
		{ "0::/docker/" ID "/system.slice/cron.service\n", "docker:3f2a1b4c5d6e" },
		{ "0::/user.slice/user@1000.service/libpod-" ID ".scope/container\n",
		  "podman:3f2a1b4c5d6e" },
		{ "0::/kubepods.slice/kubepods-pod1.slice/cri-containerd-" ID ".scope\n",
		  "containerd:3f2a1b4c5d6e" },
		{ "0::/kubepods.slice/crio-" ID ".scope\n", "cri-o:3f2a1b4c5d6e" },
		{ "0::/kubepods/burstable/pod12-34/" ID "\n", "k8s:3f2a1b4c5d6e" },
		{ "0::/../" ID "\n", "container:3f2a1b4c5d6e" },
		{ "0::/lxc.payload.web/system.slice/ssh.service\n", "lxc:web" },
		{ "0::/machine.slice/systemd-nspawn@db.service/payload/init.scope\n",
		  "systemd-nspawn@db.service" },
		{ "0::/system.slice/nginx.service/workers\n", "nginx.service" },
		{ "0::/user.slice/user@1000.service/app.slice/dbus.service\n", "dbus.service" },
		{ "0::/system.slice/docker-compose.service\n", "docker-compose.service" },
		{ "0::/jobs/a:b\n", "/jobs/a:b" },
		{ "4:pids:/other\n1:name=systemd:/lxc/old\n0::/\n", "lxc:old" },
		{ "4:pids:/docker/" ID "\n2:memory:/other\n", "docker:3f2a1b4c5d6e" },
		{ "0::/x" ID ".service\n",
		  "x3f2a1b4c5d6e7f8091a2b3c4d5e6f...6e7f8091a2b3c4d5e6f708.service" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct task_name name = container_parse(cases[i][0]);
		assert_string_equal(name.text, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(engines_and_units) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}

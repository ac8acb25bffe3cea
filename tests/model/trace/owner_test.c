#include <stdio.h>

#include "base/units.h"
#include "model/trace/owner.h"
#include "tests/support/support.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "5f1c2d3e-aaaa-4bbb-8ccc-0123456789ab"
#define UID_ "5f1c2d3e_aaaa_4bbb_8ccc_0123456789ab"
#define USER "/user.slice/user-1000.slice"

Test(owner, a_path_is_named_as_its_unit_container_or_pod)
{
	static const char *const cases[][2] = {
		{"", ""},
		{"/", ""},
		{"/jobs/podcasts/.service", ""},
		{"/system.slice", ""},
		{"/init.scope", "init.scope"},
		{"/system.slice/backup.service", "backup.service"},
		{"/system.slice/systemd-udevd.service/udev", "systemd-udevd.service"},
		{"/system.slice/system-ceph\\x2dosd.slice/ceph-osd@7.service",
		 "ceph-osd@7.service"},
		{"/system.slice/ceph-f@osd.7.service/libpod-payload-" ID, "ceph-f@osd.7.service"},
		{"/system.slice/srv-a.mount", "srv-a.mount"},
		{"/machine.slice/machine-web.scope/payload/system.slice/a.service",
		 "machine-web.scope"},
		{USER, "user-1000"},
		{USER "/session-3.scope", "user-1000/session-3.scope"},
		{USER "/user@1000.service/app.slice/sync.service", "user-1000/sync.service"},
		{USER "/user@1000.service/user.slice/libpod-" ID ".scope/container",
		 "user-1000/podman:0123456789ab"},
		{"/system.slice/docker-" ID ".scope", "docker:0123456789ab"},
		{"/docker/" ID "/user.slice/user-5.slice/a.scope", "docker:0123456789ab"},
		{"/system.slice/docker-cleanup.service", "docker-cleanup.service"},
		{"/default/" ID, "container:0123456789ab"},
		{"/system.slice/nerdctl-" ID ".scope", "containerd:0123456789ab"},
		{"/machine.slice/libpod-conmon-" ID ".scope", "podman:0123456789ab"},
		{"/libpod_parent/libpod-" ID, "podman:0123456789ab"},
		{"/system.slice/crio-" ID ".scope", "crio:0123456789ab"},
		{"/lxc.payload.db/system.slice/postgresql.service", "lxc:db"},
		{"/lxc/101/ns/init.scope", "lxc:101"},
		{"/kubepods/burstable/pod" UID "/" ID, "pod:" UID},
		{"/kubepods/pod" UID "/crio-" ID, "pod:" UID},
		{"/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod" UID_
		 ".slice/cri-containerd-" ID ".scope",
		 "pod:" UID},
		{"/kubepods.slice/kubepods-pod0123456789abcdef0123456789abcdef.slice/crio-" ID
		 ".scope",
		 "pod:0123456789abcdef0123456789abcdef"},
		{"/system.slice/containerd.service/kubepods-pod" UID_ ".slice:cri-containerd:" ID,
		 "pod:" UID},
		{".../kubelet-kubepods-pod" UID_ ".slice/cri-containerd-" ID ".scope", "pod:" UID},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct owner owner = {OWNER_PROCESS, "a"};

		snprintf(owner.cgroup, sizeof(owner.cgroup), "%s", cases[i][0]);
		struct owner_unit unit = owner_unit(&owner);
		cr_expect_str_eq(unit.text, cases[i][1], "%s gave %s", cases[i][0], unit.text);
	}
}

Test(owner, a_long_name_is_cut_between_characters)
{
	struct owner owner = {OWNER_PROCESS, "a", "/"};
	char *end = owner.cgroup + 1;

	for (int i = 0; i < 100; i++)
		end = stpcpy(end, "\xc3\xa4");
	memcpy(end, ".scope", sizeof(".scope"));
	cr_assert_eq(strlen(owner_unit(&owner).text), 94);
}

#include "agent/helper/smartctl.h"

#include <unistd.h>

#include "tests/support/support.h"

Test(smartctl_job, takes_only_what_the_scan_found_or_the_operator_named)
{
	static const char scan[] = "{\"devices\": [{\"name\": \"/dev/sda\", \"type\": \"scsi\"},"
				   "{\"name\": \"/dev/bus/0\", \"type\": \"megaraid,12\"},"
				   "{\"name\": \"/dev/sdu\", \"type\": \"sat,12\"},"
				   "{\"name\": \"/dev/mem\", \"type\": \"scsi\"}]}";
	const char *good[][2] = {{"/dev/sda", "auto"},
				 {"/dev/sda", "sat"},
				 {"/dev/sdu", "auto"},
				 {"/dev/bus/0", "sat+megaraid,12"},
				 {"/dev/sg1", "cciss,3"}};
	const char *bad[][2] = {
		{"/dev/sdb", "auto"},	    {"/dev/mem", "auto"},    {"--smart=off", "auto"},
		{"/dev/sda", "sat -s off"}, {"/dev/sda", "cciss,3"}, {"/dev/sg1", "cciss,4"},
		{"/dev/sda\n", "auto"},	    {"/dev/sdu", "sat"},     {"/dev/bus/0", "megaraid,1"}};
	struct smartctl smartctl = {(char[]){"smartctl"},
				    (char *const[]){(char[]){"/dev/sg1:cciss,3"}, NULL}, -1};
	struct error err;

	assert_fails(smartctl_prepare(&smartctl, "/dev/sda", "auto", &err) < 0, "does not run");
	assert_ok(smartctl_prepare(&smartctl, "", "", &err));
	cr_assert_eq(write(smartctl.scan, scan, sizeof(scan) - 1), (ssize_t)sizeof(scan) - 1);
	for (size_t i = 0; i < COUNT_OF(good); i++)
		assert_ok(smartctl_prepare(&smartctl, good[i][0], good[i][1], &err));
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_fails(smartctl_prepare(&smartctl, bad[i][0], bad[i][1], &err) < 0,
			     "does not run smartctl");
	close(smartctl.scan);
}

Test(smartctl_job, the_operator_names_a_node_under_dev_and_a_type_that_only_reads)
{
	const char *good[][2] = {{"/dev/sg1", "auto"},
				 {"sdb:sat", "sat"},
				 {"/dev/sda:sat+cciss,0", "sat+cciss,0"},
				 {"/dev/twa0:3ware,2", "3ware,2"},
				 {"/dev/sg2:areca,3/1", "areca,3/1"},
				 {"/dev/sdb:usbjmicron,x,1", "usbjmicron,x,1"},
				 {"/dev/disk/by-path/pci-0000:03:00.0-scsi-0:1:0:0", "auto"},
				 {"/dev/disk/by-path/pci-0000:00:1f.2-ata-1", "auto"},
				 {"/dev/disk/by-id/usb-Box_77-0:0:sat,12", "sat,12"}};
	const char *bad[] = {"ZA1234",	       "/etc/passwd",	       "/dev/../etc/passwd",
			     "/dev/sda:",      "/dev/sda:cciss",       "/dev/sda:jmb39x,0",
			     "/dev/sda -s on", "/dev/sda:jms56x,0+sat"};
	struct smart_device device;
	struct error err;

	for (size_t i = 0; i < COUNT_OF(good); i++) {
		assert_ok(smart_device_parse(good[i][0], &device, &err));
		cr_assert_str_eq(device.type, good[i][1]);
	}
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_fails(smart_device_parse(bad[i], &device, &err) < 0, "expected");
}

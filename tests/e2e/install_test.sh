#!/bin/bash
# `make install` and the Debian packages. Nothing is installed on this machine.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

test_make_install_puts_everything_under_its_prefix() {
	plain_build_only
	MAKEFLAGS='' make -s -C "$ROOT" install DESTDIR="$PWD/root" PREFIX=/opt/x
	prints_nothing find root ! -type d ! -path 'root/opt/x/*'
	grep -qx 'ExecStart=/opt/x/bin/blkcast run .BLKCAST_OPTIONS' root/opt/x/lib/systemd/system/blkcast.service
	mandoc -T lint -W warning root/opt/x/share/man/man8/blkcast.8
	mandoc -T ascii root/opt/x/share/man/man8/blkcast.8 | sed 's/.\x08//g' >page
	grep -qx '   smart predict' page
	grep -q '^ *--smart-model MODEL$' page

	# shellcheck source=packaging/completion.bash
	source root/opt/x/share/bash-completion/completions/blkcast
	same "$(completes blkcast re)" "record report"
	same "$(completes blkcast p)" "predict peers"
	same "$(completes blkcast smart e)" "export eval"
	same "$(completes blkcast smart train data --fr)" --from
	same "$(completes blkcast record --o)" --output
	same "$(completes blkcast stalls --s)" "--since --state-dir"
}

completes() {
	COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
	_blkcast
	echo "${COMPREPLY[*]}"
}

# Runs a command on a private copy of this machine, whose changes last from one call to the next.
in_copy() {
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount --net sh -ec 'for top in etc usr var; do
			mkdir -p "layers/$top" "layers/$top.work"
			mount -t overlay -o "lowerdir=/$top,upperdir=layers/$top,workdir=layers/$top.work" none "/$top"
		done
		mount -t tmpfs none /run
		mount -t tmpfs none "$0"
		exec env -i PATH=/usr/sbin:/usr/bin "$@"' "$ROOT" "$@"
}

test_the_packages_pass_lintian_and_work_with_no_checkout_or_compiler() {
	needs_root
	plain_build_only
	has_no_deadline
	takes_long
	command -v lintian >/dev/null || skip "needs lintian; run \`sudo make deps\`"
	MAKEFLAGS='' make -s -C "$ROOT" deb DEB_DIR="$PWD/debs" >build.log 2>&1 || fail "$(tail -n 30 build.log)"
	lintian --allow-root --fail-on error,warning debs/*.deb

	mount_at none layers -t tmpfs
	make_loop 16M
	cat >use <<-EOF
		set -ex
		dpkg --install debs/blkcast_*.deb debs/libblkcast1_*.deb
		systemd-analyze verify --man=no blkcast.service 2>&1 | { ! grep blkcast; }
		systemd-analyze security --offline=yes --threshold=50 blkcast.service >/dev/null
		rm -f /usr/bin/cc /usr/bin/gcc* /usr/bin/clang* /usr/sbin/bpftool
		usermod --append --groups blkcast nobody

		# With only the capabilities that the unit grants.
		setpriv --regid blkcast --clear-groups --no-new-privs --bounding-set \\
			"-all\$(sed -n 's/^CapabilityBoundingSet=//p' /lib/systemd/system/blkcast.service | xargs printf ',+%s' | sed 's/CAP_//g')" \\
			blkcast run $DISK --smart off --retrain 1s &
		trap 'kill \$!; wait \$!' EXIT
		until blkcast status; do kill -0 \$! && sleep 0.2; done
		until ls /var/lib/blkcast/disks/*-k5.safetensors; do
			kill -0 \$! && dd if=$DISK of=/dev/null bs=4k count=4000 iflag=direct && sleep 0.5
		done
		setpriv --reuid nobody --regid nogroup --init-groups blkcast status --json | jq -e '.devices[0].completed >= 4000'
		test "\$(ps -o user= \$!)" = blkcast
		test -z "\$(find /var/lib/blkcast /run/blkcast -perm /007)"
		printf 'date,serial_number,smart_5_raw,smart_187_raw,smart_197_raw,smart_198_raw\\n2026-01-01,A,0,0,8,8\\n' >day.csv
		blkcast smart predict day.csv | grep ,A,0
		blkcast smart predict day.csv --model /usr/share/blkcast/hdd.safetensors | grep ,A,0
	EOF
	# The agent has deadlines of its own, so this part runs at the usual priority.
	in_copy chrt --other 0 timeout 300 sh use
}

run_tests "$@"

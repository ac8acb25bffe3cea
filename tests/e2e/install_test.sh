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
	same "$(completes blkcast re)" "resume record report"
	same "$(completes blkcast p)" "pause predict peers"
	same "$(completes blkcast smart e)" "export eval"
	same "$(completes blkcast smart train data --fr)" --from
	same "$(completes blkcast record --o)" --output
	same "$(completes blkcast stalls --s)" "--since --stall-limit --state-dir"

	touch root/opt/x/bin/other
	MAKEFLAGS='' make -s -C "$ROOT" uninstall DESTDIR="$PWD/root" PREFIX=/opt/x
	same "$(find root ! -type d -o -name blkcast)" root/opt/x/bin/other
}

test_the_program_loads_no_library_that_it_never_calls() {
	plain_build_only
	ldd "$ROOT/build/blkcast" >libraries
	grep -q libbpf libraries
	prints_nothing sed -En '/icu|xml|gnutls|stdc/p' libraries
}

test_the_version_is_the_same_everywhere() {
	plain_build_only
	local version
	version=$(blkcast --version | cut -d' ' -f2)
	same "$(dpkg-parsechangelog --file "$ROOT/debian/changelog" --show-field Version)" "$version"
	grep -q "image: .*blkcast:$version$" "$ROOT/packaging/container/daemonset.yaml"
}

completes() {
	COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
	_blkcast
	echo "${COMPREPLY[*]}"
}

# Runs a command on a private copy of this machine, whose changes go to `layers`.
in_copy() {
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount --net sh -ec 'for top in etc usr var; do
			mkdir -p "layers/$top" "layers/$top.work"
			mount -t overlay -o "lowerdir=/$top,upperdir=layers/$top,workdir=layers/$top.work" none "/$top"
		done
		mount -t tmpfs none /run
		mount -t tmpfs none "$0"
		exec env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin "$@"' "$ROOT" "$@"
}

# For the scripts that run there: `agent` starts one with only the capabilities that UNIT grants.
write_functions() {
	cat >functions <<-'EOF'
		set -ex
		agent() {
			setpriv --regid blkcast --clear-groups --no-new-privs --bounding-set \
				"-all$(sed -n 's/^CapabilityBoundingSet=//p' "$UNIT" | xargs printf ',+%s' | sed 's/CAP_//g')" \
				blkcast run "$DISK" --smart off "$@" &
			trap 'kill $!; wait $!' EXIT
			until blkcast status; do kill -0 $!; sleep 0.2; done
		}
		stop() {
			trap - EXIT
			kill $!
			wait $!
		}
		learn() {
			until ls /var/lib/blkcast/disks/*-k5.safetensors; do
				kill -0 $!
				dd if="$DISK" of=/dev/null bs=4k count=4000 iflag=direct
				sleep 0.5
			done
		}
		do_the_main_job() {
			systemd-analyze verify --man=no blkcast.service 2>&1 | { ! grep blkcast; }
			systemd-analyze security --offline=yes --threshold=50 blkcast.service >/dev/null
			grep -x CPUWeight=1000 "$UNIT"
			rm -f /usr/bin/cc /usr/bin/gcc* /usr/bin/clang* /usr/sbin/bpftool
			usermod --append --groups blkcast nobody
			agent --retrain 1s
			learn
			setpriv --reuid nobody --regid nogroup --init-groups blkcast status --json >status.json
			test "$(jq '.devices[0].completed' status.json)" -ge 4000
			test "$(ps -o user= $!)" = blkcast
			test -z "$(find /var/lib/blkcast /run/blkcast -perm /007)"
			stop
			printf 'date,serial_number,smart_5_raw,smart_187_raw,smart_197_raw,smart_198_raw\n2026-01-01,A,0,0,8,8\n' >day.csv
			blkcast smart predict day.csv | grep ,A,0
			blkcast smart predict day.csv --model "$1/share/blkcast/hdd.safetensors" | grep ,A,0
		}
	EOF
}

# use_new_copy UNIT: runs standard input as a script, on a copy of its own and with DISK.
use_new_copy() {
	[[ -e functions ]] || write_functions
	cat functions - >use
	! mountpoint -q layers || umount layers
	mount_at none layers -t tmpfs
	# The agent has deadlines of its own, so this part runs at the usual priority.
	in_copy DISK="$DISK" UNIT="$1" chrt --other 0 timeout 300 sh use </dev/null
}

test_what_make_install_and_the_tarball_install_does_the_main_job() {
	needs_root
	plain_build_only
	make_loop 16M
	MAKEFLAGS='' make -s -C "$ROOT" install DESTDIR="$PWD/root"
	use_new_copy /usr/local/lib/systemd/system/blkcast.service <<-'EOF'
		cp -r root/usr/local /usr
		systemd-sysusers
		do_the_main_job /usr/local
	EOF
	tar --extract --file "$ROOT/build/dist/$(blkcast --version | tr ' ' -)-$(uname -m).tar.gz" || skip "needs \`make dist\`"
	use_new_copy /usr/local/lib/systemd/system/blkcast.service <<-'EOF'
		blkcast-*/install
		ldconfig -p | grep /usr/local/lib/libblkcast.so.1
		do_the_main_job /usr/local
		blkcast-*/install --uninstall
		test -z "$(find /usr/local -name '*blkcast*')"
		ls /var/lib/blkcast/disks/*-k5.safetensors
	EOF
}

# Into `released`. They are built without optimisation, which is quick, and kept for the next run.
build_released_packages() {
	local kept=$ROOT/build/released-packages
	if [[ ! -d $kept ]]; then
		git -C "$ROOT" cat-file -e ead2ec9 || skip "needs the git history"
		mkdir -p old/source
		git -C "$ROOT" archive ead2ec9 | tar --extract --directory old/source
		(cd old/source && export MAKEFLAGS='' && make -j"$(nproc)" CFLAGS='-O0 -w' &&
			DEB_BUILD_OPTIONS=noautodbgsym dpkg-buildpackage --build=binary --no-sign --no-pre-clean) \
			>build.log 2>&1 || fail "$(tail -n 30 build.log)"
		rm -r old/source
		mv -T old "$kept"
	fi
	cp -r "$kept" released
}

test_the_packages_pass_lintian_work_alone_and_upgrade_the_released_ones() {
	needs_root
	plain_build_only
	has_no_deadline
	takes_long
	command -v lintian >/dev/null || skip "needs lintian; run \`sudo make deps\`"
	MAKEFLAGS='' make -s -C "$ROOT" deb DEB_DIR="$PWD/debs" >build.log 2>&1 || fail "$(tail -n 30 build.log)"
	lintian --allow-root --fail-on error,warning debs/*.deb
	dpkg-deb --field debs/blkcast_*.deb Depends | grep 'libarchive.*libmicrohttpd'
	make_loop 16M
	use_new_copy /lib/systemd/system/blkcast.service <<-'EOF'
		dpkg --install debs/blkcast_*.deb debs/libblkcast1_*.deb
		do_the_main_job /usr
	EOF

	build_released_packages
	cp "$ROOT"/tests/release/{drives.csv,state/disks/md-flags.csv} .
	use_new_copy /lib/systemd/system/blkcast.service <<-'EOF'
		stored() { id blkcast && cat /etc/default/blkcast && stat -c '%n %U %a' "$@" && sha256sum "$@"; }
		threshold() { blkcast status --json | jq '.devices[0].threshold_ns'; }
		dpkg --install released/blkcast_*.deb released/libblkcast1_*.deb
		echo 'BLKCAST_OPTIONS="--exclude /boot"' >>/etc/default/blkcast
		agent --retrain 1s --threshold 77ms
		learn
		stop
		blkcast smart import drives.csv
		blkcast smart export >history.csv
		install -o blkcast -g blkcast -m 600 md-flags.csv /var/lib/blkcast/disks
		set -- /var/lib/blkcast/disks/*
		stored "$@" >before
		cp /usr/bin/blkcast old-program

		dpkg --install debs/blkcast_*.deb debs/libblkcast1_*.deb
		if cmp -s /usr/bin/blkcast old-program; then exit 1; fi
		stored "$@" | cmp - before
		agent
		until test "$(threshold)" = 77000000; do kill -0 $!; sleep 0.2; done
		stop
		ls "$@"
		test -z "$(find /var/lib/blkcast -name '*.bad*')"
		cmp md-flags.csv /var/lib/blkcast/disks/md-flags.csv
		blkcast smart export | cut -d, -f "1-$(head -n 1 history.csv | tr , '\n' | wc -l)" | cmp - history.csv
		test "$(wc -l <history.csv)" -gt 100
	EOF
}

run_tests "$@"

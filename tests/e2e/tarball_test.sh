#!/bin/bash
# The portable tarball of `make dist`.
# shellcheck source=tests/support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# Sets FOLDER to the one that it holds, which is put in `root`.
unpack() {
	plain_build_only
	FOLDER=$(blkcast --version | tr ' ' -)-$(uname -m)
	[[ -e $ROOT/build/dist/$FOLDER.tar.gz ]] || skip "needs \`make dist\`"
	mkdir root
	tar --extract --file "$ROOT/build/dist/$FOLDER.tar.gz" --directory root
	same "$(ls -A root)" "$FOLDER"
}

# The command `portable` runs the program in a root that has only that folder, and the kernel's own.
make_empty_root() {
	needs_root
	unpack
	mkdir root/{dev,proc,sys}
	cat >portable <<-EOF
		#!/bin/sh
		exec unshare --mount sh -ec 'for top in dev proc sys; do mount --rbind /\$top "$PWD/root/\$top"; done
			exec env -i TERM="\$TERM" /usr/sbin/chroot "$PWD/root" /$FOLDER/bin/blkcast "\$@"' - "\$@"
	EOF
	chmod +x portable
	export TERM=xterm-256color
}

test_it_records_a_disk_and_reads_traces_from_an_empty_root() {
	make_empty_root
	rm -r "root/$FOLDER"/{include,lib,relink,share}
	make_loop 16M
	local name
	for name in trace.csv.{gz,xz,zst}; do
		start ./portable record "$DISK" -o "$name" 2>"$name.log"
		within 10 grep -q recording "$name.log"
		load --number_ios=1000
		halt "$STARTED"
		same "$(zstd --decompress --stdout "root/$name" | grep -c ,R,)" 1000
		./portable report "$name" -o report.html
	done
	stalling_trace >tráce.csv
	zip -q root/trace.zip tráce.csv
	cp "$ROOT/tests/release/latency.safetensors" root/model
	./portable predict model trace.zip | cmp - <(blkcast predict root/model tráce.csv)
	./portable doctor >findings
	grep '^ok *probes' findings
}

test_the_agent_and_top_run_in_an_empty_root() {
	make_empty_root
	make_loop 16M
	local port
	port=$(free_port)
	ln -s root/run/blkcast run
	start ./portable run "$DISK" --listen "127.0.0.1:$port" 2>agent.log
	AGENT=$STARTED
	within 20 status
	load --number_ios=1000
	within 5 disk_is '.completed == 1000'
	./portable status | grep "^${DISK#/dev/} "
	scrape "$port" | grep -c '^blkcast_'
	(sleep 0.5 && echo q) | script --quiet --return --command './portable top' screen >/dev/null
	grep -a "q quits" screen
	stop_agent
	test -d root/var/lib/blkcast/disks
}

# Such a module is made for the host's own C library, and could crash a static program.
test_it_finds_names_in_files_and_loads_no_module_of_the_hosts() {
	make_empty_root
	make_loop 16M
	mkdir root/etc
	printf '%s: systemd myhostname\n' passwd group hosts >root/etc/nsswitch.conf
	echo 'watcher:x:4321:4321::/:/bin/false' >root/etc/passwd
	echo 'readers:x:8765:' >root/etc/group
	echo '127.0.0.1 here' >root/etc/hosts
	ln -s root/run/blkcast run
	start strace --follow-forks --seccomp-bpf --trace=openat --output opened \
		./portable run "$DISK" --user watcher --group readers --listen "here:$(free_port)" 2>agent.log
	within 20 status
	grep -q 'running as watcher' agent.log
	same "$(stat -c %g run/board)" 8765
	kill "$(pgrep --parent "$STARTED")"
	ends_with 0 "$STARTED"
	sed -n '\|"/etc/hosts"|,$p' opened >since
	grep -q /etc/passwd since
	prints_nothing sed -n '/\.so/p' since
}

test_it_installs_and_uninstalls_and_its_library_suits_old_hosts() {
	unpack
	DESTDIR=host PREFIX=/opt/x "root/$FOLDER/install"
	DESTDIR=host PREFIX=/opt/x "root/$FOLDER/install"
	prints_nothing find host ! -type d ! -path 'host/opt/x/*'
	prints_nothing find host ! -perm -004
	grep -qx 'ExecStart=/opt/x/bin/blkcast run .BLKCAST_OPTIONS' host/opt/x/lib/systemd/system/blkcast.service
	test -s host/opt/x/share/blkcast/alerts.yml
	same "$(host/opt/x/bin/blkcast --version)" "$(blkcast --version)"
	# shellcheck disable=SC2046 # a list of options
	cc "$ROOT/examples/local_copies.c" -o reader \
		$(PKG_CONFIG_SYSROOT_DIR=host pkg-config --cflags --libs host/opt/x/lib/pkgconfig/blkcast.pc)
	# That of RHEL 9.
	same "$({ objdump -T host/opt/x/lib/libblkcast.so.1 | grep -o 'GLIBC_[0-9.]*' && echo GLIBC_2.34; } | sort -V | tail -n 1)" GLIBC_2.34
	DESTDIR=host PREFIX=/opt/x "root/$FOLDER/install" --uninstall
	prints_nothing find host ! -type d
	DESTDIR=host PREFIX=x exits 2 "absolute path" "root/$FOLDER/install"
}

test_it_has_each_licence_and_can_be_linked_with_a_changed_library() {
	unpack
	local bundled=root/$FOLDER/share/doc/blkcast/bundled package
	for package in libc6-dev libelf-dev libcsv-dev libmicrohttpd-dev nettle-dev libarchive-dev ncurses-base; do
		test -s "$bundled/$package.copyright"
		# shellcheck disable=SC2016 # the dollars are dpkg's
		grep -qxF "    apt-get source $(dpkg-query -W -f '${source:Package}=${source:Version}' $package)" "$bundled/README"
	done
	grep -q 'LESSER GENERAL PUBLIC LICENSE' "$bundled"/licences/LGPL-2.1
	test -s "$bundled"/licences/LGPL-3 -a -s "$bundled"/licences/GPL-3

	mkdir changed
	LC_ALL=C sed 's/data size too large/data size too LARGE/' "$(cc -print-file-name=libcsv.a)" >changed/libcsv.a
	"root/$FOLDER/relink/link" "root/$FOLDER/relink/blkcast.o" relinked -L changed
	grep -q 'too LARGE' relinked
	same "$(./relinked --version)" "$(blkcast --version)"
}

run_tests "$@"

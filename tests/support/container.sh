# shellcheck shell=bash
# For the tests that run the image under podman, as packaging/container/daemonset.yaml describes.
# shellcheck source=tests/support/shell.sh
source "$(dirname "${BASH_SOURCE[0]}")/shell.sh"

# shellcheck disable=SC2034 # for the test scripts
MANIFEST=$ROOT/packaging/container/daemonset.yaml

# With a store of the test's own. crun refuses a host that mounts cgroups of both versions.
pod() {
	podman --root "$WORK/podman/root" --runroot "$WORK/podman/run" --tmpdir "$WORK/podman/tmp" \
		--storage-driver vfs --events-backend none --runtime runc --cgroup-manager cgroupfs "$@"
}

# Its own default limits are higher than some machines allow.
pod_run() {
	pod run --rm --ulimit "nofile=$(ulimit -Hn)" --ulimit nproc=1024 \
		--network none --pull never --cgroup-parent "/$POD_CGROUP" "$@"
}

# podman's monitor stays in one for a moment after its container has gone.
remove_pod_cgroups() {
	(within 5 find /sys/fs/cgroup -ignore_readdir_race -depth -type d \
		\( -name "$POD_CGROUP" -o -path "*/$POD_CGROUP/*" \) -delete)
}

# Loads the image, and sets IMAGE. The folder `node` stands for the node's root, and shares its /dev.
make_node() {
	needs_root
	command -v podman >/dev/null || skip "needs podman; run \`sudo make deps\`"
	local archive=("$ROOT"/build/dist/blkcast-image-*-"$(uname -m)".tar)
	[[ -e ${archive[-1]} ]] || skip "needs \`make image\`"
	mount_at none node -t tmpfs -o mode=755 --make-shared
	ln -s /dev node/dev
	ln -s node/run/blkcast run
	POD_CGROUP=blkcast_pod_$BASHPID
	defer remove_pod_cgroups
	defer pod rm --all --force --time 0
	# shellcheck disable=SC2034 # for the test scripts
	IMAGE=$(pod load --quiet --input "${archive[-1]}" | awk '{ print $NF }')
}

# start_pod MANIFEST [ARGUMENT...]: the container is named agent, and those are further arguments of `run`.
start_pod() {
	local arguments
	"$ROOT/packaging/container/podman_options.py" "$1" --node "$PWD/node" >arguments
	mapfile -t arguments <arguments
	pod_run --name agent "${arguments[@]}" "${@:2}" 2>>agent.log &
	POD=$!
	AGENT=$POD within 20 agent_answers_or_is_gone
	status
}

stop_pod() {
	pod stop agent >/dev/null
	ends_with 0 "$POD"
}

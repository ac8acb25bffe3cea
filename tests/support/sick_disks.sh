# shellcheck shell=bash
# For the tests that make a disk sick, and tell the agent what to do about it.

# Sets DISK and DRIVE. Under its load, it is 30 times slower from `kill -USR1 $DRIVE` until USR2.
make_disk_that_can_sicken() {
	measures_latency
	make_emulated_ssd --size 32M --gc-every 0 --latency 1ms --sick-latency 30ms
	# shellcheck disable=SC2034 # for the test scripts
	DRIVE=$STARTED
	start fio --thread --name=reads --filename="$DISK" --direct=1 --rw=randread --bs=4k --rate_iops=200 \
		--norandommap --time_based --runtime=600 --output="${DISK#/dev/}.log"
}

# With these options, a disk is found sick in about 2 s and well again in about 4 s.
# shellcheck disable=SC2034 # for the test scripts
HURRIED=(--rule-only --time-scale 4)

# order COMMAND ARGUMENT...
order() {
	blkcast "$@" --run-dir run
}

# All since the agent started, each with its reason, or whether it was resumed.
events_were() {
	[[ $(order events --once | jq -r '.event, (.reason, .resumed | values)' | xargs) == "$*" ]]
}

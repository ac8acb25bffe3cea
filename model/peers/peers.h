/*
 * Finds the disk that is a little slower than its peers, hour after hour.
 *
 * Time passes in steps. In each, a disk's median latency is set against that of the like disks
 * whose load was nearest to its own. Time spent clearly above them adds to the evidence, and time
 * spent level with them takes from it: a CUSUM, in which no step can count for more than its
 * length.
 */
#ifndef MODEL_PEERS_PEERS_H
#define MODEL_PEERS_PEERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PEERS_SLOT_S 15 /* samples that are closer together are averaged */
#define PEERS_SLOTS 20
#define PEERS_STEP_S ((int64_t)PEERS_SLOTS * PEERS_SLOT_S)
#define PEERS_FEWEST 2 /* with one peer, nothing says which of the two is odd */
/* Eight small I/Os a second. With fewer, latency is mostly that of waking the drive. */
#define PEERS_LEAST_BYTES_PER_S 32768

/* A disk is over the limit when its latency exceeds its peers' by both of the first two. */
struct peers_settings {
	double margin;	   /* a ratio: healthy drives of one model differ by less */
	double scatters;   /* in standard deviations of the peers' log latencies */
	double evidence_s; /* the least time that flags a disk, or clears it */
};

#define PEERS_DEFAULTS ((struct peers_settings){1.1, 1.25, 5400})

/* A disk's reads and writes over one interval. A figure that is not known is NaN. */
struct peer_sample {
	float bytes_per_s;
	float latency_ns;	     /* the mean */
	float ios_per_s, read_share; /* optional; they keep unlike workloads from being compared */
};

/* All that outlasts a step. The means are over the last steps in which the disk was compared. */
struct peer_record {
	bool slow;
	float evidence; /* from 0 to 1 */
	float steps;	/* behind the means */
	float log_ratio;
	float scatter; /* of its peers' log latencies */
	/* Of the changes from step to step in its log load, and of those with its log latency. */
	float load_variance, covariance;
};

/* What a disk did in one step, in logarithms but for the share. */
struct peer_step {
	int64_t end_s;
	float load, latency, size, read_share;
	float usual_load; /* over the last steps, since flash pays for writes long after them */
	float steps;	  /* behind that */
};

/* Zero it to start. */
struct peer {
	struct peer_record record;
	int64_t compared_s; /* the end of the last step in which it had enough I/O and peers */

	struct peer_slot {
		float samples, timed;
		struct peer_sample sum;
	} slots[PEERS_SLOTS];
	struct peer_step step; /* the last in which it had enough I/O */
};

/* A sample is stamped with the end of its interval, so a step includes its own end. */
int64_t peers_step_end(int64_t time_s);

/* Times are not negative. Judge a step before adding a sample of a later one. */
void peer_add(struct peer *peer, int64_t time_s, struct peer_sample sample);

/*
 * Ends the step for these disks, which are of one model and one host. Those that had no samples may
 * be left out. It reorders `group`.
 */
void peers_judge(const struct peers_settings *settings, struct peer **group, size_t count,
		 int64_t end_s);

/* Its latency over its peers', less what load may explain. NaN if there is no recent comparison. */
double peer_ratio(const struct peer *peer, int64_t now_s);

#endif

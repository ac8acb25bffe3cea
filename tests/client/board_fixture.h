/* A board and counters that the test writes, in place of an agent and its probes. */
#ifndef TESTS_CLIENT_BOARD_FIXTURE_H
#define TESTS_CLIENT_BOARD_FIXTURE_H

#include "client/blkcast.h"
#include "client/board.h"

#define USUAL_NS 1e5F
#define THRESHOLD_NS 300000

/* Each test has a process of its own. */
extern struct board *board;
extern struct blkcast *client;
extern const struct blkcast_disk disks[3]; /* in slots 0 to 2 */

/* As a suite's .init and .fini. The disks start healthy. */
void open_board(void);
void close_board(void);

void make_board(void);
void link_device(struct blkcast_disk disk, uint32_t slot);

/* Of an idle disk that serves one read at a time, and has just served many. */
struct board_report healthy_report(float usual_ns);
void publish(size_t slot, struct board_report report);

/* Publishes a disk of USUAL_NS whose next read is expected to take that long. */
void say(size_t slot, enum blkcast_state state, float expected_ns);

/* As the probes would. */
void count_issue(size_t slot, int64_t issue_ns);

#endif

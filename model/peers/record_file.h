/* A disk's record among its peers, as a file. docs/formats.md gives the format. */
#ifndef MODEL_PEERS_RECORD_FILE_H
#define MODEL_PEERS_RECORD_FILE_H

#include "base/error.h"
#include "model/peers/peers.h"

int peer_record_save(const struct peer_record *record, const char *path, struct error *err);
int peer_record_load(struct peer_record *record, const char *path, struct error *err);

#endif

/* Who may come in. A farm's folder holds:
 *   coordinator.key   its secret key          token     for the HTTP API
 *   agents/NAME       an agent's public key   address   the endpoint that join files name
 * An agent's secret key is only ever in its join file. */
#ifndef COORDINATOR_KEYRING_H
#define COORDINATOR_KEYRING_H

#include "common/net/join.h"

typedef struct Keyring Keyring;

/* Makes the folder, for its owner alone, and the key and the token, if they are missing. */
Keyring *keyring_open(const char *dir, Error *err);
void keyring_free(Keyring *keyring);

/* The first word of the file, unless it is too short for a token. */
const char *keyring_read_token(Arena *arena, const char *path, Error *err);

Key keyring_secret_key(const Keyring *keyring);
const char *keyring_token(const Keyring *keyring);

/* Reads the agents' keys again if they may have changed, and says whether it did. */
bool keyring_refresh(Keyring *keyring);

/* The agent that has this key, or NULL. Good until the next refresh. */
const char *keyring_agent(const Keyring *keyring, const Key *key);
bool keyring_has_name(const Keyring *keyring, const char *name);

/* The endpoint that the coordinator last listened on, or else the default. */
const char *keyring_address(const Keyring *keyring);
bool keyring_save_address(const Keyring *keyring, const char *endpoint, Error *err);

/* Admits a new key under `name`, and writes its join file. With no `endpoint`, the saved address is used. */
bool keyring_invite(Keyring *keyring, const char *name, const char *endpoint, Text *join_file, Error *err);
bool keyring_revoke(Keyring *keyring, const char *name, Error *err);

#endif

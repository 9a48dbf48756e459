/* The answer of GET artefacts/HASH, made piece by piece as its client reads. */
#ifndef COORDINATOR_ARTEFACT_STREAM_H
#define COORDINATOR_ARTEFACT_STREAM_H

#include "coordinator/coordinator.h"

#include <sys/types.h>

typedef struct ArtefactStream ArtefactStream;

/* NULL unless `path`, behind /api/v1/, names an artefact that is stored. */
ArtefactStream *artefact_stream_new(Coordinator *coordinator, const char *path);
void artefact_stream_free(ArtefactStream *stream);

/* Of the whole answer, and of the piece that it is best read in. */
size_t artefact_stream_size(const ArtefactStream *stream);
size_t artefact_stream_piece_size(const ArtefactStream *stream);

/* Writes up to `room` bytes from `position` on, and gives their number; -1 if the artefact has gone meanwhile. */
ssize_t artefact_stream_read(ArtefactStream *stream, uint64_t position, char *out, size_t room);

#endif

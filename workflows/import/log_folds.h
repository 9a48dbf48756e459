/* A log that was copied from a terminal has a line end wherever the terminal folded a line. */
#ifndef WORKFLOWS_IMPORT_LOG_FOLDS_H
#define WORKFLOWS_IMPORT_LOG_FOLDS_H

/* Joins the lines of ptxas and nvlink, in place. The line ends move behind the joined line, so later lines keep their
 * numbers. */
void log_unfold(char *text);

#endif

/* The files of any commit, in a scratch folder. The user's checkout and repository are only read: the tree has an index
 * of its own, git does not know of it, and no hook runs. */
#ifndef WORKFLOWS_REGRESS_WORK_TREE_H
#define WORKFLOWS_REGRESS_WORK_TREE_H

#include "common/base/error.h"
#include "common/base/vec.h"

typedef struct WorkTree WorkTree;

/* For the checkout that holds `folder`. It lives in the arena; close it to remove its files. */
WorkTree *work_tree_open(Arena *arena, const char *folder, Error *err);
void work_tree_close(WorkTree *tree);

/* The root of the user's checkout. */
const char *work_tree_checkout(const WorkTree *tree);

/* Brings the files to this commit, with the submodules that the user's repository has. */
bool work_tree_move(WorkTree *tree, const char *commit, Error *err);

/* Where the file with this absolute path has its counterpart. One outside the checkout has one too. */
const char *work_tree_place(const WorkTree *tree, const char *path);

/* Whether git tracks the file with this absolute path in the user's checkout, or in a submodule of it. */
bool work_tree_tracks(const WorkTree *tree, const char *path);

/* Copies the user's file over its counterpart. */
bool work_tree_lend(WorkTree *tree, const char *path, Error *err);

#endif

/* Opening and removing files for the host, with the guest's rights and inside its root. */
#ifndef HC_SANDBOX_AGENT_INIT_FILES_H
#define HC_SANDBOX_AGENT_INIT_FILES_H

/* Each returns a regular file's descriptor, or -1 with errno set, and never blocks. */
int open_for_reading(const char *path);
/* Makes the parents, empties a file, and replaces a link or FIFO. Leaves `path` as it was. */
int open_for_writing(char *path);
/* The same for a FIFO, which is opened both ways. */
int open_fifo(const char *path);
/* Follows no link, and gives up at the first thing that resists. It may take long, so call it in a
 * child. Returns 0 if all is gone. */
int remove_tree(const char *path);

#endif

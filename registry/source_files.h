/* The tools files that a registry was loaded from. They decide what the host will run, so no
 * guest's output may replace one. */
#ifndef HC_REGISTRY_SOURCE_FILES_H
#define HC_REGISTRY_SOURCE_FILES_H

#include <hostcall/registry.h>
#include <sys/stat.h>

typedef struct hc_source_file hc_source_file;

/* Records nothing for what no output could replace, such as a pipe. */
hc_status hc_registry_add_source_file(hc_registry *registry, const char *path, hc_error **error);
/* True for a file that was loaded, under any name, and for one that has since taken its place. */
bool hc_registry_has_source_file(hc_registry *registry, const struct stat *file);
void hc_source_files_free(hc_source_file *first);

#endif

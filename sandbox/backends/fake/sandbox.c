/* One sandbox of a fake: its own files, and the fake's replies. */
#include <pthread.h>
#include <stdlib.h>

#include "base/guest_path.h"
#include "base/lock.h"
#include "sandbox/backends/fake/fake.h"
#include "sandbox/backends/fake/files.h"
#include "sandbox/call.h"

typedef struct fake_box {
    hc_fake *fake;
    pthread_mutex_t lock;
    hc_fake_files files;
} fake_box;

static hc_fake_files *lock_files(fake_box *box)
{
    pthread_mutex_lock(&box->lock);
    return &box->files;
}

static hc_status unlock_files(fake_box *box, hc_status status)
{
    HC_ASSERT_LOCKED(&box->lock);
    pthread_mutex_unlock(&box->lock);
    return status;
}

static hc_status fake_exec(void *self, hc_exec *exec, hc_bound bound, hc_error **error)
{
    (void)bound;
    return hc_fake_answer(((fake_box *)self)->fake, HC_FAKE_COMMANDS, exec, error);
}

static hc_status fake_run_code(void *self, hc_exec *program, hc_bound bound, hc_error **error)
{
    (void)bound;
    return hc_fake_answer(((fake_box *)self)->fake, HC_FAKE_PROGRAMS, program, error);
}

static hc_status fake_stat(void *self, const char *path, hc_bound bound, hc_file_info *info,
                           hc_error **error)
{
    (void)bound;
    (void)error;
    *info = hc_fake_files_stat(lock_files(self), path);
    return unlock_files(self, HC_OK);
}

/* The reply's own limit is `size`. */
static hc_status fake_read(void *self, const char *path, uint64_t offset, size_t size,
                           hc_bound bound, hc_reply *bytes, hc_error **error)
{
    (void)size;
    (void)bound;
    return unlock_files(self, hc_fake_files_read(lock_files(self), path, offset, bytes, error));
}

static hc_status put(fake_box *box, const char *path, hc_file_type type, const void *bytes,
                     size_t size, hc_error **error)
{
    hc_fake_files *files = lock_files(box);
    if (type != HC_FILE_ABSENT)
        return unlock_files(box, hc_fake_files_put(files, path, type, bytes, size, error));
    hc_fake_files_remove(files, path);
    return unlock_files(box, HC_OK);
}

static hc_status fake_write(void *self, const char *path, const void *bytes, size_t size,
                            hc_bound bound, hc_error **error)
{
    (void)bound;
    return put(self, path, HC_FILE_REGULAR, bytes, size, error);
}

static hc_status fake_list(void *self, const char *path, hc_bound bound, hc_reply *entries,
                           hc_error **error)
{
    (void)bound;
    (void)error;
    return unlock_files(self, hc_fake_files_list(lock_files(self), path, entries));
}

/* The library has refused a directory without `recursive`. */
static hc_status fake_remove(void *self, const char *path, bool recursive, hc_bound bound,
                             hc_error **error)
{
    (void)recursive;
    (void)bound;
    return put(self, path, HC_FILE_ABSENT, NULL, 0, error);
}

static void fake_dispose(void *self)
{
    (void)put(self, "/", HC_FILE_ABSENT, NULL, 0, NULL);
}

static void fake_release(void *self)
{
    fake_box *box = self;
    hc_fake_files_clear(&box->files);
    hc_fake_free(box->fake);
    pthread_mutex_destroy(&box->lock);
    free(box);
}

static const hc_sandbox_ops fake_ops = {.size = sizeof fake_ops,
                                        .flags = HC_EXEC_STDIN | HC_EXEC_BINARY | HC_KEEPS_BOUNDS,
                                        .exec = fake_exec,
                                        .run_code = fake_run_code,
                                        .stat = fake_stat,
                                        .read = fake_read,
                                        .write = fake_write,
                                        .list = fake_list,
                                        .remove = fake_remove,
                                        .dispose = fake_dispose,
                                        .release = fake_release};

hc_status hc_fake_open(hc_fake *fake, const char *work_root, hc_sandbox **sandbox, hc_error **error)
{
    *sandbox = NULL;
    fake_box *box = fake ? calloc(1, sizeof *box) : NULL;
    if (!box)
        return hc_fail_memory(error);
    box->fake = hc_fake_retain(fake);
    pthread_mutex_init(&box->lock, NULL);
    hc_sandbox *made = NULL;
    hc_status status =
        hc_sandbox_new(&fake_ops, box, work_root ? work_root : "/work", &made, error);
    if (status == HC_OK)
        status = hc_fake_plant(made, ".", HC_FILE_DIRECTORY, NULL, 0, error);
    if (status == HC_OK)
        *sandbox = made;
    else
        hc_sandbox_free(made);
    return status;
}

hc_status hc_fake_plant(hc_sandbox *sandbox, const char *path, hc_file_type type, const void *bytes,
                        size_t size, hc_error **error)
{
    if (hc_sandbox_backend_ops(sandbox)->exec != fake_exec)
        return hc_fail(error, HC_ERR_INVALID, "only a fake's sandbox takes planted files");
    if (!path || (unsigned)type > HC_FILE_OTHER || (!bytes && size > 0))
        return hc_fail(error, HC_ERR_INVALID,
                       "planting needs a path, an hc_file_type and its bytes");
    hc_buffer clean = {0};
    hc_status status = hc_guest_path_resolve(hc_sandbox_work_root(sandbox), path, &clean, error);
    if (status == HC_OK)
        status = put(sandbox->root->self, clean.data, type, bytes, size, error);
    hc_buffer_free(&clean);
    return status;
}

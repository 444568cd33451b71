#include "mcp/libmicrohttpd.h"

#include <dlfcn.h>
#include <pthread.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static hc_libmicrohttpd functions;
static bool loaded;

static void load(void)
{
    static const struct {
        const char *name;
        void **slot;
    } symbols[] = {
#define HC_MHD_SYMBOL(name) {"MHD_" #name, (void **)&functions.name},
        HC_MHD_FUNCTIONS(HC_MHD_SYMBOL)
#undef HC_MHD_SYMBOL
    };
    void *library = dlopen("libmicrohttpd.so.12", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return;
    for (size_t i = 0; i < HC_COUNT(symbols); i++) {
        *symbols[i].slot = dlsym(library, symbols[i].name);
        if (!*symbols[i].slot)
            return;
    }
    loaded = true;
}

hc_status hc_libmicrohttpd_load(const hc_libmicrohttpd **mhd, hc_error **error)
{
    pthread_once(&once, load);
    *mhd = loaded ? &functions : NULL;
    if (loaded)
        return HC_OK;
    return hc_fail(error, HC_ERR_SYSTEM,
                   "cannot load libmicrohttpd.so.12, which listening for HTTP needs; install "
                   "libmicrohttpd 0.9.75 or later (on Debian: apt-get install libmicrohttpd12)");
}

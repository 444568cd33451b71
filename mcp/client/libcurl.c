#include "mcp/client/libcurl.h"

#include <dlfcn.h>
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static hc_libcurl functions;
static bool loaded;

static bool load_from(const char *file)
{
    static const struct {
        const char *name;
        void **slot;
    } symbols[] = {
#define HC_CURL_SYMBOL(name) {"curl_" #name, (void **)&functions.name},
        HC_CURL_FUNCTIONS(HC_CURL_SYMBOL)
#undef HC_CURL_SYMBOL
    };
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return false;
    for (size_t i = 0; i < HC_COUNT(symbols); i++) {
        *symbols[i].slot = dlsym(library, symbols[i].name);
        if (!*symbols[i].slot)
            return false;
    }
    return functions.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

hc_status hc_libcurl_load(const hc_libcurl **curl, hc_error **error)
{
    pthread_mutex_lock(&lock);
    loaded = loaded || load_from("libcurl.so.4") || load_from("libcurl-gnutls.so.4");
    *curl = loaded ? &functions : NULL;
    pthread_mutex_unlock(&lock);
    if (*curl)
        return HC_OK;
    return hc_fail(error, HC_ERR_SYSTEM,
                   "cannot load libcurl.so.4, which a server with a \"url\" needs; install "
                   "libcurl 7.66 or later (on Debian: apt-get install libcurl4)");
}

#include "base/token.h"

#include <sodium.h>

void hc_token_make(char *token, size_t size)
{
    /* The first call also makes the generator safe for threads. */
    if (sodium_init() < 0)
        randombytes_stir();
    randombytes_buf(token, size - 1);
    for (size_t i = 0; i < size - 1; i++)
        token[i] = "0123456789abcdef"[token[i] & 0xf];
    token[size - 1] = '\0';
}

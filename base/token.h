/* Random names that a guest or a client cannot guess. */
#ifndef HC_BASE_TOKEN_H
#define HC_BASE_TOKEN_H

#include <stddef.h>

/* Fills `token` with size - 1 random hexadecimal digits and a NUL. */
void hc_token_make(char *token, size_t size);

#endif

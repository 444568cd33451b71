/* The token file of a server on HTTP, and hc_mcp_listen, which starts from it. Any word of the file
 * may be a secret, so no message quotes it. */
#include <stdio.h>
#include <string.h>

#include "base/token.h"
#include "config/text.h"
#include "mcp/server/http/listener.h"

enum { LEAST_TOKEN_SIZE = 16, MAX_TOKEN_SIZE = 4096, MADE_TOKEN_SIZE = 64, MAX_TOKENS = 10000 };

/* Those of RFC 6750. */
#define TOKEN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~+/="
#define BLANKS " \t"
#define LINE_FORM "write the token, a space and the tenant's name"

static void cut_comment_and_blanks(char *line)
{
    size_t size = 0;
    for (size_t i = 0; line[i] && !(line[i] == '#' && (i == 0 || strchr(BLANKS, line[i - 1]))); i++)
        size = strchr(BLANKS, line[i]) ? size : i + 1;
    line[size] = '\0';
}

static hc_status check_token(const char *token, hc_error **error)
{
    size_t size = strlen(token);
    if (strspn(token, TOKEN_CHARACTERS) < size)
        return hc_fail(error, HC_ERR_INVALID,
                       "a token holds only ASCII letters, digits and -._~+/=; " LINE_FORM);
    if (size < LEAST_TOKEN_SIZE || size > MAX_TOKEN_SIZE)
        return hc_fail(error, HC_ERR_INVALID,
                       "a token has %d to %d characters, and `openssl rand -hex 32` makes "
                       "one; " LINE_FORM,
                       LEAST_TOKEN_SIZE, MAX_TOKEN_SIZE);
    return HC_OK;
}

static hc_status take_line(char *line, size_t number, hc_tokens *tokens, hc_error **error)
{
    cut_comment_and_blanks(line);
    char *token = line + strspn(line, BLANKS);
    if (!*token)
        return HC_OK;
    size_t size = strcspn(token, BLANKS);
    const char *tenant = token + size + strspn(token + size, BLANKS);
    token[size] = '\0';
    hc_status status = check_token(token, error);
    if (status != HC_OK)
        return status;
    const hc_credential *earlier = tokens->count ? hc_tokens_find(tokens, token, size) : NULL;
    if (earlier && *tenant && strcmp(tokens->tenants[earlier->tenant], tenant) != 0)
        return hc_fail(error, HC_ERR_INVALID, "an earlier line gives this token to another tenant");
    if (earlier)
        return HC_OK;
    if (tokens->count == MAX_TOKENS)
        return hc_fail(error, HC_ERR_LIMIT, "a file holds at most %d tokens", MAX_TOKENS);
    /* No name in the file can start with #, so this tenant is the token's alone. */
    char unnamed[32];
    (void)snprintf(unnamed, sizeof unnamed, "#%zu", number);
    return hc_tokens_add(tokens, token, *tenant ? tenant : unnamed) ? HC_OK : hc_fail_memory(error);
}

static hc_status take_lines(char *text, hc_tokens *tokens, hc_error **error)
{
    for (size_t number = 1; text; number++) {
        hc_status status = take_line(strsep(&text, "\n"), number, tokens, error);
        if (status != HC_OK)
            return hc_error_context(error, status, "line %zu", number);
    }
    return tokens->count ? HC_OK
                         : hc_fail(error, HC_ERR_INVALID, "it has no token; on a line, " LINE_FORM);
}

static hc_status read_tokens(const char *path, hc_cancel *cancel, hc_tokens *tokens,
                             hc_error **error)
{
    hc_buffer text = {0};
    hc_status status = hc_config_read_text(path, (hc_bound){INT64_MAX, cancel}, &text, error);
    if (status == HC_OK)
        status = take_lines(text.data, tokens, error);
    if (text.data)
        sodium_memzero(text.data, text.capacity);
    hc_buffer_free(&text);
    return status == HC_OK ? HC_OK : hc_error_context(error, status, "the token file %s", path);
}

hc_status hc_mcp_listen(const char *address, const char *token_file,
                        const char *const *server_names, hc_listening_fn on_listening,
                        hc_load_tools_fn load_tools, hc_open_sandbox_fn open_sandbox, void *user,
                        const hc_run_options *options, hc_cancel *cancel, hc_error **error)
{
    if (!address || (!token_file && !on_listening))
        return hc_fail(error, HC_ERR_INVALID,
                       "a server needs an address, and either a token file or on_listening");
    hc_tokens tokens = {0};
    char made[MADE_TOKEN_SIZE + 1];
    hc_token_make(made, sizeof made);
    hc_status status = HC_OK;
    if (token_file)
        status = read_tokens(token_file, cancel, &tokens, error);
    else if (!hc_tokens_add(&tokens, made, "default"))
        status = hc_fail_memory(error);
    hc_listening listening = {.names = {address, server_names},
                              .tokens = &tokens,
                              .on_listening = on_listening,
                              .made_token = token_file ? NULL : made};
    hc_server_host host = {load_tools, open_sandbox, user, options};
    if (status == HC_OK)
        status = hc_http_listen(listening, host, cancel, error);
    hc_tokens_free(&tokens);
    return status;
}

/* A session: runs each argument as a Python program in one interpreter, which survives a crash.
 *
 *     session 'n = 6 * 7' 'import os; n = 0; os.abort()' 'n' */
#include <hostcall/hostcall.h>
#include <stdio.h>
#include <string.h>

static void show(const hc_result *result)
{
    fputs(hc_result_output(result, HC_STDOUT, NULL), stdout);
    fputs(hc_result_output(result, HC_STDERR, NULL), stdout);
    if (hc_result_value_text(result))
        puts(hc_result_value_text(result));
    if (hc_result_error(result))
        printf("[%s]\n", hc_error_message(hc_result_error(result)));
    if (hc_result_state(result) == HC_STATE_ROLLED_BACK)
        puts("[rolled back: the variables are as they were before this program]");
    if (hc_result_state(result) == HC_STATE_LOST)
        puts("[lost: the next program starts a new interpreter]");
}

int main(int argc, char **argv)
{
    hc_registry *tools = hc_registry_new();
    if (!tools)
        return 1;
    hc_session *session = NULL;
    hc_error *error = NULL;
    hc_session_open(NULL, tools, NULL, 0, NULL, NULL, &session, &error);
    for (int i = 1; !error && i < argc; i++) {
        hc_result *result = NULL;
        printf(">>> %s\n", argv[i]);
        if (hc_session_run(session, argv[i], strlen(argv[i]), NULL, NULL, &result, &error) == HC_OK)
            show(result);
        hc_result_free(result);
    }
    hc_session_close(session, error ? NULL : &error);
    hc_registry_free(tools);
    if (!error)
        return 0;
    fprintf(stderr, "%s\n", hc_error_message(error));
    hc_error_free(error);
    return 1;
}

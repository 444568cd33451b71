#include "tests/support/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/server_entry.h"

static char folder[] = "/tmp/hostcall-server-entry-XXXXXX";
static hc_server_config server;

static int enter_folder(void **state)
{
    (void)state;
    return !mkdtemp(folder) || chdir(folder) || mkdir(".vscode", 0700) ||
           setenv("HOME", "/home/u", 1) || setenv("TOKEN", "s3cret", 1) || setenv("EMPTY", "", 1) ||
           setenv("BROKEN", "s3cret\nX: y", 1) || unsetenv("UNSET");
}

static int remove_folder(void **state)
{
    (void)state;
    hc_server_config_free(&server);
    unlink(".env");
    return unlink(".vscode/mcp.json") || rmdir(".vscode") || chdir("/") || rmdir(folder);
}

static void save(const char *path, const char *bytes, size_t size)
{
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

static hc_status read_bytes(const char *bytes, size_t size)
{
    hc_config config = {.path = ".vscode/mcp.json",
                        .bound = hc_within(300, NULL),
                        .error = &test_error,
                        .files = &config,
                        .file_count = 1};
    save(config.path, bytes, size);
    hc_server_config_free(&server);
    hc_status status = hc_config_open(&config);
    if (status == HC_OK)
        status = hc_server_from_entry(&config, config.root, 0, &server);
    return hc_config_close(&config, status);
}

/* Single quotes stand for double ones. */
static hc_status read_keys(const char *keys)
{
    char text[512];
    int size = snprintf(text, sizeof text, "{'s':{%s}}", keys);
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    return read_bytes(text, (size_t)size);
}

static void assert_words(const hc_argv *argv, const char *expected)
{
    hc_buffer joined = {0};
    for (size_t i = 0; i < argv->count; i++)
        hc_buffer_printf(&joined, "%s|", argv->words[i]);
    assert_string_equal(hc_buffer_text(&joined), expected);
    hc_buffer_free(&joined);
}

TEST(variables_are_replaced_once)
{
    assert_ok(read_keys("'command':'~/x','args':['${TOKEN}','${env:TOKEN}','${EMPTY:-a}',"
                        "'${UNSET:-${userHome}}${/}b','$TOKEN ${1} ${a%b}',80]"));
    assert_words(&server.command, "/home/u/x|s3cret|s3cret|a|/home/u/b|$TOKEN ${1} ${a%b}|80|");
}

TEST(the_workspace_is_above_an_editors_folder)
{
    assert_ok(read_keys("'command':'./x','args':['${workspaceFolder}']"));
    char *here = realpath(".", NULL);
    assert_string_equal(server.directory, here);
    assert_string_equal(server.command.words[1], here);
    assert_string_equal(server.command.words[0] + strlen(here), "/./x");
    free(here);
}

TEST(a_command_line_is_split_unless_there_are_arguments)
{
    assert_ok(read_keys("'command':'npx -y a/b'"));
    assert_words(&server.command, "npx|-y|a/b|");
    assert_ok(read_keys("'command':'/my tools/x','args':['a']"));
    assert_words(&server.command, "/my tools/x|a|");
}

TEST(env_is_laid_over_the_env_file)
{
    const char *text = "# note\r\nexport A=1 # one\r\nB = \"x\\ny\"\nC='#\\n'\nD=a#b\nE=";
    save(".env", text, strlen(text));
    assert_ok(read_keys("'command':'x','envFile':'.env','env':{'A':'${D}','F':true,'G':null}"));
    /* The last variable names this tools file, by which a server can refuse to load it again. */
    char *last = server.environment.words[--server.environment.count];
    assert_non_null(strstr(last, "HOSTCALL_PARENT_TOOLS_FILES="));
    server.environment.words[server.environment.count] = NULL;
    free(last);
    assert_words(&server.environment, "A=a#b|B=x\ny|C=#\\n|D=a#b|E=|F=true|");
    save(".env", "A=1\ns3cret\n", strlen("A=1\ns3cret\n"));
    assert_fails(read_keys("'command':'x','envFile':'.env'"), HC_ERR_INVALID, ".env: line 2 must");
}

TEST(restrictions_are_kept)
{
    assert_ok(read_keys("'serverUrl':'https://h/','allow':[],'disabledTools':['a'],'maxCalls':2"));
    assert_true(server.has_allow);
    assert_words(&server.disabled, "a|");
    assert_int_equal(server.policy.max_calls, 2);
    assert_ok(read_keys("'type':'sse','url':'${input:x}','disabled':true"));
    assert_null(server.name);
}

TEST(comments_commas_and_utf16_change_nothing)
{
    const char text[] = "// a \"\r\n{\"s\":{/* , */\"command\":\"a//b,]\",\"args\":[\"/*\",],},}";
    for (size_t big_endian = 0; big_endian < 2; big_endian++) {
        char wide[2 * sizeof text] = {0};
        wide[big_endian ? 0 : 1] = '\xFE';
        wide[big_endian ? 1 : 0] = '\xFF';
        for (size_t i = 0; text[i]; i++)
            wide[2 + 2 * i + big_endian] = text[i];
        assert_ok(read_bytes(wide, sizeof wide));
        assert_contains(server.command.words[0], "/a//b,]");
        assert_string_equal(server.command.words[1], "/*");
    }
}

TEST(a_mistake_names_its_place_and_no_secret)
{
    static const char *const cases[][2] = {
        {"'args':[],\r\n/* é */ 'comand':'x'", "mcp.json: line 2, column 9: server \"s\": unknown "
                                               "key \"comand\" (did you mean \"command"},
        {"'command':'x','args':['a',\n '${UNSET}']",
         "line 2, column 2: server \"s\": \"args\" uses"},
        {"'command':'x','env':{'A':'${input:key}'}", "write ${env:NAME}"},
        {"'command':['x']", "\"command\" must"},
        {"'command':'x','args':'a'", "\"args\" must"},
        {"'command':'x','cwd':'absent'", "\"cwd\" is not"},
        {"'command':'x','allow':null", "\"allow\" must"},
        {"'command':'x','disabledTools':'a'", "\"disabledTools\" must"},
        {"'command':'x','disabled':'yes'", "true or false"},
        {"'command':'x','sandboxEnabled':'yes'", "true or false"},
        {"'command':'x','url':'http://h'", "keep one"},
        {"'command':'x','type':'http'", "\"type\" must"},
        {"'url':'http://h','type':'sse'", "deprecated"},
        {"'url':'file:///${TOKEN}'", "http:// or https://"},
        {"'url':'http://h','headers':{'A':'${BROKEN}'}", "line break"},
        {"'url':'http://h','headers':{'A: s3cret':''}", "name alone"},
        {"", "needs a \"command\" or a \"url\""},
    };
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        hc_status status = read_keys(cases[i][0]);
        assert_non_null(test_error);
        assert_null(strstr(hc_error_message(test_error), "s3cret"));
        assert_fails(status, HC_ERR_INVALID, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variables_are_replaced_once),
        cmocka_unit_test(the_workspace_is_above_an_editors_folder),
        cmocka_unit_test(a_command_line_is_split_unless_there_are_arguments),
        cmocka_unit_test(env_is_laid_over_the_env_file),
        cmocka_unit_test(restrictions_are_kept),
        cmocka_unit_test(comments_commas_and_utf16_change_nothing),
        cmocka_unit_test(a_mistake_names_its_place_and_no_secret),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}

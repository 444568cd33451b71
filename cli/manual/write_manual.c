/* Copies the manual page's template from stdin to stdout, and fills in the commands and options
 * from the tables that the parser uses. */
#include <stdio.h>
#include <string.h>

#include "../commands.h"
#include "../options.h"

/* Writes one line that roff takes literally. */
static void put_line(const char *text, size_t size)
{
    fputs("\\&", stdout);
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '-')
            fputs("\\-", stdout);
        else if (text[i] == '\\')
            fputs("\\e", stdout);
        else if (text[i] == '\'')
            fputs("\\(aq", stdout);
        else
            putchar(text[i]);
    }
    putchar('\n');
}

static void put_text(const char *macro, const char *text)
{
    fputs(macro, stdout);
    put_line(text, strlen(text));
}

/* Indented lines are examples, which keep their layout. */
static void put_details(const char *text)
{
    puts(".PP");
    while (*text) {
        size_t size = strcspn(text, "\n");
        bool is_example = *text == ' ';
        if (is_example)
            puts(".EX");
        if (size)
            put_line(text, size);
        else
            puts(".PP");
        if (is_example)
            puts(".EE");
        text += size + (text[size] == '\n');
    }
}

static void put_command(const cli_command *command)
{
    printf(".SS hostcall %s [OPTION...] ", command->name);
    put_text("", command->operand ? command->operand : "");
    put_text("", command->summary);
    puts(".PP\nIt takes these groups of options:");
    const char *separator = "";
    for (const cli_option_group *group = option_groups; group->title; group++) {
        if (!(group->id & command->option_groups))
            continue;
        printf("%s%.*s", separator, (int)strcspn(group->title, " "), group->title);
        separator = ", ";
    }
    puts(".");
    put_details(command->details);
}

static void put_group(const cli_option_group *group)
{
    put_text(".SS ", group->title);
    for (const cli_option *option = group->options; option->name; option++) {
        char term[128];
        snprintf(term, sizeof term, "%s %s", option->name,
                 option->value_name ? option->value_name : "");
        put_text(".TP\n.B ", term);
        put_text("", option->help);
    }
}

int main(void)
{
    char line[256];
    while (fgets(line, sizeof line, stdin)) {
        fputs(line, stdout);
        if (strcmp(line, ".SH COMMANDS\n") == 0)
            for (size_t i = 0; commands[i]; i++)
                put_command(commands[i]);
        if (strcmp(line, ".SH OPTIONS\n") == 0)
            for (const cli_option_group *group = option_groups; group->title; group++)
                put_group(group);
    }
    return fflush(stdout) != 0 || ferror(stdout) || ferror(stdin);
}

#include "help.h"

#include <stdio.h>
#include <string.h>

#include "options.h"

enum { TEXT_COLUMN = 28, PAGE_WIDTH = 80 };

/* Prints a term, and beside it `text` wrapped at spaces. */
static void print_entry(const char *name, const char *value_name, const char *text)
{
    int column = printf("  %s %s", name, value_name ? value_name : "");
    while (*text) {
        int word = (int)strcspn(text, " ");
        if (column + 1 + word > PAGE_WIDTH) {
            putchar('\n');
            column = 0;
        }
        int gap = column < TEXT_COLUMN ? TEXT_COLUMN - column : 1;
        column += printf("%*s%.*s", gap, "", word, text);
        text += word + (text[word] == ' ');
    }
    putchar('\n');
}

void print_overview(void)
{
    puts("Usage: hostcall COMMAND [OPTION...]\n\n"
         "Runs programs in a sandbox and serves their calls to tools on the host.\n\n"
         "Commands:");
    for (size_t i = 0; commands[i]; i++)
        print_entry(commands[i]->name, commands[i]->operand, commands[i]->summary);
    puts("\nOptions:");
    print_entry("--help", NULL, "show this help; after a command, show its options");
    print_entry("--version", NULL, "show the version");
}

void print_command_help(const cli_command *command)
{
    printf("Usage: hostcall %s [OPTION...]%s%s\n\n%s.\n", command->name,
           command->operand ? " " : "", command->operand ? command->operand : "", command->summary);
    for (const cli_option_group *group = option_groups; group->title; group++) {
        if (!(group->id & command->option_groups))
            continue;
        printf("\n%s:\n", group->title);
        for (const cli_option *option = group->options; option->name; option++)
            print_entry(option->name, option->value_name, option->help);
    }
    printf("\n%s", command->details);
}

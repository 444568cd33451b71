/* Not a parser: it follows quotes, comments and here-documents, so as to look at code alone. */
#include "shim/sh/bashisms.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "base/buffer.h"

typedef struct scanner {
    const char *at, *end;
    bool in_quotes;         /* double ones */
    uint64_t quotes_around; /* a stack of in_quotes, with a bit for each open parenthesis */
    bool starts_command;
    bool in_test;          /* between [ and ] */
    const char *delimiter; /* of a here-document that begins on the next line */
    size_t delimiter_size;
} scanner;

static bool sees(const scanner *self, const char *text)
{
    return (size_t)(self->end - self->at) >= strlen(text) &&
           memcmp(self->at, text, strlen(text)) == 0;
}

static bool sees_one_of(const scanner *self, const char *characters)
{
    return self->at < self->end && *self->at && strchr(characters, *self->at);
}

static bool takes(scanner *self, const char *text)
{
    bool found = sees(self, text);
    self->at += found ? strlen(text) : 0;
    return found;
}

static void skip_to(scanner *self, const char *text)
{
    const char *found = memmem(self->at, (size_t)(self->end - self->at), text, strlen(text));
    self->at = found ? found : self->end;
}

static void skip_past(scanner *self, const char *text)
{
    skip_to(self, text);
    takes(self, text);
}

static bool takes_name(scanner *self)
{
    const char *start = self->at;
    while (self->at < self->end && (isalnum((unsigned char)*self->at) || *self->at == '_'))
        self->at++;
    return self->at > start;
}

static bool sees_bash_command(scanner ahead)
{
    static const char *const commands[] = {"[[ ",        "declare ", "mapfile ",
                                           "readarray ", "shopt ",   "for ((",
                                           "function ",  "source ",  "let "};
    for (size_t i = 0; i < HC_COUNT(commands); i++)
        if (sees(&ahead, commands[i]))
            return true;
    if (!takes(&ahead, "set "))
        return takes_name(&ahead) && (sees(&ahead, "=(") || sees(&ahead, "+=("));
    while (takes(&ahead, "-") && takes_name(&ahead) && takes(&ahead, " "))
        if (takes(&ahead, "pipefail"))
            return !sees(&ahead, ")") && !sees(&ahead, " 2>"); /* which only try it */
    return false;
}

/* ${name[1]}, ${name/a/b}, ${name^^}, ${name:0:3} */
static bool sees_bash_expansion(scanner ahead)
{
    return takes(&ahead, "${") && takes_name(&ahead) &&
           (sees_one_of(&ahead, "[/^,") ||
            (takes(&ahead, ":") && sees_one_of(&ahead, "0123456789")));
}

static bool sees_bash_operator(const scanner *self)
{
    return sees(self, "<<<") || sees(self, "<(") || (self->in_test && sees(self, " == "));
}

static void read_delimiter(scanner *self)
{
    takes(self, "-");
    while (sees_one_of(self, " \t'\"\\"))
        self->at++;
    self->delimiter = self->at;
    while (self->at < self->end && !sees_one_of(self, " \t\n'\";&|<>)"))
        self->at++;
    self->delimiter_size = (size_t)(self->at - self->delimiter);
    self->at += sees_one_of(self, "'\"");
}

static void skip_here_document(scanner *self)
{
    while (self->delimiter && self->at < self->end) {
        while (takes(self, "\t"))
            continue;
        const char *line = self->at;
        skip_to(self, "\n");
        if ((size_t)(self->at - line) == self->delimiter_size &&
            memcmp(line, self->delimiter, self->delimiter_size) == 0)
            self->delimiter = NULL;
        takes(self, "\n");
    }
}

static bool takes_keyword(scanner *self)
{
    static const char *const keywords[] = {"if ",    "then ", "elif ", "else ", "while ",
                                           "until ", "do ",   "! ",    "{ "};
    for (size_t i = 0; i < HC_COUNT(keywords); i++)
        if (takes(self, keywords[i]))
            return true;
    return false;
}

static void advance(scanner *self)
{
    bool started_command = self->starts_command;
    self->starts_command = false;
    if (started_command && sees(self, "[ "))
        self->in_test = true;
    else if (!self->in_quotes && sees(self, " ]"))
        self->in_test = false;
    if (takes(self, "\\")) {
        self->at += self->at < self->end;
    } else if (takes(self, "$((")) {
        skip_past(self, "))");
    } else if (takes(self, "\"")) {
        self->in_quotes = !self->in_quotes;
    } else if (takes(self, "$(") || (!self->in_quotes && takes(self, "("))) {
        self->quotes_around = self->quotes_around << 1 | self->in_quotes;
        self->in_quotes = false;
        self->starts_command = true;
    } else if (self->in_quotes) {
        self->at++;
    } else if (takes(self, ")")) {
        self->in_quotes = self->quotes_around & 1;
        self->quotes_around >>= 1;
    } else if (takes(self, "'")) {
        skip_past(self, "'");
    } else if (takes(self, " #") || takes(self, "\t#") || (started_command && takes(self, "#"))) {
        skip_to(self, "\n");
    } else if (takes(self, "<<")) {
        read_delimiter(self);
    } else if (takes(self, "\n")) {
        skip_here_document(self);
        self->starts_command = true;
    } else if (started_command && takes_keyword(self)) {
        self->starts_command = true;
    } else {
        self->starts_command =
            sees_one_of(self, ";&|") || (started_command && sees_one_of(self, " \t"));
        self->at++;
    }
}

bool hc_has_bashism(const char *script, size_t size)
{
    if (memmem(script, size, "BASH_VERSION", strlen("BASH_VERSION")))
        return false;
    scanner self = {.at = script, .end = script + size, .starts_command = true};
    for (; self.at < self.end; advance(&self)) {
        if (sees_bash_expansion(self) || (self.starts_command && sees_bash_command(self)) ||
            (!self.in_quotes && sees_bash_operator(&self)))
            return true;
    }
    return false;
}

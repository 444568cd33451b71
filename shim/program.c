#include "shim/program.h"

#include <string.h>

#include "base/byte_order_mark.h"
#include "base/utf16.h"
#include "shim/sh/bashisms.h"

enum { LEAST_FENCE = 3, WORD_BYTES = 32 };

/* A stretch of the program, which may hold NUL. */
typedef struct range {
    const char *at, *end;
} range;

static bool is_one_of(char character, const char *set)
{
    return character && strchr(set, character);
}

static size_t skip(range *text, const char *set)
{
    const char *start = text->at;
    while (text->at < text->end && is_one_of(*text->at, set))
        text->at++;
    return (size_t)(text->at - start);
}

/* Takes the next line off `text`. The result has its line end. */
static range take_line(range *text)
{
    const char *newline = memchr(text->at, '\n', (size_t)(text->end - text->at));
    range line = {text->at, newline ? newline + 1 : text->end};
    text->at = line.end;
    return line;
}

static const char blanks[] = " \t\r\n";

static bool is_blank(range text)
{
    skip(&text, blanks);
    return text.at == text.end;
}

/* Takes the next word off `line`, cut to fit. False if there is none. */
static bool take_word(range *line, const char *separators, char word[WORD_BYTES])
{
    size_t size = 0;
    for (skip(line, separators); line->at < line->end && !is_one_of(*line->at, separators);
         line->at++) {
        if (*line->at == '/')
            size = 0; /* of a path, only the last name matters */
        else if (size < WORD_BYTES - 1)
            word[size++] = *line->at;
    }
    word[size] = '\0';
    return size > 0;
}

/* ---- The fence ---- */

typedef struct fence_line {
    size_t indent, length; /* the length is 0 for any other line */
    char mark;
    range info;
} fence_line;

static fence_line read_fence_line(range line)
{
    fence_line found = {.indent = skip(&line, " \t")};
    if (line.at == line.end || !is_one_of(*line.at, "`~"))
        return (fence_line){0};
    found.mark = *line.at;
    found.length = skip(&line, found.mark == '`' ? "`" : "~");
    found.info = line;
    bool is_inline = found.mark == '`' && memchr(line.at, '`', (size_t)(line.end - line.at));
    return found.length >= LEAST_FENCE && !is_inline ? found : (fence_line){0};
}

typedef struct wrapping {
    fence_line opening; /* all zero if the program has no fence */
    range body;
    bool closes_early; /* as Markdown reads it, although that line may be part of a string */
} wrapping;

static hc_status find_fence(range text, wrapping *found, hc_error **error)
{
    *found = (wrapping){.body = text};
    range line = take_line(&text);
    while (is_blank(line) && text.at < text.end)
        line = take_line(&text);
    fence_line opening = read_fence_line(line);
    if (!opening.length)
        return HC_OK;
    wrapping fenced = {.opening = opening, .body = text};
    for (size_t nested = 0; text.at < text.end;) {
        line = take_line(&text);
        fence_line inner = read_fence_line(line);
        if (inner.mark != opening.mark || inner.length < opening.length)
            continue;
        if (!is_blank(inner.info)) {
            nested++;
        } else if (is_blank(text)) {
            fenced.body.end = line.at;
            *found = fenced;
            return HC_OK;
        } else if (nested) {
            nested--;
        } else {
            fenced.closes_early = true;
        }
    }
    if (opening.mark == '~')
        return HC_OK; /* ~~~x is an expression */
    return hc_fail(error, HC_ERR_INVALID, "%s; send the whole program, and nothing else",
                   fenced.closes_early ? "text follows the program's Markdown fence"
                                       : "the program opens a Markdown fence that no line closes");
}

/* Empty lines take the place of all before the body. As in Markdown, the body loses as much
 * indentation as the fence has. */
static void remove_fence(hc_buffer *program, const wrapping *fence)
{
    size_t kept = 0;
    for (const char *at = program->data; at < fence->body.at; at++)
        if (*at == '\n')
            program->data[kept++] = '\n';
    for (range rest = fence->body; rest.at < rest.end;) {
        range line = take_line(&rest);
        range content = line;
        size_t indent = skip(&content, " \t");
        line.at += indent < fence->opening.indent ? indent : fence->opening.indent;
        memmove(program->data + kept, line.at, (size_t)(line.end - line.at));
        kept += (size_t)(line.end - line.at);
    }
    hc_buffer_truncate(program, kept);
}

/* ---- The #! line ---- */

/* The first line that is not blank, from its "#!" on. Empty if it is another kind of line. */
static range find_shebang(range text)
{
    skip(&text, blanks);
    range line = take_line(&text);
    if (line.end - line.at < 2 || memcmp(line.at, "#!", 2) != 0)
        line.end = line.at;
    return line;
}

/* Leaves the interpreter's flags in `line`. */
static bool take_interpreter(range *line, hc_language *language)
{
    char word[WORD_BYTES];
    skip(line, "#!");
    while (take_word(line, blanks, word))
        if (strcmp(word, "env") != 0 && *word != '-')
            return hc_language_parse(word, language, NULL) == HC_OK;
    return false;
}

/* `bash FILE` reads "#!/bin/bash -e" as a comment, so the line becomes "set -e". */
static void apply_bash_flags(hc_buffer *program, range shebang)
{
    range flags = shebang;
    hc_language language;
    if (!take_interpreter(&flags, &language) || language != HC_BASH)
        return;
    hc_buffer command = {0};
    char word[WORD_BYTES];
    for (bool names_option = false; take_word(&flags, blanks, word);) {
        bool is_flag = *word == '-' && word[1] && !word[1 + strspn(word + 1, "aefuvxBCETo")];
        if (is_flag || names_option)
            hc_buffer_printf(&command, "%s %s", command.size ? "" : "set", word);
        names_option = is_flag && word[strlen(word) - 1] == 'o';
    }
    program->failed |= command.failed;
    if (command.size && !command.failed) {
        /* It fits, since "set" is shorter than "#!bash". */
        char *line = program->data + (shebang.at - program->data);
        memset(line, ' ', (size_t)(shebang.end - shebang.at) - (shebang.end[-1] == '\n'));
        memcpy(line, command.data, command.size);
    }
    hc_buffer_free(&command);
}

static void adapt_shebang(hc_buffer *program, hc_language language)
{
    const char *text = hc_buffer_text(program);
    range shebang = find_shebang((range){text, text + program->size});
    if (language == HC_BASH)
        apply_bash_flags(program, shebang);
    /* JavaScript allows the line only at the very start, where a fence may have stood. */
    if (hc_language_base(language) == HC_JAVASCRIPT && shebang.at != shebang.end &&
        shebang.at != text)
        memset(program->data + (shebang.at - text), '/', 2);
}

/* ---- The language ---- */

static hc_status follow_tag(hc_language tagged, hc_language_choice *choice, hc_error **error)
{
    if (hc_language_base(tagged) != hc_language_base(choice->language)) {
        if (choice->is_named)
            return hc_fail(error, HC_ERR_INVALID,
                           "the language is %s, but the program's Markdown fence says %s; make "
                           "them agree",
                           hc_language_name(choice->language), hc_language_name(tagged));
        *choice = (hc_language_choice){.language = tagged};
    } else if (tagged == HC_TYPESCRIPT) {
        choice->language = tagged;
    } else if (choice->language == HC_SH && tagged != HC_SH && !choice->has_interpreter) {
        choice->language = HC_SHELL; /* any shell script may be tagged "bash" */
    }
    choice->is_named = true;
    return HC_OK;
}

static void follow_shebang(range shebang, hc_language_choice *choice)
{
    hc_language asked;
    if (!take_interpreter(&shebang, &asked))
        return;
    if (hc_language_base(asked) != hc_language_base(choice->language)) {
        if (!choice->is_named)
            *choice = (hc_language_choice){.language = asked};
    } else if (asked == HC_BASH && !choice->has_interpreter) {
        choice->language = asked;
    }
}

static hc_status choose_language(const wrapping *fence, hc_language_choice *choice,
                                 hc_error **error)
{
    char tag[WORD_BYTES];
    range info = fence->opening.info;
    hc_language tagged;
    if (take_word(&info, " \t\r\n{}.,:", tag) && hc_language_parse(tag, &tagged, NULL) == HC_OK &&
        follow_tag(tagged, choice, error) != HC_OK)
        return HC_ERR_INVALID;
    follow_shebang(find_shebang(fence->body), choice);
    if (choice->language == HC_SH && !choice->has_interpreter &&
        hc_has_bashism(fence->body.at, (size_t)(fence->body.end - fence->body.at)))
        choice->language = HC_SHELL;
    /* Python refuses a stray fence before anything runs. The others read backticks as code. */
    if (fence->closes_early && choice->language != HC_PYTHON)
        return hc_fail(error, HC_ERR_INVALID,
                       "the program has more than one Markdown fence; send one program, with no "
                       "fence around it");
    return HC_OK;
}

hc_status hc_program_language(const char *text, size_t size, hc_language_choice *choice,
                              hc_error **error)
{
    text = hc_skip_byte_order_mark(text, &size);
    wrapping fence;
    hc_status status = find_fence((range){text, text + size}, &fence, error);
    return status == HC_OK ? choose_language(&fence, choice, error) : status;
}

/* ---- The text ---- */

static void remove_carriage_returns(hc_buffer *program)
{
    size_t kept = 0;
    for (size_t i = 0; i < program->size; i++)
        if (program->data[i] != '\r' || program->data[i + 1] != '\n')
            program->data[kept++] = program->data[i];
    hc_buffer_truncate(program, kept);
}

hc_status hc_program_prepare(hc_buffer *program, hc_language_choice *choice, hc_error **error)
{
    hc_status status =
        program->failed ? hc_fail_memory(error) : hc_convert_utf16(program, "the program", error);
    if (status != HC_OK)
        return status;
    size_t size = program->size;
    const char *text = hc_skip_byte_order_mark(hc_buffer_text(program), &size);
    /* Only the first character is checked: later on, a string or a script's payload may hold NUL.
     */
    if (memchr(text, '\0', size < 2 ? size : 2))
        return hc_fail(error, HC_ERR_INVALID, "the program " HC_ZERO_BYTE_ADVICE);
    wrapping fence;
    status = find_fence((range){text, text + size}, &fence, error);
    if (status == HC_OK)
        status = choose_language(&fence, choice, error);
    if (status != HC_OK)
        return status;

    const hc_language_info *info = hc_language_lookup(choice->language);
    /* The first line decides, so that a script with plain line ends keeps a CR that it quotes. */
    const char *newline = memchr(text, '\n', size);
    bool has_crlf = newline && newline != text && newline[-1] == '\r';
    if (fence.opening.length)
        remove_fence(program, &fence);
    else if (!info->reads_byte_order_mark && size < program->size)
        hc_buffer_drop_front(program, program->size - size);
    if (has_crlf && !info->reads_crlf)
        remove_carriage_returns(program);
    adapt_shebang(program, choice->language);
    return program->failed ? hc_fail_memory(error) : HC_OK;
}

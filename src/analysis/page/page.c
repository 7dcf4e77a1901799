#include "analysis/page/page.h"

#include "base/bytes.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    LONGEST_LABEL = 120
};

static bool write_escaped(void *context, const void *bytes, size_t size)
{
    struct page *page = context;
    for (const char *at = bytes; size > 0 && !page->is_cut; at++, size--) {
        page->is_cut = page->room == 0 && ((uint8_t)*at & 0xc0) != 0x80;
        page->room -= page->room > 0;
        if (page->is_cut)
            print_text(page->out, "&hellip;");
        else if (*at == '<' || *at == '>' || *at == '&' || *at == '"' || *at == '\'')
            print(page->out, "&#%d;", *at);
        else
            print_char(page->out, *at);
    }
    return !page->out->failed;
}

void page_markup(struct page *page, const char *format, ...)
{
    printer_flush(&page->text);
    page->room = SIZE_MAX;
    page->is_cut = false;
    char markup[PRINTER_MAX_FORMATTED];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(markup, sizeof markup, format, arguments);
    va_end(arguments);
    print_text(page->out, markup);
}

struct printer *page_label(struct page *page)
{
    printer_flush(&page->text);
    page->room = LONGEST_LABEL;
    return &page->text;
}

void page_print_file(struct printer *text, const char *file)
{
    char safe[4 * PRINTER_MAX_FORMATTED];
    if (file == NULL || strcmp(file, "-") == 0)
        file = "standard input";
    print_bytes(text, safe, escape_controls(safe, sizeof safe, file, strlen(file)));
}

// Each state has a texture as well as a colour. The style sheet paints them.
static void define_textures(struct page *page)
{
    static const char *const textures[][2] = {
        {"runnable", "M2 0v8M6 0v8"},     {"sleeping", "M0 4h8"},
        {"blocked", "M0 0l8 8M8 0l-8 8"}, {"page_fault", "M1 2h2M5 6h2"},
        {"interrupted", "M0 6l4-4 4 4"},  {"unknown", "M-1 1l2-2M0 8l8-8M7 9l2-2"},
    };
    page_markup(page, "<svg class=\"textures\" aria-hidden=\"true\"><defs>\n");
    for (size_t i = 0; i < COUNT_OF(textures); i++)
        page_markup(page,
                    "<pattern id=\"%s\" width=\"8\" height=\"8\" patternUnits=\"userSpaceOnUse\">"
                    "<rect width=\"8\" height=\"8\"/><path d=\"%s\"/></pattern>\n",
                    textures[i][0], textures[i][1]);
    page_markup(page,
                "<marker id=\"head\" markerWidth=\"8\" markerHeight=\"8\" refX=\"7\" refY=\"4\" "
                "orient=\"auto\" markerUnits=\"userSpaceOnUse\"><path d=\"M0 0l8 4-8 4z\"/>"
                "</marker></defs></svg>\n");
}

void page_begin(struct page *page, struct printer *out, const char *mode, const char *choices,
                const char *file)
{
    *page = (struct page){.out = out, .text = {.write = write_escaped, .context = page}};
    page_markup(page,
                "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                "<meta http-equiv=\"Content-Security-Policy\" "
                "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
                "<link rel=\"icon\" href=\"data:,\">\n<title>ktrace2fxt %s: ",
                mode);
    page_print_file(&page->text, file);
    page_markup(page, "</title>\n<style>\n");
    print_text(out, (const char *)page_style);
    page_markup(page, "</style>\n</head>\n<body>\n");
    define_textures(page);
    page_markup(page, "<main>\n<p class=\"source\">ktrace2fxt %s", mode);
    print_text(&page->text, choices);
    page_markup(page, " &middot; ");
    page_print_file(&page->text, file);
    page_markup(page, "</p>\n");
}

void page_end(struct page *page)
{
    page_markup(page, "</main>\n</body>\n</html>\n");
}

void page_heading(struct page *page, const char *heading)
{
    page_markup(page, "<h2>%s</h2>\n", heading);
}

void page_note(struct page *page, const char *note)
{
    page_markup(page, "<p class=\"note\">%s</p>\n", note);
}

struct printer *page_begin_command(struct page *page)
{
    page_markup(page, "<pre class=\"command\"><code>");
    return &page->text;
}

void page_end_command(struct page *page)
{
    page_markup(page, "</code></pre>\n");
}

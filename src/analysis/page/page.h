// A web page that stands alone. Markup is the program's own; all else goes through `text`, which
// escapes it, so that no name can become markup, even in an attribute.
#ifndef ANALYSIS_PAGE_PAGE_H
#define ANALYSIS_PAGE_PAGE_H

#include "base/format.h"

// It must not move once it is in use.
struct page {
    struct printer *out;
    struct printer text;
    size_t room; // for text, until the next markup
    bool is_cut;
};

// `mode` is the option that was given, `choices` the filters, and `file` the input's name or NULL.
void page_begin(struct page *page, struct printer *out, const char *mode, const char *choices,
                const char *file);
void page_end(struct page *page);

// Its arguments are numbers and the program's own words.
void page_markup(struct page *page, const char *format, ...) PRINTF_LIKE(2);

// Cuts the text up to the next markup to a label's length, so that a picture's size has a bound.
struct printer *page_label(struct page *page);

// A file's name may hold any bytes.
void page_print_file(struct printer *text, const char *file);

void page_heading(struct page *page, const char *heading);
void page_note(struct page *page, const char *note);

// What is printed to the result, until page_end_command(), can be copied with one click.
struct printer *page_begin_command(struct page *page);
void page_end_command(struct page *page);

// The bytes of page.css, which the build embeds. They end with a NUL.
extern const unsigned char page_style[];

#endif

// Embeds the converter: reads a capture from standard input, writes its scheduling and syscalls as
// FXT to standard output, and lists the warnings.
#include <ktrace2fxt.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool write_to_file(void *file, const void *bytes, size_t size)
{
    return fwrite(bytes, 1, size, file) == size;
}

static enum ktrace2fxt_status convert(struct ktrace2fxt *converter, FILE *input)
{
    enum ktrace2fxt_status status = ktrace2fxt_set(converter, "groups", "sched,syscall");
    unsigned char buffer[65536];
    size_t size = 0;
    while (status == KTRACE2FXT_OK && (size = fread(buffer, 1, sizeof buffer, input)) > 0)
        status = ktrace2fxt_feed(converter, buffer, size);
    return status == KTRACE2FXT_OK ? ktrace2fxt_finish(converter) : status;
}

static void describe(const struct ktrace2fxt *converter)
{
    const struct ktrace2fxt_warning *warning = NULL;
    for (size_t i = 0; (warning = ktrace2fxt_warning(converter, i)) != NULL; i++)
        fprintf(stderr, "%s: %s\n", warning->code, warning->message);
    fprintf(stderr, "read %" PRIu64 " records\n",
            ktrace2fxt_figure(converter, KTRACE2FXT_RECORDS_READ));
}

int main(void)
{
    struct ktrace2fxt *converter = ktrace2fxt_new(write_to_file, stdout);
    if (converter == NULL)
        return EXIT_FAILURE;
    int result = EXIT_FAILURE;
    if (convert(converter, stdin) != KTRACE2FXT_OK) {
        fprintf(stderr, "convert: %s\n", ktrace2fxt_error(converter));
    } else if (ferror(stdin) || fflush(stdout) != 0) {
        perror("convert");
    } else {
        describe(converter);
        result = EXIT_SUCCESS;
    }
    ktrace2fxt_free(converter);
    return result;
}

#include "pipeline/explain.h"

#include "analysis/why/why.h"
#include "fxt/writer.h"

void explain_start_saving(struct saved_stretch *saved, struct request *request, uint32_t mark,
                          const struct fxt_extent *extent)
{
    const struct question *question = &request->question;
    if (question->kind != QUESTION_WHY || question->save == NULL)
        return;
    options_init(&saved->options);
    saved->mark = mark;
    fxt_output_init(&saved->output, &request->heap, question->save, question->save_context);
    saved->sink = cut_start(&request->scratch, &saved->options, extent, &saved->output,
                            &saved->left_out, &saved->unasked);
}

// Every thread is kept. A margin shows what led up to the operation, and keeps its edges in view.
static void save(struct saved_stretch *saved, struct why *why)
{
    const struct operation *operation = &why->path.operation;
    const uint64_t margin_ns = operation->duration_ns / 50 + 1;
    const uint64_t end_ns = operation->start_ns + operation->duration_ns;
    saved->options.from =
        (struct option_time){true, true, subtract_saturating(operation->start_ns, margin_ns)};
    saved->options.to = (struct option_time){true, true, end_ns + margin_ns};
    fxt_write_magic(&saved->output);
    fxt_write_provider(&saved->output, saved->mark);
    saved->sink.finish(saved->sink.context);
    why_write_track(&saved->output, why);
    fxt_output_finish(&saved->output);
}

void explain_answer(struct request *request, struct timeline *timeline, struct printer *text,
                    struct saved_stretch *saved)
{
    const struct question *question = &request->question;
    struct why why = {.timeline = timeline,
                      .scratch = &request->scratch,
                      .file = question->file,
                      .unused_name =
                          question->unused_name != NULL ? question->unused_name : "why.fxt",
                      .will_save = saved->sink.put != NULL};
    if (question->kind == QUESTION_SLOWEST) {
        why_find_slowest(&why);
        (question->as_json ? why_print_slowest_json : why_print_slowest_text)(text, &why);
        return;
    }
    why_explain(&why);
    if (why.will_save && why.has_path)
        save(saved, &why);
    (question->as_json ? why_print_json : why_print_text)(text, &why);
}

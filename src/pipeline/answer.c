#include "pipeline/answer.h"

#include "analysis/diagnose/diagnosis.h"
#include "analysis/stats/stats.h"

static void answer_stats(struct pipeline_job *job, struct item_source source)
{
    const struct question *question = &job->request->question;
    struct stats stats;
    stats_gather(&stats, &job->trace, source, &job->report->diagnostics);
    stats.file = question->file;
    stats.generation = job->report->generation;
    stats.ticks_per_second = job->report->ticks_per_second;
    if (question->perf_suite != NULL)
        stats_print_fuchsiaperf(&job->text, &stats, question->perf_suite);
    else
        (question->as_json ? stats_print_json : stats_print_text)(&job->text, &stats);
}

static void answer_why(struct pipeline_job *job, struct item_source source, struct saver saver)
{
    const struct question *question = &job->request->question;
    struct why why = {.trace = &job->trace,
                      .source = source,
                      .diagnostics = &job->report->diagnostics,
                      .file = question->file,
                      .unused_name =
                          question->unused_name != NULL ? question->unused_name : "why.fxt",
                      .will_save = saver.save != NULL,
                      .will_draw = question->as_html};
    if (question->kind == QUESTION_DIAGNOSE) {
        struct diagnosis diagnosis = {.why = why};
        diagnose(&diagnosis, question->as_json ? 0 : DIAGNOSIS_USUAL_FINDINGS);
        (question->as_json   ? diagnosis_print_json
         : question->as_html ? diagnosis_print_page
                             : diagnosis_print_text)(&job->text, &diagnosis);
        return;
    }
    if (question->kind == QUESTION_SLOWEST) {
        why_find_slowest(&why);
        if (question->budget != NULL)
            *question->budget = why.budget;
        (question->as_json ? why_print_slowest_json : why_print_slowest_text)(&job->text, &why);
        return;
    }
    why_explain(&why);
    if (saver.save != NULL && why.has_path)
        saver.save(saver.context, &why);
    (question->as_json   ? why_print_json
     : question->as_html ? why_print_page
                         : why_print_text)(&job->text, &why);
}

void answer_question(struct pipeline_job *job, struct item_source source, struct saver saver)
{
    const struct question *question = &job->request->question;
    if (question->kind == QUESTION_STATS)
        answer_stats(job, source);
    else if (question->kind == QUESTION_COMPARE)
        compare_add_run(question->comparison, &job->trace,
                        (struct compare_input){question->file, job->report->ticks_per_second,
                                               &job->report->diagnostics, source});
    else
        answer_why(job, source, saver);
}

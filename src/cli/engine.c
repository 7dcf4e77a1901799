#include "cli/engine.h"

static enum ktrace2fxt_status set(struct engine *engine, const struct setting *setting)
{
    return engine->converter != NULL
               ? ktrace2fxt_set(engine->converter, setting->name, setting->value)
               : inspector_set(engine->inspector, setting->name, setting->value);
}

enum ktrace2fxt_status engine_make(struct engine *engine, const struct args *args,
                                   ktrace2fxt_write_fn *write, void *context)
{
    static const enum inspect_mode inspect_modes[] = {
        [MODE_DUMP] = INSPECT_DUMP,
        [MODE_CHECK] = INSPECT_CHECK,
        [MODE_STATS] = INSPECT_STATS,
    };
    if (args->mode == MODE_CONVERT)
        engine->converter = ktrace2fxt_new(write, context);
    else
        engine->inspector = inspector_new(inspect_modes[args->mode], args->as_json, write, context);
    if (engine->converter == NULL && engine->inspector == NULL)
        return KTRACE2FXT_NO_MEMORY;

    enum ktrace2fxt_status status = KTRACE2FXT_OK;
    for (size_t i = 0; i < args->setting_count && status == KTRACE2FXT_OK; i++)
        status = set(engine, &args->settings[i]);
    return status;
}

void engine_free(struct engine *engine)
{
    ktrace2fxt_free(engine->converter);
    if (engine->inspector != NULL)
        inspector_free(engine->inspector);
}

enum ktrace2fxt_status engine_feed(struct engine *engine, const void *bytes, size_t size)
{
    return engine->converter != NULL ? ktrace2fxt_feed(engine->converter, bytes, size)
                                     : inspector_feed(engine->inspector, bytes, size);
}

enum ktrace2fxt_status engine_finish(struct engine *engine)
{
    return engine->converter != NULL ? ktrace2fxt_finish(engine->converter)
                                     : inspector_finish(engine->inspector);
}

const char *engine_error(const struct engine *engine)
{
    return engine->converter != NULL ? ktrace2fxt_error(engine->converter)
                                     : inspector_error(engine->inspector);
}

const struct ktrace2fxt_warning *engine_warning(const struct engine *engine, size_t index)
{
    return engine->converter != NULL ? ktrace2fxt_warning(engine->converter, index)
                                     : inspector_warning(engine->inspector, index);
}

const struct ktrace2fxt *engine_conversion(const struct engine *engine)
{
    return engine->converter != NULL ? engine->converter : inspector_converter(engine->inspector);
}

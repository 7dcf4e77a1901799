// Acts on a write or a read as it leaves the window: asks pairing.h and requests.h for its partner,
// and draws the arrow, with the marks that say how sure it is.
#ifndef IMPORT_CHANNELS_MESSAGE_ARROWS_H
#define IMPORT_CHANNELS_MESSAGE_ARROWS_H

#include "import/channels/call_tracker.h"
#include "import/channels/end_table.h"
#include "import/trackers/flow_tracker.h"

struct message_arrows {
    const struct import_context *context;
    const struct label_table *labels;
    struct flow_tracker *flows;
    struct emitter *emitter;
    struct end_table *ends;
    struct call_tracker *calls;
};

// Both may free the step's message.
void message_arrows_take_write(struct message_arrows *arrows, const struct channel_step *step);
void message_arrows_take_read(struct message_arrows *arrows, const struct channel_step *step);

#endif

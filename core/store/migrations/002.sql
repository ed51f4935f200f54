-- 1 for a thread that everyone in its channel can read. Slack has no private threads. A Discord
-- thread counts as private until a message from it says otherwise.
ALTER TABLE rooms ADD COLUMN public BIGINT NOT NULL DEFAULT 0;
UPDATE rooms SET public = 1 WHERE platform = 'slack' AND key <> channel;

-- On a channel: rises with each erasure, so that a summary begun before it is not stored.
ALTER TABLE rooms ADD COLUMN erasures BIGINT NOT NULL DEFAULT 0;

-- 1 for a reply that a limit cut short, which `continue` can take up.
ALTER TABLE turns ADD COLUMN cut BIGINT NOT NULL DEFAULT 0;

-- The files that tools made for a turn. They are posted after its text.
CREATE TABLE files (
    id TEXT PRIMARY KEY,
    turn TEXT NOT NULL,
    channel TEXT NOT NULL,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    data TEXT NOT NULL,                         -- base64
    created_at BIGINT NOT NULL
);
CREATE INDEX files_by_turn ON files (turn);

CREATE TABLE notes (
    room TEXT NOT NULL,                         -- its audience: a channel, or a private thread
    number BIGINT NOT NULL,                     -- what `forget` takes
    channel TEXT NOT NULL,
    author TEXT NOT NULL,                       -- who wrote it, or who asked the agent that did
    name TEXT NOT NULL,                         -- that person's or agent's name
    text TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (room, number)
);

-- What model calls used, summed for each day.
CREATE TABLE usage (
    day BIGINT NOT NULL,
    channel TEXT NOT NULL,
    person TEXT NOT NULL,                       -- PLATFORM:ID
    agent TEXT NOT NULL,
    model TEXT NOT NULL,
    calls BIGINT NOT NULL,
    prompt_tokens BIGINT NOT NULL,
    reply_tokens BIGINT NOT NULL,
    unpriced_tokens BIGINT NOT NULL,
    micros BIGINT NOT NULL,
    PRIMARY KEY (day, channel, person, agent, model)
);

-- The exact requests that models were sent, if the owner has asked to keep them.
CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    turn TEXT NOT NULL,
    task TEXT NOT NULL,
    channel TEXT NOT NULL,
    agent TEXT NOT NULL,
    model TEXT NOT NULL,
    body TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX requests_by_turn ON requests (turn);
CREATE INDEX requests_by_channel ON requests (channel, created_at);

CREATE TABLE schedules (
    channel TEXT NOT NULL,
    name TEXT NOT NULL,
    room TEXT NOT NULL,
    platform TEXT NOT NULL,
    kind TEXT NOT NULL,                         -- chat, or file for one from the team file
    cron TEXT NOT NULL,                         -- empty for a single run
    timezone TEXT NOT NULL,
    task TEXT NOT NULL,
    author TEXT NOT NULL,
    person TEXT NOT NULL,                       -- JSON: the author, as the platform described them
    next_at BIGINT NOT NULL,                    -- 0 while it is paused
    last_task TEXT NOT NULL,                    -- the latest run, until its outcome is counted
    failures BIGINT NOT NULL,                   -- failed runs in a row
    created_at BIGINT NOT NULL,
    PRIMARY KEY (channel, name)
);
CREATE INDEX schedules_due ON schedules (platform, next_at) WHERE next_at > 0;
CREATE INDEX schedules_by_author ON schedules (author);

-- The files that the owner attached to a message in the browser, which has no other copy of them.
CREATE TABLE uploads (
    id TEXT PRIMARY KEY,
    channel TEXT NOT NULL,
    message TEXT NOT NULL,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    data TEXT NOT NULL,                         -- base64
    created_at BIGINT NOT NULL
);
CREATE INDEX uploads_by_message ON uploads (channel, message);

-- The whole text of each attached document, for read_file and query_table.
CREATE TABLE attachments (
    channel TEXT NOT NULL,
    message TEXT NOT NULL,                      -- the id of the message that it came with
    number BIGINT NOT NULL,
    name TEXT NOT NULL,
    format TEXT NOT NULL,                       -- text, csv or workbook
    size BIGINT NOT NULL,                       -- in characters
    text TEXT NOT NULL,
    PRIMARY KEY (channel, message, number)
);

-- The end of a reply that repeats the message which it answers.
CREATE TABLE quotes (
    channel TEXT NOT NULL,
    message TEXT NOT NULL,                      -- the reply's id
    quoted TEXT NOT NULL,                       -- the id of the message that it answers
    author TEXT NOT NULL,                       -- who wrote that one
    start BIGINT NOT NULL,                      -- how many characters come before the quote
    has_files BIGINT NOT NULL,                  -- 1 if the quote added files to the reply
    own_files TEXT NOT NULL,                    -- JSON, or empty: the reply's files without those
    PRIMARY KEY (channel, message)
);

-- The events that triggers received. A row keeps a webhook from counting twice.
CREATE TABLE trigger_events (
    name TEXT NOT NULL,                         -- the trigger's
    key TEXT NOT NULL,
    channel TEXT NOT NULL,
    author TEXT NOT NULL,
    text TEXT NOT NULL,                         -- kept only until the event has a task
    echo BIGINT NOT NULL,                       -- 1 if a bot sent it just after a post of ours
    state TEXT NOT NULL,                        -- waiting, held or started
    task TEXT NOT NULL,
    received_at BIGINT NOT NULL,
    started_at BIGINT NOT NULL,
    PRIMARY KEY (name, key)
);
CREATE INDEX trigger_events_by_time ON trigger_events (name, received_at);
CREATE INDEX trigger_events_waiting ON trigger_events (name) WHERE state <> 'started';

-- JSON: the model's reasoning before this step, which is sent back to it unchanged.
ALTER TABLE tool_calls ADD COLUMN reasoning TEXT NOT NULL DEFAULT '';
-- 1 if teammates see the result later.
ALTER TABLE tool_calls ADD COLUMN shared BIGINT NOT NULL DEFAULT 0;
-- The addresses that a search returned, one on each line.
ALTER TABLE tool_calls ADD COLUMN links TEXT NOT NULL DEFAULT '';

-- The addresses that a person typed, one on each line. web_fetch may open these.
ALTER TABLE messages ADD COLUMN links TEXT NOT NULL DEFAULT '';

CREATE TABLE decisions (
    id TEXT PRIMARY KEY,                        -- its task's id
    channel TEXT NOT NULL,
    room TEXT NOT NULL,
    reply_room TEXT NOT NULL,
    audience TEXT NOT NULL,
    author TEXT NOT NULL,
    state TEXT NOT NULL,
    due_at BIGINT NOT NULL,                     -- when the vote closes or the review is due, or 0
    record TEXT NOT NULL,                       -- JSON: the question, evidence and agents' ballots
    created_at BIGINT NOT NULL
);
CREATE INDEX decisions_by_audience ON decisions (audience, created_at);
CREATE INDEX decisions_due ON decisions (due_at) WHERE due_at > 0;

-- People's sealed votes.
CREATE TABLE votes (
    decision TEXT NOT NULL,
    author TEXT NOT NULL,
    channel TEXT NOT NULL,
    choice TEXT NOT NULL,
    note TEXT NOT NULL,
    PRIMARY KEY (decision, author)
);

-- With these, a task reads neither its channel's finished tasks nor all of its threads. The first
-- holds the columns that its queries need, because SQLite would otherwise prefer tasks_by_channel.
DROP INDEX tasks_open;
CREATE INDEX tasks_open ON tasks (channel, room, reply_room, id, state) WHERE state <> 'done';
CREATE INDEX tasks_by_message ON tasks (message, channel);
CREATE INDEX messages_in_threads ON messages (channel, position) WHERE room <> channel;
CREATE INDEX rooms_summarised ON rooms (channel, summary_upto) WHERE summary_upto > 0;

-- Times are microseconds since 1970. Money is millionths of a dollar.
-- A position orders a room's history. It is close to a time, and only grows.

CREATE TABLE rooms (
    key TEXT PRIMARY KEY,
    platform TEXT NOT NULL,
    channel TEXT NOT NULL,                      -- the key of the channel's room
    position BIGINT NOT NULL,                   -- the last one given out
    fork BIGINT NOT NULL,                       -- a thread sees its channel up to this position
    floor BIGINT NOT NULL,                      -- a reset hides history up to this position
    seen BIGINT NOT NULL DEFAULT 0,             -- 1 once what came before us was read
    addressed BIGINT NOT NULL DEFAULT 0,        -- on a channel: 1 once it or a thread had a task
    latest_sent BIGINT NOT NULL DEFAULT 0,
    summary TEXT NOT NULL DEFAULT '',
    summary_upto BIGINT NOT NULL DEFAULT 0,
    ignored TEXT NOT NULL DEFAULT '',           -- why the latest message got no answer
    settings TEXT NOT NULL DEFAULT '{}',        -- JSON: mode, speaker state, brief, muted, budget
    epoch BIGINT NOT NULL DEFAULT 0             -- rises with each drain, to fence an older one
);
CREATE INDEX rooms_by_channel ON rooms (channel);

CREATE TABLE messages (
    {row_id}
    channel TEXT NOT NULL,
    id TEXT NOT NULL,                           -- the platform's id, or a turn's
    room TEXT NOT NULL,
    also_in TEXT NOT NULL,                      -- the thread that shows a channel's turn
    position BIGINT NOT NULL,
    -- person, context (read from before our time), agent, command, or gone: a deleted message
    -- keeps its row, without its text, so that it cannot be delivered again.
    kind TEXT NOT NULL,
    author TEXT NOT NULL,
    name TEXT NOT NULL,
    text TEXT NOT NULL,
    files TEXT NOT NULL,                        -- JSON, or empty
    file_text TEXT NOT NULL,                    -- what agents are shown of the files, once read
    task TEXT NOT NULL,                         -- for a turn, the task that it answers
    sent_at BIGINT NOT NULL,
    UNIQUE (channel, id)
);
CREATE INDEX messages_by_room ON messages (room, position);
CREATE INDEX messages_by_thread ON messages (also_in, position) WHERE also_in <> '';

CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    channel TEXT NOT NULL,
    room TEXT NOT NULL,
    reply_room TEXT NOT NULL,
    message TEXT NOT NULL,
    author TEXT NOT NULL,
    bot BIGINT NOT NULL,
    addressed TEXT NOT NULL,                    -- JSON; an empty list is the whole team
    options TEXT NOT NULL,                      -- JSON
    state TEXT NOT NULL,                        -- queued, running or done
    stopped BIGINT NOT NULL DEFAULT 0,
    mode TEXT NOT NULL DEFAULT '',
    ending TEXT NOT NULL DEFAULT '',
    tokens BIGINT NOT NULL DEFAULT 0,           -- of the manager and summaries, not of the turns
    micros BIGINT NOT NULL DEFAULT 0,
    sent_at BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    ended_at BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX tasks_open ON tasks (channel) WHERE state <> 'done';
CREATE INDEX tasks_by_channel ON tasks (channel, created_at);
CREATE INDEX tasks_by_author ON tasks (author, sent_at);

CREATE TABLE turns (
    id TEXT PRIMARY KEY,
    task TEXT NOT NULL,                         -- empty for a notice outside any discussion
    room TEXT NOT NULL,
    reply_room TEXT NOT NULL,
    kind TEXT NOT NULL,                         -- reply, consult or notice
    agent TEXT NOT NULL,
    round BIGINT NOT NULL,                      -- turns of one round speak in parallel
    position BIGINT NOT NULL,
    cutoff BIGINT NOT NULL,                     -- its prompt holds history up to this position
    reason TEXT NOT NULL,
    instruction TEXT NOT NULL,
    caller TEXT NOT NULL,                       -- for a consult, the agent that asked
    depth BIGINT NOT NULL,
    state TEXT NOT NULL,                        -- planned, written, passed, failed or stopped
    text TEXT NOT NULL,
    buttons TEXT NOT NULL,                      -- JSON, or empty
    delivery TEXT NOT NULL,                     -- pending, done or failed
    model TEXT NOT NULL,
    tokens BIGINT NOT NULL,
    micros BIGINT NOT NULL,                     -- -1 when the price is unknown
    created_at BIGINT NOT NULL,
    ended_at BIGINT NOT NULL
);
CREATE INDEX turns_by_task ON turns (task);
CREATE INDEX turns_pending ON turns (room, position) WHERE delivery = 'pending';
CREATE INDEX turns_consults ON turns (room, created_at) WHERE kind = 'consult';

CREATE TABLE parts (
    turn TEXT NOT NULL,
    number BIGINT NOT NULL,
    channel TEXT NOT NULL,
    state TEXT NOT NULL,                        -- pending, posting, posted or failed
    platform_id TEXT NOT NULL,                  -- known while posting once a preview shows
    body TEXT NOT NULL,                         -- JSON, kept until it is posted
    since BIGINT NOT NULL,                      -- when the first attempt began
    PRIMARY KEY (turn, number)
);
CREATE INDEX parts_by_message ON parts (channel, platform_id);
CREATE INDEX parts_by_time ON parts (channel, since);

CREATE TABLE tool_calls (
    id TEXT PRIMARY KEY,
    turn TEXT NOT NULL,
    step BIGINT NOT NULL,
    number BIGINT NOT NULL,
    said TEXT NOT NULL,                         -- what the agent wrote before this step's calls
    model_id TEXT NOT NULL,                     -- the provider's id for the call
    name TEXT NOT NULL,
    arguments TEXT NOT NULL,
    state TEXT NOT NULL,                        -- ready, waiting, denied, running or done
    result TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX tool_calls_by_turn ON tool_calls (turn);

CREATE TABLE spend (
    day BIGINT NOT NULL,
    scope TEXT NOT NULL,
    tokens BIGINT NOT NULL,
    unpriced_tokens BIGINT NOT NULL,
    micros BIGINT NOT NULL,
    PRIMARY KEY (day, scope)
);

CREATE TABLE agents (
    home TEXT NOT NULL,
    name TEXT NOT NULL,
    fields TEXT NOT NULL,                       -- JSON; null for a removed agent of the team file
    created_at BIGINT NOT NULL,
    PRIMARY KEY (home, name)
);

CREATE TABLE passages (
    {row_id}
    path TEXT NOT NULL,
    digest TEXT NOT NULL,
    number BIGINT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (path, number)
);

CREATE TABLE facts (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

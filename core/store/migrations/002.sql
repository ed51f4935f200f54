-- 1 for a thread that everyone in its channel can read. Slack has no private threads. A Discord
-- thread counts as private until a message from it says otherwise.
ALTER TABLE rooms ADD COLUMN public BIGINT NOT NULL DEFAULT 0;
UPDATE rooms SET public = 1 WHERE platform = 'slack' AND key <> channel;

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

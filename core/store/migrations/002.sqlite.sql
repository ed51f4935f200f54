-- The index gains each message's channel, so that a search can skip the other channels.
DROP TRIGGER messages_added;
DROP TRIGGER messages_removed;
DROP TRIGGER messages_changed;
DROP TABLE messages_index;

CREATE VIRTUAL TABLE messages_index USING fts5(
    text, file_text, channel, content=messages, content_rowid=row_id, tokenize='porter unicode61'
);
INSERT INTO messages_index (messages_index) VALUES ('rebuild');

CREATE TRIGGER messages_added AFTER INSERT ON messages BEGIN
    INSERT INTO messages_index (rowid, text, file_text, channel)
    VALUES (new.row_id, new.text, new.file_text, new.channel);
END;

CREATE TRIGGER messages_removed AFTER DELETE ON messages BEGIN
    INSERT INTO messages_index (messages_index, rowid, text, file_text, channel)
    VALUES ('delete', old.row_id, old.text, old.file_text, old.channel);
END;

CREATE TRIGGER messages_changed AFTER UPDATE OF text, file_text ON messages BEGIN
    INSERT INTO messages_index (messages_index, rowid, text, file_text, channel)
    VALUES ('delete', old.row_id, old.text, old.file_text, old.channel);
    INSERT INTO messages_index (rowid, text, file_text, channel)
    VALUES (new.row_id, new.text, new.file_text, new.channel);
END;

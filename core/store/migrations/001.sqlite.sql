CREATE VIRTUAL TABLE messages_index USING fts5(
    text, file_text, content=messages, content_rowid=row_id, tokenize='porter unicode61'
);

CREATE TRIGGER messages_added AFTER INSERT ON messages BEGIN
    INSERT INTO messages_index (rowid, text, file_text) VALUES (new.row_id, new.text, new.file_text);
END;

CREATE TRIGGER messages_removed AFTER DELETE ON messages BEGIN
    INSERT INTO messages_index (messages_index, rowid, text, file_text)
    VALUES ('delete', old.row_id, old.text, old.file_text);
END;

CREATE TRIGGER messages_changed AFTER UPDATE OF text, file_text ON messages BEGIN
    INSERT INTO messages_index (messages_index, rowid, text, file_text)
    VALUES ('delete', old.row_id, old.text, old.file_text);
    INSERT INTO messages_index (rowid, text, file_text) VALUES (new.row_id, new.text, new.file_text);
END;

CREATE VIRTUAL TABLE passages_index USING fts5(
    text, content=passages, content_rowid=row_id, tokenize='porter unicode61'
);

CREATE TRIGGER passages_added AFTER INSERT ON passages BEGIN
    INSERT INTO passages_index (rowid, text) VALUES (new.row_id, new.text);
END;

CREATE TRIGGER passages_removed AFTER DELETE ON passages BEGIN
    INSERT INTO passages_index (passages_index, rowid, text) VALUES ('delete', old.row_id, old.text);
END;

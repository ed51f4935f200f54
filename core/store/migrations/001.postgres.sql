-- A tsvector holds at most 1 MB, hence the cut.
CREATE INDEX messages_index ON messages
    USING gin (to_tsvector('english', left(text || ' ' || file_text, 100000)));

CREATE INDEX passages_index ON passages USING gin (to_tsvector('english', text));

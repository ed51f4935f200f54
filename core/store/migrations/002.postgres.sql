-- A search for a frequent word reads the channel's latest messages until it has enough matches.
-- Their words are stored, because working them out again for each row would be far slower.
ALTER TABLE messages ADD COLUMN words tsvector
    GENERATED ALWAYS AS (to_tsvector('english', left(text || ' ' || file_text, 100000))) STORED;
CREATE INDEX messages_by_channel ON messages (channel, position);

-- With fastupdate, every search would also read a list of the latest changes.
DROP INDEX messages_index;
CREATE INDEX messages_index ON messages USING gin (words) WITH (fastupdate = off);

-- A search for a frequent word reads the channel's latest messages until it has enough matches.
CREATE INDEX messages_by_channel ON messages (channel, position);

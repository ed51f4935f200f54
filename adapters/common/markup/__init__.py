"""From a model's Markdown to chat messages: parse, lay out as blocks, split into parts."""

"""Turns a model's Markdown into chat messages.

`parser` reads the Markdown, `blocks` and `inline` lay it out in a platform's `Dialect`, and
`split` packs the blocks into messages.
"""

"""Work on the store as a whole: export, copying, erasure and retention."""

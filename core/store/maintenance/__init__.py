"""Work on the store as a whole: backups, export, copying, erasure and retention."""

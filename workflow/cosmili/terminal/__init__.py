"""What `cosmili run` shows: a line of progress for each phase, and any failure as one message."""

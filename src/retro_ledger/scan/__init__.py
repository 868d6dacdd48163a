"""Finding friction in transcripts and run logs."""

"""Model files, and the encoder, head and detector in them. None of it needs torch."""

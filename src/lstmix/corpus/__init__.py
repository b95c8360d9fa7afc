"""What a run learns from: as the user gave it, and as token ids."""

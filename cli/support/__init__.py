"""What several commands share: options, printing, and waiting for a run or a batch."""
